// `plan --openstack`. A real shell runs each script against a stand-in for the client.
import assert from 'node:assert/strict';
import { spawnSync } from 'node:child_process';
import { test } from 'node:test';
import { runInProcess } from './in-process.js';
import { assertFails, host, jsonFile } from './support.js';

function scriptFor({ instance = 'vm', from = {}, to = {}, migration = 'live' }) {
  const fleet = jsonFile('f.json', { hosts: [host('from', 1, 1, from), host('to', 1, 1, to)] });
  const guests = jsonFile('g.json', {
    allocations: [{ instance, host: 'from', flavor: { vcpus: 1, ram: 1 } }],
  });
  return runInProcess('plan', 'from', '--fleet', fleet, '--guests', guests, '--openstack', migration);
}

/** `show` prints BEFORE until a move is asked for, then DURING until the script has slept, and then AFTER. */
const CLIENT = `now=$BEFORE
sleep() { now=$AFTER; }
openstack() {
  shift 2
  if [ "$1" = show ]; then printf '%s\\n' "$now"; else printf '%s\\n' "$@" >&3; now=$DURING; return $CODE; fi
}
`;

async function run({ state = 'ACTIVE', start = 'from', end = 'to', endState = state, env = {}, ...plan }) {
  const { status, output } = spawnSync('sh', ['-c', CLIENT + (await scriptFor(plan)).stdout], {
    encoding: 'utf8',
    stdio: ['ignore', 'pipe', 'pipe', 'pipe'],
    timeout: 10_000,
    env: {
      ...process.env,
      CODE: '0',
      ...env,
      BEFORE: `${start}\nNone\n${state}`,
      DURING: `${start}\nmigrating\nMIGRATING`,
      AFTER: `${end}\nNone\n${endState}`,
    },
  });
  return { status, said: output[1] + output[2], asked: output[3].split('\n').slice(0, -1) };
}

const LIVE = 'migrate --live-migration --host=to -- vm';
const COLD = 'migrate --host=to -- vm';
const EVACUATE = 'evacuate --host=to -- vm';
const cases = [
  ['an active server moves live', {}, LIVE, /^vm is on to, ACTIVE/],
  ['a paused one too', { state: 'PAUSED' }, LIVE, /^vm is on to, PAUSED/],
  ['a stopped one moves cold', { state: 'SHUTOFF' }, COLD, /^vm is on to/],
  [
    'a cold move, to a service',
    { migration: 'cold', to: { service: 's' }, end: 's' },
    COLD.replace('to', 's'),
    /is on s/,
  ],
  ['a host that is down is evacuated', { from: { up: false } }, EVACUATE, /^vm is on to/],
  [
    'so is one that is forced down',
    { from: { forced_down: true }, migration: 'cold' },
    EVACUATE,
    /^vm is on to/,
  ],
  ['a client that fails after it has asked', { env: { CODE: '1' } }, LIVE, /^vm is on to/],
  ['a server that is there already is left', { start: 'to' }, '', /^vm is on to/],
  ['a server that stays is a failure', { end: 'from' }, LIVE, /has not moved to to: it is on from/, 1],
  ['so is one that ends in error', { endState: 'ERROR' }, LIVE, /ERROR/, 1],
  ['and a move that does not end', { env: { MOVE_TIMEOUT: '0' } }, LIVE, /task migrating/, 1],
];
for (const [name, given, command, says, code = 0] of cases) {
  test(`plan --openstack: ${name}`, async () => {
    const { status, said, asked } = await run(given);
    assert.deepEqual([asked.join(' '), status], [command, code]);
    assert.match(said, says);
  });
}

for (const name of ['--all', 'it\'s a "vm"\'', '$HOME `echo x`; echo y #', '~/* \\ !1 {a,b}', '服务器']) {
  test(`a name stays one argument: ${name}`, async () => {
    const { status, asked } = await run({ instance: name, to: { name }, end: name });
    assert.deepEqual([asked, status], [['migrate', '--live-migration', `--host=${name}`, '--', name], 0]);
  });
}

test('a name with a control character is refused', async () =>
  assertFails(await scriptFor({ instance: 'a\nb' }), 1, /"a\\nb" has a control character/));

test('the stranded go to standard error', async () =>
  assertFails(await scriptFor({ to: { enabled: false } }), 2, /^error: vm is stranded: /));

test('a guest that tenant isolation strands for want of a project is warned of', async () => {
  const fleet = jsonFile('f.json', {
    hosts: [host('a', 1, 1), host('b', 1, 1)],
    aggregates: [{ name: 'g', hosts: ['a', 'b'], metadata: { filter_tenant_id: 'p' } }],
  });
  const guests = jsonFile('g.json', {
    allocations: [{ instance: 'vm', host: 'a', flavor: { vcpus: 1, ram: 1 } }],
  });
  const config = jsonFile('c.json', { enabled_filters: ['AggregateMultiTenancyIsolation'] });
  const { stderr } = await runInProcess(
    'plan',
    'a',
    '--fleet',
    fleet,
    '--guests',
    guests,
    '--config',
    config,
  );
  assert.match(stderr, /^warning: vm: no project is recorded/m);
});
