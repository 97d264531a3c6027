// Runs the built `billet` command as a user would: in its own process, on a scratch folder and a free port.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { fileURLToPath } from 'node:url';

export const BILLET = fileURLToPath(new URL('../../dist/cli/main.js', import.meta.url));

/**
 * So that a process which should have ended fails its test instead of hanging it. A test file's daemon starts when the
 * file is loaded, so it must outlast every other file of that test process, on a slow machine too.
 */
const LONGEST_LIFE_MS = 600_000;

const leftovers: (() => void)[] = [];
process.once('exit', () => leftovers.reverse().forEach((remove) => remove()));

/** An empty folder, removed when the test file ends. */
export function scratchFolder() {
  const folder = mkdtempSync(join(tmpdir(), 'billet-test-'));
  leftovers.push(() => rmSync(folder, { recursive: true, force: true, maxRetries: 3 }));
  return folder;
}

export function scratchFile(name: string, content: string | Uint8Array) {
  const path = join(scratchFolder(), name);
  writeFileSync(path, content);
  return path;
}

function launch(args: string[], wrapper: string[] = [], lifeMs = LONGEST_LIFE_MS) {
  const [command, ...rest] = [...wrapper, process.execPath, BILLET, ...args];
  const child = spawn(command, rest, {
    stdio: ['ignore', 'pipe', 'pipe'],
    timeout: lifeMs,
    killSignal: 'SIGKILL',
  });
  leftovers.push(() => child.kill('SIGKILL'));
  let stdout = '';
  child.stdout.setEncoding('utf8').on('data', (chunk) => (stdout += chunk));
  let stderr = '';
  child.stderr.setEncoding('utf8').on('data', (chunk) => (stderr += chunk));
  const exited = once(child, 'close').then(([code, signal]) => ({ code, signal, stdout, stderr }));
  /** Resolves once standard error has a match. */
  const logged = async (pattern: RegExp) => {
    while (!pattern.test(stderr)) {
      const more = await Promise.race([once(child.stderr, 'data'), exited]);
      if (!Array.isArray(more)) throw new Error(`${pattern} was never logged: ${stderr}`);
    }
  };
  return { child, exited, logged };
}

/** Runs a command to its end. Gives `{ code, signal, stdout, stderr }`. */
export function runBillet(...args: string[]) {
  return launch(args).exited;
}

interface DaemonOptions {
  /** A fleet to seed an empty store with. */
  fleet?: object;
  /** The folder of an earlier daemon, to restart on it. */
  data?: string;
  /** More flags. They win over the defaults here, of which one is `--workers 0`. */
  flags?: string[];
  /** A command that runs the daemon, such as `prlimit`. */
  wrapper?: string[];
  /** In place of two minutes; 0 is no limit. */
  lifeMs?: number;
}

/** Starts `billet serve` and waits until it listens. The caller must `stop` it. */
export async function spawnDaemon({
  fleet,
  data = scratchFolder(),
  flags = [],
  wrapper,
  lifeMs,
}: DaemonOptions = {}) {
  const seed = fleet ? ['--fleet', scratchFile('fleet.json', JSON.stringify(fleet))] : [];
  const args = [
    'serve',
    '--listen',
    '127.0.0.1:0',
    ...(flags.includes('--store') ? [] : ['--data', data]),
    '--workers',
    '0',
    '--no-in-cluster',
    ...seed,
    ...flags,
  ];
  const { child, exited, logged } = launch(args, wrapper, lifeMs);
  const first = await Promise.race([once(createInterface(child.stdout), 'line'), exited]);
  if (!Array.isArray(first)) throw new Error(`the daemon exited with ${first.code}: ${first.stderr}`);

  const url = first[0].replace('billet listening on ', '');
  return {
    url,
    /** The origin for HTTP, as in `${http}/metrics`. */
    http: new URL(url).origin.replace('ws', 'http'),
    data,
    child,
    exited,
    logged,
    /** Resolves as `runBillet` does. Safe to call twice. */
    stop(signal: NodeJS.Signals = 'SIGTERM') {
      child.kill(signal);
      return exited;
    },
  };
}
