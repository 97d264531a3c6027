// A daemon of the benchmark's own: a child process on loopback, with a store in the temporary folder.
import { spawn } from 'node:child_process';
import { EventEmitter, once } from 'node:events';
import { mkdir, mkdtemp, readFile, rm, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { fileURLToPath } from 'node:url';
import { withCleanup } from './cleanup.js';

export const BILLET = fileURLToPath(new URL('../../dist/cli/main.js', import.meta.url));
export const FLOOR = fileURLToPath(new URL('floor.js', import.meta.url));

/** Gives `use` a daemon that is yet to be started, and leaves neither process nor store behind. */
export async function withDaemon(program, workers, use) {
  const folder = await mkdtemp(join(tmpdir(), 'billet-bench-'));
  const daemon = new Daemon(program, folder, workers);
  return withCleanup(
    () => use(daemon),
    () => daemon.kill().then(() => rm(folder, { recursive: true })),
  );
}

/** Emits `snapshot` with the `revision` at which one began and its `bytes`, once it is written. */
class Daemon extends EventEmitter {
  url;
  #child;
  #exited;

  constructor(program, folder, workers) {
    super();
    this.program = program;
    this.folder = folder;
    this.workers = workers;
  }

  async start(config) {
    const [data, file] = [join(this.folder, 'data'), join(this.folder, 'config.json')];
    await mkdir(data, { recursive: true });
    await writeFile(file, JSON.stringify(config));
    const flags = ['--listen', '127.0.0.1:0', '--data', data, '--config', file, '--no-in-cluster'];
    if (this.workers !== undefined) flags.push('--workers', String(this.workers));
    // Only the benchmark does without addons.
    const env = { ...process.env, WS_NO_BUFFER_UTIL: undefined, WS_NO_UTF_8_VALIDATE: undefined };
    const child = spawn(process.execPath, [this.program, 'serve', ...flags], {
      env,
      stdio: ['ignore', 'pipe', 'pipe'],
    });
    this.#child = child;
    this.#exited = once(child, 'close');

    let log = '';
    createInterface({ input: child.stderr }).on('line', (line) => {
      log = `${log}\n${line}`.slice(-2000);
      if (line.includes('"msg":"wrote a snapshot"')) this.emit('snapshot', JSON.parse(line));
    });
    const [line] = await Promise.race([
      once(createInterface({ input: child.stdout }), 'line'),
      this.#exited.then(() => Promise.reject(new Error(`the daemon ended before it listened:${log}`))),
    ]);
    this.url = line.split(' ').at(-1);
  }

  /** Only Linux keeps this figure. */
  async peakMb() {
    if (process.platform !== 'linux') return undefined;
    const status = await readFile(`/proc/${this.#child.pid}/status`, 'utf8');
    return /VmHWM:\s+(\d+)/.exec(status)[1] / 1024;
  }

  async kill() {
    this.#child?.kill('SIGKILL');
    await this.#exited;
  }
}
