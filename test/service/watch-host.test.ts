import assert from 'node:assert/strict';
import { test } from 'node:test';
import { NODE_RUNTIME } from '../../src/service/runtime.js';
import { FLEET, serve } from './fixtures.js';

const place = (host, rest = {}) => [
  'schedule',
  { requests: [{ instances: ['vm'], flavor: 'small', among: [host], ...rest }] },
];
const move = ['move', { instance: 'vm', kind: 'migrate', force_hosts: ['h2'] }];
const [release, confirm, revert] = ['release', 'confirm', 'revert'].map((op) => [op, { instances: ['vm'] }]);
const adopt = ['adopt', { allocations: [{ instance: 'vm', host: 'h1', flavor: 'small' }] }];
const retry = ['retry', { instance: 'vm', attempt: 1 }];

const cases = [
  { name: 'a release', calls: [place('h1'), release], h1: 'put delete', h2: '' },
  { name: 'a confirmed move', calls: [adopt, move, confirm], h1: 'put put delete', h2: 'put put' },
  { name: 'a reverted move', calls: [adopt, move, revert], h1: 'put put put', h2: 'put delete' },
  { name: 'a release in mid-move', calls: [adopt, move, release], h1: 'put put delete', h2: 'put delete' },
  { name: 'a retry', calls: [place('h1', { among: ['h1', 'h2'] }), retry], h1: 'put delete', h2: 'put' },
  { name: 'a lapse', calls: [place('h1', { hold_ms: 50 }), ['hello'], release], h1: 'put lapsed', h2: '' },
  { name: 'an id used again', calls: [place('h1'), release, place('h2')], h1: 'put delete', h2: 'put' },
  { name: 'an edit', calls: [['patch', { kind: 'hosts', name: 'h2', enabled: false }]], h1: '', h2: 'put' },
];

async function heard(service, args) {
  const events = [];
  for (let after = args.after; after < service.durableRevision;) {
    const { result } = await service.call('watch', { ...args, after });
    events.push(...result.events);
    after = result.next;
  }
  return events;
}

for (const { name, calls, ...expected } of cases) {
  test(`watch of a host: ${name}, live and after a restart`, async (t) => {
    let now = 0;
    const { service, store } = await serve(t, { runtime: { ...NODE_RUNTIME, wallClock: () => now } });
    for (const [op, args = {}] of calls) {
      assert.equal((await service.call(op, args)).error, undefined);
      now += 100;
    }
    for (const each of [service, (await serve(t, { store: store.copy() })).service]) {
      for (const [host, types] of Object.entries({ ...expected, h3: '' })) {
        const events = await heard(each, { after: 1, host });
        assert.equal(events.map(({ type, lapsed }) => (lapsed ? 'lapsed' : type)).join(' '), types, host);
      }
    }
  });
}

test('watch of a host: it may be new, or a service, and kinds narrow it further', async (t) => {
  const hosts = FLEET.hosts.map((host) => (host.name === 'h3' ? host : { ...host, service: 'rack' }));
  const { service } = await serve(t, { seed: { ...FLEET, hosts, images: [{ name: 'rack' }] } });
  for (const [op, args] of [adopt, move, confirm]) await service.call(op, args);
  const names = async (args) =>
    (await heard(service, { after: 0, ...args })).map((e) => `${e.type} ${e.name}`);
  assert.deepEqual(await names({ host: 'rack' }), ['put h1', 'put h2', 'put vm', 'put vm', 'put vm']);
  assert.deepEqual(await names({ host: 'h1', kinds: ['hosts'] }), ['put h1']);
  assert.deepEqual(await names({ host: 'h2', kinds: ['allocations'] }), ['put vm', 'put vm']);
  assert.deepEqual(await names({ host: 'new' }), []);
});
