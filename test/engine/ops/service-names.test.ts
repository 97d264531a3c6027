// A host answers to its compute service in every op that names one, but for `remove`.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { flavorOf, hostOf } from '../../support/fixtures.js';
import { Cloud, gist } from './support.js';

const NODE = 'cn1.example.org';
const SERVICES = { [NODE]: 'cn1', n1: 'ironic', n2: 'ironic', own: 'other', under: 'own' };
const cloudOf = () =>
  new Cloud({ hosts: Object.entries(SERVICES).map(([name, service]) => hostOf(name, { service })) });

function valueOf(entry) {
  if (entry.error) throw Object.assign(new Error(), { body: entry.error });
  return entry;
}

/** Each gives the host that it acted on. */
const OF_ONE_HOST = {
  patch: (cloud, name) => cloud.patchHost(name, { enabled: false }).name,
  explain: (cloud, host) => cloud.call('explain', { request: { flavor: flavorOf() }, host }).host.host,
  adopt: (cloud, host) => valueOf(cloud.adopt(host, host)).placements[0].host,
  heartbeat(cloud, name) {
    valueOf(cloud.call('heartbeat', { hosts: [{ name, metrics: { [name]: 1 } }] })[0]);
    return cloud.state().hosts.find(({ metrics }) => metrics?.[name]).name;
  },
};
for (const [op, act] of Object.entries(OF_ONE_HOST)) {
  test(`${op}: takes a service of one node, and a host's own name first`, () => {
    const cloud = cloudOf();
    assert.deepEqual(
      ['cn1', 'cn1', 'own'].map((name) => act(cloud, name)),
      [NODE, NODE, 'own'],
    );
    assert.equal(cloud.state().hosts.length, 5);
    assert.throws(
      () => act(cloud, 'ironic'),
      ({ body }) => body.reason === 'ambiguous_host' && body.message.endsWith('"n1", "n2"'),
    );
  });
}

test('a host that reported by its service goes down when it falls silent', () => {
  const cloud = cloudOf();
  cloud.call('heartbeat', { hosts: [{ name: 'cn1' }] });
  cloud.pass(50_000);
  cloud.call('heartbeat', { hosts: [{ name: 'cn1' }] });
  cloud.pass(50_000);
  assert.equal(cloud.host(NODE).up, true);
  cloud.pass(20_000);
  assert.equal(cloud.host(NODE).up, false);
});

test("list: gives all of a service's nodes, each once", () => {
  const { items } = cloudOf().call('list', { kind: 'hosts', names: ['own', 'ironic', 'n1', 'cn1'] });
  assert.deepEqual(
    items.map(({ name }) => name),
    [NODE, 'n1', 'n2', 'own'],
  );
});

test("allocations: gives the guests of all of a service's nodes, each once", () => {
  const cloud = cloudOf();
  for (const [id, host] of Object.entries({ a: 'n1', b: 'n2', c: NODE, d: NODE })) cloud.adopt(id, host);
  for (const instance of ['a', 'c']) cloud.call('move', { instance, kind: 'migrate', among: ['n2'] });
  assert.deepEqual(cloud.ids({ host: 'ironic' }), ['a', 'b', 'c']);
  const { next } = cloud.call('allocations', { host: 'ironic', limit: 1 });
  assert.deepEqual(cloud.ids({ host: 'ironic', after: next }), ['b', 'c']);
  assert.equal(gist(cloud.error('allocations', { host: 'none' })), 'not_found unknown_host host');
});

test("remove: takes only a host's own name, since a resend could otherwise hit another host", () => {
  assert.equal(cloudOf().call('remove', { hosts: ['cn1'] }).hosts, 0);
});
