// What each role may do and see, by socket and by HTTP.
import assert from 'node:assert/strict';
import { writeFileSync } from 'node:fs';
import { describe, test } from 'node:test';
import { OPS } from '../../src/model/ops.js';
import { DEFAULT_CONFIG } from '../../src/model/config.js';
import { Principal } from '../../src/server/principal.js';
import { scratchFile } from '../support/daemon.js';
import { bearer, daemonWithTokens, entryFor } from './in-process.js';
import { ask, FLEET, guests, rawSocket, TRANSPORTS } from './support.js';

const MAY_CALL = {
  read: 'hello status list explain capacity plan survive purchase progress allocations watch history findings unwatch'.split(
    ' ',
  ),
  schedule: 'hello schedule release confirm revert extend move retry allocations watch unwatch'.split(' '),
  groups: ['hello', 'apply'],
  adopt: ['hello', 'adopt'],
  sync: ['hello', 'list', 'sync', 'audit'],
  host: ['hello', 'heartbeat'],
  bound: 'hello heartbeat allocations watch unwatch'.split(' '),
  admin: Object.keys(OPS),
};

/** Each gives a function that makes a call under a role's token. */
const WAYS = {
  async socket({ url }, role) {
    const client = await rawSocket(url, { headers: bearer(role) });
    return (op, args) => client.call(op, args);
  },
  async http({ http }, role) {
    return async (op, body) => {
      const answer = await ask(`${http}/v1/${op}`, { headers: bearer(role), body });
      assert.equal(answer.status === 403, answer.error?.code === 'unauthorized');
      return answer;
    };
  },
};

const plugin = `export default { name: 'Nosy', reads: ['project'], filter(host, { project }) {
  if (project === 'fails') throw new Error('cannot judge ' + host.name);
  return true;
} };`;
const config = {
  ...DEFAULT_CONFIG,
  plugins: [scratchFile('nosy.mjs', plugin)],
  policy: { ...DEFAULT_CONFIG.policy, enabled_filters: [...DEFAULT_CONFIG.policy.enabled_filters, 'Nosy'] },
};
const seed = {
  ...FLEET,
  hosts: [{ ...FLEET.hosts[0], name: 'hidden', supported_instances: [['x86_64', 'kvm', 'hvm']] }],
};
const one = (more) => ({ requests: [{ instances: ['x'], flavor: 'small', ...more }] });

const refusals = [
  { name: 'schedule', op: 'schedule', args: one({ flavor: 'huge' }), tells: /Of 1 hosts/ },
  {
    name: 'an atomic batch',
    op: 'schedule',
    args: { ...one({ flavor: 'huge' }), atomic: true },
    tells: /Of 1 hosts/,
  },
  { name: 'a plug-in', op: 'schedule', args: one({ project: 'fails' }), tells: /cannot judge hidden/ },
  { name: 'move', op: 'move', args: { instance: 'vm', kind: 'migrate' }, tells: /Of 1 hosts/ },
  { name: 'retry', op: 'retry', args: { instance: 'vm', attempt: 1 }, tells: /Of 1 hosts/ },
  {
    name: 'a rebuild',
    op: 'move',
    args: { instance: 'vm', kind: 'rebuild', image: { properties: { hw_architecture: 'aarch64' } } },
    tells: /does not suit "hidden"/,
  },
];

