import assert from 'node:assert/strict';
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { text } from 'node:stream/consumers';
import { after } from 'node:test';
import { Client } from '../../src/client/index.js';
import { runInProcess } from './in-process.js';
import { BILLET, scratchFile, spawnDaemon } from '../support/daemon.js';

export function host(name, vcpus, ram, more = {}) {
  const inventory = { VCPU: { total: vcpus }, MEMORY_MB: { total: ram }, DISK_GB: { total: 100 } };
  return { name, inventory, ...more };
}

export const words = (line) => line.split(' ');

export const jsonFile = (name, value) => scratchFile(name, JSON.stringify(value));

/** A daemon for a whole test file, a client of it, and a way to run commands against it. */
export async function daemonWith(fleet, flags: string[] = []) {
  const daemon = await spawnDaemon({ fleet, flags });
  const client = await Client.connect(daemon.url);
  after(async () => {
    await client.close();
    await daemon.stop();
  });
  return {
    url: daemon.url,
    http: daemon.http,
    client,
    billet: (...args) => runInProcess(...args, '--url', daemon.url),
    claims: async (...instances) => (await client.allocations({ instances })).allocations,
  };
}

/** Starts a command with its own environment, and leaves the process in the caller's hands. */
export function launchBillet(args, { env = {}, cwd = undefined as string | undefined } = {}) {
  const child = spawn(process.execPath, [BILLET, ...args], {
    cwd,
    env: { ...process.env, ...env },
    timeout: 60_000,
    killSignal: 'SIGKILL',
  });
  let stdout = '';
  child.stdout.setEncoding('utf8').on('data', (chunk) => (stdout += chunk));
  const exited = Promise.all([once(child, 'close'), text(child.stderr)]);
  return { child, exited: exited.then(([[code], stderr]) => ({ code, stdout, stderr })) };
}

export function assertFails({ code, stdout, stderr }, expectedCode, says) {
  assert.match(stderr, /^error: .*\n$/);
  assert.match(stderr, says);
  assert.deepEqual([code, stdout], [expectedCode, '']);
}
