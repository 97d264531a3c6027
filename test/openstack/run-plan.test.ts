// `billet run-plan`, against a mock cloud.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { interrupt, runInProcess } from '../cli/in-process.js';
import { assertFails, jsonFile, launchBillet } from '../cli/support.js';
import { scratchFile } from '../support/daemon.js';
import { LARGE, MockCloud } from './mock-cloud.js';

const move = (instance, from = 'cn1', to = 'cn2', more = {}) => ({
  instance,
  from: `${from}.test`,
  to: `${to}.test`,
  ...more,
});
const planOf = (moves, more = {}) => jsonFile('plan.json', { moves, ...more });
const EMPTYING = { hosts: ['cn1.test'] };

/** Its servers are on cn1. An action takes effect at once, unless `courses` has another for that server. */
async function cloudWith(t, ...servers) {
  const mock = await new MockCloud().listen();
  t.after(() => mock.close());
  process.env.OS_CLIENT_CONFIG_FILE = scratchFile('clouds.yaml', mock.cloudsYaml);
  for (const name of ['cn1', 'cn2', 'cn3']) mock.addHost(name);
  for (const id of servers) mock.boot(id, 'cn1');
  const [actions, courses] = [[], {}];
  mock.onAction = (id, action) => {
    const [[name, details]] = Object.entries(action);
    const host = details?.host ?? mock.servers.get(id).host;
    actions.push(`${name} ${id} ${host}`);
    if (courses[id]) return courses[id](host);
    if (name === 'migrate') {
      mock.startMove(id, host);
      Object.assign(mock.migrations[0], { migration_type: 'migration', status: 'finished' });
      return void mock.change(id, { status: 'VERIFY_RESIZE', task: null, host });
    }
    mock.endMove(id, host);
  };
  const run = (plan, ...flags) => runInProcess('run-plan', plan, '--os-cloud', 'mock', '--yes', ...flags);
  return { mock, actions, courses, run };
}

test('run-plan: moves each server in its own way, wave by wave, and disables what it empties', async (t) => {
  const { mock, actions, run } = await cloudWith(t, 'running', 'stopped');
  mock.change('stopped', { status: 'SHUTOFF' });
  mock.boot('lost', 'cn3');
  Object.assign(mock.hosts.get('cn3'), { forced_down: true, state: 'down' });
  const moves = [
    move('lost', 'cn3', 'cn2', { wave: 10 }),
    move('stopped', 'cn1', 'cn2', { wave: 2 }),
    move('running'),
  ];
  const { code, stdout, stderr } = await run(planOf(moves, EMPTYING));
  assert.deepEqual(actions, [
    'os-migrateLive running cn2',
    'migrate stopped cn2',
    'confirmResize stopped cn2',
    'evacuate lost cn2',
  ]);
  assert.match(stderr, /3 moves in 3 waves.*disabled: cn1.test\n.*evacuated.*: cn3.test\n/s);
  assert.match(
    stdout,
    /moved live\n.*moved cold\n.*evacuated\n3 moved, .*\nEmpty, and disabled: cn1.test\n$/,
  );
  const statuses = Array.from(mock.hosts.values(), ({ status }) => status);
  assert.deepEqual([code, statuses], [0, ['disabled', 'enabled', 'enabled']]);
});

const setHost = (name, fields) => (mock) => Object.assign(mock.hosts.get(name), fields);
const outdated = {
  'there is no such server': (mock) => mock.delete('vm'),
  'it is on cn3.test, ACTIVE': (mock) => mock.endMove('vm', 'cn3'),
  'Nova cannot move a server that is RESCUE': (mock) => mock.change('vm', { status: 'RESCUE' }),
  'Nova has no host cn2.test': (mock) => mock.hosts.delete('cn2'),
  'cn2.test is disabled': setHost('cn2', { status: 'disabled' }),
  'cn2.test is down': setHost('cn2', { state: 'down' }),
  'cn2.test has no room for it': (mock) => mock.allocate('other', 'cn2', { VCPU: 256 }),
  'cn1.test is down; to evacuate it, fence it and force it down': setHost('cn1', { state: 'down' }),
};
for (const [why, change] of Object.entries(outdated)) {
  test(`run-plan: skips a move if ${why}`, async (t) => {
    const { mock, actions, run } = await cloudWith(t, 'vm');
    change(mock);
    const { code, stdout } = await run(planOf([move('vm')]), '--json');
    assert.deepEqual(JSON.parse(stdout).moves, [move('vm', 'cn1', 'cn2', { result: 'skipped', why })]);
    assert.deepEqual([code, actions], [0, []]);
  });
}

test('run-plan: evacuates no host that was forced down after the operator agreed', async (t) => {
  const { mock, actions, courses, run } = await cloudWith(t, 'a', 'b');
  courses.a = (host) => void (mock.endMove('a', host), (mock.hosts.get('cn1').forced_down = true));
  const { code, stdout } = await run(planOf([move('a'), move('b', 'cn1', 'cn2', { wave: 2 })], EMPTYING));
  assert.match(stdout, /skipped: cn1.test was forced down during this run\n.*\nStill on cn1.test: b\n/);
  assert.deepEqual([code, actions], [2, ['os-migrateLive a cn2']]);
});