for (const transport of TRANSPORTS) {
  for (const [way, callerOf] of Object.entries(WAYS)) {
    describe(`roles on ${transport}, by ${way}`, () => {
      test('each role may call its own ops and no other', async (t) => {
        const daemon = await daemonWithTokens(t, { transport });
        for (const [role, expected] of Object.entries(MAY_CALL)) {
          const call = await callerOf(daemon, role);
          const allowed = [];
          for (const op of Object.keys(OPS)) {
            // The unknown field keeps a call that is let in from doing anything.
            const { error } = await call(op, { kinds: ['allocations'], unknown: 1 });
            if (error.code !== 'unauthorized') allowed.push(op);
          }
          assert.deepEqual(allowed.sort(), expected.toSorted(), role);
        }
      });

      test('a scheduler is told why it was refused, and nothing of the hosts', async (t) => {
        const daemon = await daemonWithTokens(t, { transport, config, seed });
        const [scheduler, admin] = [await callerOf(daemon, 'schedule'), await callerOf(daemon, 'admin')];
        await scheduler('schedule', guests('vm'));
        const errorOf = ({ error, result }) => error ?? result[0].error;
        for (const { name, op, args, tells } of refusals) {
          const [full, screened] = [errorOf(await admin(op, args)), errorOf(await scheduler(op, args))];
          assert.match(full.message, tells, name);
          assert.deepEqual(
            screened,
            { code: full.code, reason: full.reason, message: screened.message },
            name,
          );
          assert.doesNotMatch(screened.message, /hidden|\d/, name);
        }

        const conflict = errorOf(await scheduler('schedule', one({ instances: ['vm'], flavor: 'huge' })));
        assert.equal(conflict.message, '"vm" is already placed, by a different request');
      });

      test('the role groups reaches server groups and nothing else', async (t) => {
        const call = await callerOf(await daemonWithTokens(t, { transport }), 'groups');
        const [kind, group] = ['server_groups', { name: 'web' }];
        const beyond = [
          ['apply', { fleet: { server_groups: [group], hosts: [{ name: 'a' }] } }],
          ['patch', { kind: 'hosts', name: 'a', enabled: false }],
          ['list', { kind: 'hosts' }],
          ['remove', { server_groups: ['web'], flavors: ['small'] }],
        ];
        for (const [op, args] of beyond) assert.equal((await call(op, args)).error?.reason, 'wrong_role', op);
        await call('apply', { fleet: { server_groups: [group], hosts: null } });
        await call('patch', { kind, ...group, policy: 'affinity' });
        assert.equal((await call('list', { kind })).result.items[0].policy, 'affinity');
        assert.equal((await call('remove', { server_groups: ['web'] })).result.server_groups, 1);
      });

      test("a bound token reads its host's claims, and is refused another's", async (t) => {
        const daemon = await daemonWithTokens(t, { transport });
        const agent = await callerOf(daemon, 'bound');
        await daemon.service.call('schedule', guests('on-a', 'on-b'));
        for (const args of [{}, { host: null }, { host: 'a' }, { instances: ['on-a', 'on-b'] }]) {
          const { allocations } = (await agent('allocations', args)).result;
          assert.deepEqual(
            allocations.map(({ instance }) => instance),
            ['on-a'],
          );
        }
        const beyond = [
          ['allocations', { host: 'b' }],
          ['watch', { host: 'b' }],
          ['watch', { kinds: ['hosts'] }],
          ['heartbeat', { hosts: [{ name: 'a' }, { name: 'b' }] }],
          ['heartbeat', { hosts: [{ ...FLEET.hosts[0], name: 'new' }] }],
        ];
        for (const [op, args] of beyond)
          assert.equal((await agent(op, args)).error?.reason, 'wrong_host', op);
        const { result } = await agent('heartbeat', { hosts: [null, 'a', {}, { name: 'a' }] });
        assert.deepEqual(
          result.map(({ error }) => error?.code),
          ['invalid', 'invalid', 'invalid', undefined],
        );
      });

      test('a scheduler follows claims, but cannot ask after hosts', async (t) => {
        const scheduler = await callerOf(await daemonWithTokens(t, { transport }), 'schedule');
        await scheduler('schedule', guests('vm'));
        assert.equal((await scheduler('allocations', { host: null })).result.allocations[0].instance, 'vm');
        const asks = [
          ['allocations', { host: 'b' }],
          ['watch', {}],
          ['watch', { kinds: null }],
          ['watch', { kinds: ['allocations'], host: 'a' }],
          ['watch', { kinds: ['allocations', 'hosts'] }],
        ];
        for (const [op, args] of asks) assert.equal((await scheduler(op, args)).error?.reason, 'wrong_role');
        assert.ok((await scheduler('watch', { kinds: ['allocations'] })).result);
      });
    });
  }
}

test("a host's token cannot undo what an operator set", async (t) => {
  const seed = { hosts: [{ name: 'a', enabled: false, forced_down: true, labels: { rack: 'r1' } }] };
  const daemon = await daemonWithTokens(t, { seed });
  const host = await WAYS.socket(daemon, 'host');
  const changes = [
    { enabled: true },
    { forced_down: false },
    { labels: {} },
    { taints: [] },
    { name: 'new' },
    {},
  ];
  const { result } = await host('heartbeat', { hosts: changes.map((change) => ({ name: 'a', ...change })) });
  assert.deepEqual(
    result.map(({ error }) => error?.reason),
    [...Array(4).fill('unknown_field'), 'unknown_host', undefined],
  );
  const [{ enabled, forced_down, labels }] = (await daemon.service.call('list', { kind: 'hosts' })).result
    .items;
  assert.deepEqual({ name: 'a', enabled, forced_down, labels }, seed.hosts[0]);
});

test('a host token that is not bound cannot register a host', async (t) => {
  const host = await WAYS.socket(await daemonWithTokens(t), 'host');
  const { error } = await host('heartbeat', { hosts: [{ ...FLEET.hosts[0], name: 'new' }], register: true });
  assert.match(error.message, /^registering any host needs the role admin/);
});

test('a token that is bound to another host on a reload loses its connections', async (t) => {
  const { url, tokens, file } = await daemonWithTokens(t);
  const agent = await rawSocket(url, { headers: bearer('bound') });
  writeFileSync(file, JSON.stringify({ tokens: [{ ...entryFor('bound', ['host']), host: 'b' }] }));
  await tokens.reload();
  assert.equal((await agent.closed).code, 4401);
});

test("one token cannot take another's client name", async (t) => {
  const { url } = await daemonWithTokens(t);
  const [first, other, again] = await Promise.all(
    ['schedule', 'host', 'schedule'].map((role) => rawSocket(url, { headers: bearer(role) })),
  );
  for (const client of [first, other]) await client.call('hello', { client: 'nova' });
  assert.ok((await first.call('hello')).result);
  await again.call('hello', { client: 'nova' });
  assert.equal((await first.closed).code, 4000);
});

test('roles add up, and a refusal names what is missing', () => {
  const caller = new Principal('nova', ['read', 'schedule']);
  const error = { code: 'no_valid_host', reason: 'full', message: 'Of 2 hosts', filters: [] };
  assert.deepEqual([caller.refusal('watch', {}), caller.refusal('schedule', {})], [undefined, undefined]);
  assert.equal(caller.screenError(error), error);
  assert.equal(
    caller.refusal('heartbeat', {}).message,
    'heartbeat needs the role host or admin, and the token "nova" has read and schedule',
  );
});
