import assert from 'node:assert/strict';
import { execFile } from 'node:child_process';
import { setTimeout } from 'node:timers/promises';
import { describe, test } from 'node:test';
import { promisify } from 'node:util';
import { split } from 'shlex';
import { createProgram } from '../../src/cli/program.js';
import { OPS } from '../../src/model/ops.js';
import { BILLET, scratchFile } from '../support/daemon.js';
import { commandsUnder, interrupt, runInProcess } from './in-process.js';
import { daemonWith, host, jsonFile, words } from './support.js';

const { billet, http } = await daemonWith({});

async function timesAnswered(op) {
  const metrics = await (await fetch(`${http}/metrics`)).text();
  return Number(
    new RegExp(`^billet_calls_total{op="${op}",outcome="ok"} (\\d+)`, 'm').exec(metrics)?.[1] ?? 0,
  );
}

describe('every op has a command', () => {
  const flavors = [{ name: 'tiny', vcpus: 1, ram: 1 }];
  const fleet = jsonFile('fleet.json', {
    hosts: ['a', 'b', 'c'].map((name) => host(name, 8, 8192)),
    flavors,
  });
  const guests = jsonFile('guests.json', { allocations: [{ instance: 'old', host: 'c', flavor: 'tiny' }] });
  const plan = jsonFile('plan.json', { hosts: ['c'], moves: [{ instance: 'old', from: 'c', to: 'a' }] });
  const listing = jsonFile('flavors.json', [
    { ID: '1', Name: 'tiny', RAM: 1, VCPUs: 1, Disk: 0, Ephemeral: 0, Swap: 0, Properties: {} },
  ]);
  // In an order in which each succeeds.
  const COMMANDS = {
    hello: 'status',
    status: 'status',
    apply: `apply ${fleet}`,
    list: 'list hosts',
    patch: 'patch host a cell=one',
    heartbeat: 'heartbeat a',
    schedule: 'schedule new --flavor tiny',
    retry: 'retry new --attempt 1',
    move: 'move new',
    revert: 'revert new',
    allocations: 'allocations',
    history: 'history new',
    release: 'release new',
    extend: 'extend held --hold 1h',
    explain: 'explain --flavor tiny',
    capacity: 'capacity --flavor tiny',
    adopt: `adopt ${guests}`,
    plan: 'plan c',
    survive: 'survive',
    purchase: 'purchase tiny=30 --like a',
    progress: 'progress',
    start_plan: `start-plan ${plan}`,
    confirm: 'confirm old',
    remove: 'remove host c',
    sync: `sync ${listing}`,
    audit: `sync ${listing}`,
    findings: 'findings',
  };

  test('the cases cover the table of ops', () => {
    assert.deepEqual([...Object.keys(COMMANDS), 'watch', 'unwatch'].sort(), Object.keys(OPS).sort());
  });

  for (const [op, line] of Object.entries(COMMANDS)) {
    test(op, async () => {
      if (op === 'extend') await billet(...words('schedule held --flavor tiny --hold 1m'));
      const before = await timesAnswered(op);
      const { code, stdout, stderr } = await billet(...words(line), '--json');
      assert.deepEqual([code, stderr, typeof JSON.parse(stdout)], [0, '', 'object']);
      assert.ok((await timesAnswered(op)) > before);
    });
  }

  test('watch, and unwatch at Ctrl-C', async () => {
    const watching = billet('watch');
    while ((await timesAnswered('watch')) === 0) await setTimeout(5);
    interrupt();
    assert.deepEqual([(await watching).code, await timesAnswered('unwatch')], [130, 1]);
  });
});

describe('help', () => {
  const visible = (command) =>
    command
      .createHelp()
      .visibleCommands(command)
      .filter((each) => each.name() !== 'help');
  const pathsUnder = (command) =>
    command.commands.length === 0
      ? [[]]
      : visible(command).flatMap((each) => pathsUnder(each).map((path) => [each.name(), ...path]));

  /** Parses a command line, with every action and hook taken out. */
  async function parse(args) {
    const program = createProgram();
    for (const command of commandsUnder(program)) {
      command.exitOverride().configureOutput({ writeErr: () => {} });
      if (command.commands.length === 0) command.action(() => {});
    }
    await program.parseAsync(args, { from: 'user' });
  }

  for (const path of pathsUnder(createProgram())) {
    test(`${path.join(' ')} has examples, and they parse`, async () => {
      const { stdout } = await runInProcess(...path, '--help');
      const examples = stdout.split('\nExamples:\n')[1].split('\n\n')[0].trim().split('\n');
      const calls = examples.flatMap((line) => line.match(/\bbillet [^|>#]*/g) ?? []);
      assert.ok(calls.some((call) => call.startsWith(`billet ${path.join(' ')}`)));
      for (const call of calls) await parse(split(call).slice(1));
    });
  }

  test('starts without loading schemas, the engine or a socket library', async () => {
    const hooks = scratchFile(
      'hooks.mjs',
      `import { writeSync } from 'node:fs';
       export const load = (url, context, next) => (writeSync(2, url + '\\n'), next(url, context));`,
    );
    const register = scratchFile(
      'register.mjs',
      `(await import('node:module')).register(${JSON.stringify(`file://${hooks}`)});`,
    );
    const { stderr } = await promisify(execFile)(process.execPath, ['--import', register, BILLET, '--help']);
    const packages = new Set(stderr.match(/(?<=node_modules\/)(@[^/]+\/)?[^/]+/g));
    assert.deepEqual([...packages], ['commander']);
  });
});

const typos = [
  { line: 'capcity', says: /Did you mean capacity\?/ },
  { line: 'aggregate ad-host x y', says: /Did you mean add-host\?/ },
  { line: 'flavor-key m1 set a=b --json', says: /Did you mean flavor key\?/ },
  { line: 'capacity --flavour x', says: /Did you mean --flavor\?/ },
];
for (const { line, says } of typos) {
  test(`a suggestion for: ${line}`, async () => {
    const { code, stderr } = await runInProcess(...words(line));
    assert.equal(code, 1);
    assert.match(stderr, says);
  });
}