test("run-plan: leaves alone an affinity group, and its owner's resize", async (t) => {
  const { mock, actions, run } = await cloudWith(t, 'a', 'b', 'resized');
  mock.startMove('resized', 'cn2', LARGE);
  const moves = [move('a'), move('b', 'cn1', 'cn2', { purpose: 'keep_group', for: 'a' }), move('resized')];
  const { stdout } = await run(planOf(moves));
  assert.equal(stdout.match(/skipped: Nova cannot move an affinity group/g).length, 2);
  assert.match(stdout, /resized .* skipped: it is on cn2.test, VERIFY_RESIZE/);
  assert.deepEqual(actions, []);
});

const failures = {
  'it is on cn1.test, ACTIVE: No valid host': (mock) => void mock.change('vm', { fault: 'No valid host' }),
  'it is on cn3.test, ACTIVE': (mock) => mock.endMove('vm', 'cn3'),
  'it is on cn2.test, ERROR': (mock) => void mock.change('vm', { host: 'cn2', status: 'ERROR' }),
  'it is on cn1.test, MIGRATING, and still migrating': (mock) => mock.startMove('vm', 'cn2'),
  'answered 409: locked': () => [409, { conflictingRequest: { message: 'locked' } }],
  'answered 503': () => [503, {}],
};
for (const [why, course] of Object.entries(failures)) {
  test(`run-plan: a move fails, and is not sent twice: ${why}`, async (t) => {
    const { mock, actions, courses, run } = await cloudWith(t, 'vm');
    courses.vm = () => course(mock);
    const { code, stdout } = await run(planOf([move('vm')]), '--json', '--timeout', '1ms');
    const [report] = JSON.parse(stdout).moves;
    assert.ok(report.why.endsWith(why), report.why);
    assert.deepEqual([code, report.result, actions.length], [2, 'failed', 1]);
  });
}

test('run-plan: a move whose answer was lost counts if the server arrived', async (t) => {
  const { mock, courses, run } = await cloudWith(t, 'vm');
  courses.vm = (host) => (mock.endMove('vm', host), [0]);
  assert.match((await run(planOf([move('vm')]))).stdout, /moved live/);
});

test('run-plan: stops past its limit of failures, and a second run makes only what is left', async (t) => {
  const ids = ['a', 'b', 'c', 'd'];
  const { actions, courses, run } = await cloudWith(t, ...ids);
  const plan = planOf(
    ids.map((id) => move(id)),
    EMPTYING,
  );
  courses.a = courses.c = () => {};
  const first = await run(plan, '--at-once', '1', '--max-failures', '1');
  assert.match(
    first.stdout,
    /1 moved, 0 done before, 0 skipped, 2 failed, 1 left.\nStill on cn1.test: a, c and d/,
  );
  delete courses.a;
  delete courses.c;
  const second = await run(plan);
  assert.match(second.stdout, /3 moved, 1 done before, 0 skipped, 0 failed, 0 left.\nEmpty/);
  assert.deepEqual([first.code, second.code, actions.length], [2, 0, 6]);
});

test('run-plan: after Ctrl-C, a second run waits for the move under way', async (t) => {
  const { mock, actions, courses, run } = await cloudWith(t, 'twice', 'slow');
  const moves = [
    move('twice'),
    move('twice', 'cn2', 'cn3', { wave: 2 }),
    move('slow', 'cn1', 'cn2', { wave: 3 }),
  ];
  courses.slow = (host) => void (mock.startMove('slow', host), interrupt());
  const first = await run(planOf(moves));
  assert.match(first.stderr, /To resume, run the same command/);
  assert.match(first.stdout, /2 moved, .* 1 left/);

  let looks = 0;
  mock.intercept = (line) => void (line.endsWith('/slow') && ++looks === 2 && mock.endMove('slow', 'cn2'));
  const second = await run(planOf(moves));
  assert.match(second.stdout, /0 moved, 3 done before, 0 skipped/);
  assert.deepEqual([first.code, second.code, actions.length], [130, 0, 3]);
});

test('run-plan: takes a rolling plan one batch at a time', async (t) => {
  const { actions, run } = await cloudWith(t, 'vm');
  const batches = [
    { hosts: ['cn1.test'], waves: [1] },
    { hosts: ['cn2.test'], waves: [2] },
  ];
  const plan = planOf([move('vm'), move('vm', 'cn2', 'cn1', { wave: 2 })], { batches });
  assertFails(await run(plan), 1, /give --batch, from 1 to 2/);
  assertFails(await run(planOf([]), '--batch', '1'), 1, /only with a rolling plan/);
  assert.match((await run(plan, '--batch', '1')).stdout, /disabled: cn1.test\n.*go on with --batch 2/);
  assert.deepEqual(actions, ['os-migrateLive vm cn2']);
});

test("run-plan: changes nothing without a yes, or with another cloud's plan", async (t) => {
  const { mock, run } = await cloudWith(t, 'vm');
  const answering = (answer) => {
    const { child, exited } = launchBillet([
      'run-plan',
      planOf([move('vm')], EMPTYING),
      '--os-cloud',
      'mock',
    ]);
    child.stdin.end(answer);
    return exited;
  };
  assertFails(await run(planOf([move('vm', 'x', 'y')])), 1, /mock has none of the plan's hosts/);
  assert.match((await answering('')).stderr, /Go on\? \[y\/N\] error: nothing was changed/);
  assert.deepEqual(
    mock.log.filter((line) => !/^GET|auth/.test(line)),
    [],
  );
  assert.equal((await answering('y\n')).code, 0);
});
