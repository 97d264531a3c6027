// Someone who follows a page: a shell in a scratch folder that has a copy of config/, and the daemon that the
// page starts. That daemon gets a free port, which stands in wherever the page names the default one.
import assert from 'node:assert/strict';
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { cpSync, readFileSync, writeFileSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { createInterface } from 'node:readline';
import { text } from 'node:stream/consumers';
import { join as shellJoin } from 'shlex';
import { BILLET, scratchFolder } from '../support/daemon.js';
import { firstMissing, type Block, type Step } from './page.js';

export const inProject = (path) => new URL(`../../${path}`, import.meta.url);

/** What cannot run inside the tests, with the file that does run it and the words in it that do. */
export const RUN_ELSEWHERE = new Map([
  ['npm ci', ['.ci/run', '\n  npm ci\n']],
  ['npm test', ['.ci/run', '\n  npm test\n']],
  ['npm run test:external', ['.ci/run', ' npm run test:external\n']],
  ['npm pack', ['test/external/install.test.ts', "'npm', ['pack'"]],
  ['npm install', ['test/external/install.test.ts', "'npm', ['install'"]],
  ['.ci/run', ['.ci/run', '\nstage_check() {']],
]);

const PROGRAMS = ['billet', 'curl', 'cat', 'echo', 'grep', 'head', 'export'];
const DEFAULT_ADDRESS = /(localhost|127\.0\.0\.1):7878/g;
const NO_DAEMON = 'the page has started no daemon';
const LONGEST_MS = 120_000;

// curl fails on an HTTP error. An `export` is kept for the commands after it.
const PRELUDE = `set -eo pipefail; exec 2>&1; curl() { command curl --fail --noproxy '*' "$@"; }; source "$EXPORTS"`;

export class Reader {
  /** The working folder, and the home. */
  readonly folder = scratchFolder();
  #env;
  #daemon;
  #mirror;
  #address = NO_DAEMON;

  /** `files` are put in its folder, by name. */
  constructor(files = {}) {
    const bin = scratchFolder();
    const EXPORTS = join(bin, 'exports');
    writeFileSync(EXPORTS, '');
    writeFileSync(join(bin, 'billet'), `#!/bin/sh\nexec ${shellJoin([process.execPath, BILLET])} "$@"\n`, {
      mode: 0o755,
    });
    cpSync(inProject('config'), join(this.folder, 'config'), { recursive: true });
    for (const [name, content] of Object.entries(files)) writeFileSync(join(this.folder, name), content);
    // Nothing else is passed on, so no token, store or cluster of the machine can be reached.
    this.#env = { PATH: bin + delimiter + process.env.PATH, HOME: this.folder, TMPDIR: bin, EXPORTS };
  }

  async follow({ steps, shows }: Block) {
    let output = '';
    for (const step of steps) output += await this.#take(step);
    const missing = firstMissing(
      shows.map((line) => line.replace(DEFAULT_ADDRESS, this.#address)),
      output,
    );
    assert.equal(missing, undefined, `the page shows\n${missing}\nbut the output is\n${output}`);
  }

  get address() {
    return this.#address;
  }

  /** As Ctrl-C in the terminals of the mirror, if there is one, and of the daemon. */
  async stopDaemon() {
    this.#mirror?.child.kill('SIGINT');
    await this.#mirror?.closed;
    const daemon = this.#daemon;
    [this.#daemon, this.#address] = [undefined, NO_DAEMON];
    daemon?.child.kill('SIGINT');
    if (daemon) assert.deepEqual(await daemon.closed, [0, null]);
  }

  async #take({ line, programs, exitCode }: Step) {
    if (programs.every(isRunElsewhere)) return '';
    const plain = (command) =>
      command.replaceAll('npx billet', 'billet').replace(/^npm run demo$/, demoCommand);
    const commands = programs.map((words) => plain(words.join(' ')).replace(/^(\w+=\S+ )+/, ''));
    for (const command of commands) {
      assert.ok(PROGRAMS.includes(command.split(' ')[0]), `nothing runs or checks: ${command}`);
      if (command.startsWith('curl'))
        assert.ok(command.match(DEFAULT_ADDRESS), 'curl may call only the daemon');
    }
    const isServe = /\bbillet serve\b/.test(commands.join());
    assert.ok(!isServe || commands.length === 1, '`serve` must be a command by itself');
    const script = plain(line) + (isServe ? ' --listen 127.0.0.1:0' : '');
    if (isServe && exitCode === 0) return this.#serve(script);
    assert.ok(this.#daemon || !script.match(DEFAULT_ADDRESS), NO_DAEMON);
    if (/^billet sync .*--every /.test(script)) {
      this.#mirror = await this.#start(script, 'In step.');
      return this.#mirror.output;
    }

    const keep = commands[0].startsWith('export ') ? '\nexport -p > "$EXPORTS"' : '';
    const { child, closed } = this.#shell(script.replace(DEFAULT_ADDRESS, this.#address) + keep);
    const [output, [code]] = await Promise.all([text(child.stdout), closed]);
    assert.equal(code, exitCode, `${line}\nexited with ${code}:\n${output}`);
    return output;
  }

  /** A page has one daemon at a time, so a second `serve` stops the first. */
  async #serve(script) {
    await this.stopDaemon();
    this.#daemon = await this.#start(script, 'billet listening on ');
    this.#address = new URL(this.#daemon.output.trim().split(' ').at(-1)).host;
    return this.#daemon.output;
  }

  /** Leaves a command running, once it has printed a line that starts with `sign`. */
  async #start(script, sign) {
    const running = this.#shell(`exec env ${script}`);
    let output = '';
    for await (const line of createInterface(running.child.stdout)) {
      output += `${line}\n`;
      if (line.startsWith(sign)) break;
    }
    running.child.stdout.resume();
    assert.ok(output.includes(sign), `${script}\ndid not start:\n${output}`);
    return { ...running, output };
  }

  #shell(script) {
    const address = `export BILLET_URL=${shellJoin([this.#address])}`;
    const child = spawn('bash', ['-c', `${PRELUDE}; ${address}\n${script}`], {
      cwd: this.folder,
      env: this.#env,
      stdio: ['ignore', 'pipe', 'inherit'],
      timeout: LONGEST_MS,
    });
    return { child, closed: once(child, 'close') };
  }
}

const isRunElsewhere = (words) =>
  [...RUN_ELSEWHERE.keys()].some((name) => `${words.join(' ')} `.startsWith(`${name} `));

/** `npm run demo` without its build, which `npm test` has made. */
function demoCommand() {
  const { scripts } = JSON.parse(readFileSync(inProject('package.json'), 'utf8'));
  return scripts.demo.split(' && ').at(-1).replace('node dist/cli/main.js', 'billet');
}
