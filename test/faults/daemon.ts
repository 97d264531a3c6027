// A daemon that can be killed and started again on the same store and port, for as long as a soak lasts.
import assert from 'node:assert/strict';
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { createInterface } from 'node:readline';
import { setTimeout as sleep } from 'node:timers/promises';
import { policy } from '../../native-free-bench/workload.js';
import { BILLET, scratchFile } from '../support/daemon.js';
import { freePort } from '../support/postgres.js';

const PATIENCE_MS = 90_000;
const LOG_LINES = 200;

const running = new Set();
process.once('exit', () => running.forEach((child) => child.kill('SIGKILL')));

export async function until(what, holds) {
  const deadline = performance.now() + PATIENCE_MS;
  while (!(await holds())) {
    assert.ok(performance.now() < deadline, `it never came about that ${what}`);
    await sleep(20);
  }
}

export class Daemon {
  url;
  child;
  /** Resolves to the exit code, or to null after a signal. */
  exited;
  /** The end of the log, and a count of the snapshots in it, over all its lives. */
  log = [];
  snapshots = 0;
  private port;
  private readonly flags;

  /** `store` is a folder or a PostgreSQL URL. `config` is set over the reference workload's policy. */
  constructor(store, { config = {}, workers = 1 } = {}) {
    this.flags = [
      ...[store.startsWith('postgres') ? '--store' : '--data', store],
      ...['--config', scratchFile('config.json', JSON.stringify({ ...policy('spread'), ...config }))],
      ...['--workers', String(workers), '--no-in-cluster'],
    ];
  }

  get isRunning() {
    return running.has(this.child);
  }

  /** Without waiting for it to listen. */
  launch() {
    const args = [BILLET, 'serve', '--listen', `127.0.0.1:${this.port}`, ...this.flags];
    const child = (this.child = spawn(process.execPath, args, { stdio: ['ignore', 'pipe', 'pipe'] }));
    running.add(child);
    this.exited = once(child, 'close').then(([code]) => (running.delete(child), code));
    createInterface(child.stderr).on('line', (line) => {
      this.log = [...this.log.slice(-LOG_LINES), line];
      if (line.includes('wrote a snapshot')) this.snapshots++;
    });
  }

  async start() {
    // Not port 0: under uWebSockets.js, a port got that way cannot be taken again at once.
    this.port ??= await freePort();
    this.launch();
    const first = await Promise.race([once(createInterface(this.child.stdout), 'line'), this.exited]);
    assert.ok(Array.isArray(first), `the daemon exited with ${first}:\n${this.log.join('\n')}`);
    this.url = first[0].split(' ').at(-1);
    return this;
  }

  kill() {
    this.child?.kill('SIGKILL');
    return this.exited;
  }

  logged(text) {
    return this.log.filter((line) => line.includes(text)).length;
  }

  residentBytes() {
    return 1024 * /VmRSS:\s+(\d+)/.exec(readFileSync(`/proc/${this.child.pid}/status`, 'utf8'))[1];
  }
}
