import assert from 'node:assert/strict';
import { readdirSync, readFileSync } from 'node:fs';
import { test } from 'node:test';
import { readState } from '../../src/cli/commands/export/state.js';
import { allAllocations } from '../../src/cli/support/caller.js';
import { syncAll } from '../../src/cli/support/sync.js';
import { Client } from '../../src/client/index.js';
import { Engine } from '../../src/engine/index.js';
import { readFleet } from '../../src/formats/fleet-file.js';
import { daemonFor } from '../server/in-process.js';
import { scratchFile } from '../support/daemon.js';
import { runInProcess } from './in-process.js';
import { assertFails, host, jsonFile } from './support.js';

async function daemonOf(t, seed = undefined) {
  const { url } = await daemonFor(t, { seed });
  const client = await Client.connect(url);
  t.after(() => client.close());
  return { client, billet: (...args) => runInProcess(...args, '--url', url) };
}

const EXAMPLE = 'config/examples/cloud';
const lists = readdirSync(EXAMPLE).flatMap((name) => (name.endsWith('.json') ? `${EXAMPLE}/${name}` : []));
const servers = JSON.parse(readFileSync(`${EXAMPLE}/servers.json`, 'utf8'));
const idOf = (server) => server.ID ?? server.id;

test('billet sync: a list of servers is whole, and one server is not', async (t) => {
  const { client, billet } = await daemonOf(t);
  assert.match((await billet('sync', ...lists)).stdout, /^Added \d+ hosts.*\nAdded \d+ guests/s);
  const [{ name }] = (await client.list({ kind: 'hosts' })).items;
  await client.patch({ kind: 'hosts', name, labels: { rack: 'r1' } });
  assert.match((await billet('sync', ...lists)).stdout, /^Nothing has drifted\./);

  const all = [servers.servers ?? servers].flat();
  const others = lists.filter((path) => !path.endsWith('/servers.json'));
  const removedBy = async (json, ...more) =>
    JSON.parse((await billet('sync', ...more, jsonFile('servers.json', json), '--json')).stdout).removed;
  assert.deepEqual(await removedBy(all[0], ...others), []);
  assert.deepEqual(await removedBy(all.slice(1), ...others, '--dry-run'), [idOf(all[0])]);
  // Without the flavors no server can be described, but those that are listed still run.
  assert.deepEqual(await removedBy(all.slice(1)), [idOf(all[0])]);
  assert.equal((await client.allocations()).allocations.length, all.length - 1);
  assert.deepEqual((await client.list({ kind: 'hosts', names: [name] })).items[0].labels, { rack: 'r1' });
  assert.match((await billet('findings')).stdout, /^Synced with files \d+ s ago/);
});

test('a reading that is too large for one call has the same effect', async () => {
  const engine = new Engine();
  let calls = 0;
  const caller = { call: async (op, args) => (calls++, engine.call(op, args)) };
  const wordy = { cpu_info: { text: 'x'.repeat(6_000_000) } };
  const reading = (names, guests) => ({
    fleet: { hosts: names.map((name) => host(name, 8, 1024, wordy)) },
    allocations: guests.map(([instance, host]) => ({ instance, host, flavor: { vcpus: 1, ram: 1 } })),
  });
  await syncAll(
    caller,
    reading(
      ['a'],
      [
        ['moves', 'a'],
        ['goes', 'a'],
      ],
    ),
  );
  const next = reading(
    ['b', 'c', 'd'],
    [
      ['moves', 'b'],
      ['new', 'd'],
    ],
  );
  const dry = await syncAll(caller, { ...next, dry_run: true });
  assert.deepEqual(await syncAll(caller, next), dry);
  const { added, removed, moved, errors, wanted, fleet } = dry;
  assert.deepEqual([added, removed, moved, errors, wanted], [['new'], ['goes'], ['moves'], [], []]);
  assert.deepEqual([fleet.added, fleet.removed, calls], [{ hosts: ['b', 'c', 'd'] }, { hosts: ['a'] }, 9]);
});

async function busyDaemon(t) {
  const seed = await readFleet('config/fleet.yaml');
  const ceph = {
    name: 'ceph',
    shared_with: seed.aggregates.map(({ name }) => name),
    inventory: { CUSTOM_IOPS: { total: 99 } },
  };
  const daemon = await daemonOf(t, {
    ...seed,
    providers: [ceph],
    datasets: [{ name: 'logs', namespace: 'x' }],
  });
  const { client } = daemon;
  const pooled = { vcpus: 1, ram: 512, extra_specs: { 'resources:CUSTOM_IOPS': '5' } };
  const requests = [
    { instances: ['a', 'b'], flavor: 'm1.small', group: 'web', alternates: 2, project: 'p', owner: 'o' },
    { instances: ['held'], flavor: 'm1.huge-pages', image: 'debian-12', hold_ms: 600_000 },
    { instances: ['pinned'], flavor: 'm1.pinned', hints: { different_host: ['a'] } },
    { instances: ['pooled'], flavor: pooled, boot_from_volume: true, availability_zone: 'zone-a' },
  ];
  assert.deepEqual(
    (await client.schedule({ requests })).filter(({ error }) => error),
    [],
  );
  const odd = {
    instance: 'odd',
    host: 'shared-b2',
    flavor: 'm1.small',
    allocations: { 'shared-b2': { VCPU: 7 } },
  };
  await client.adopt({ allocations: [odd] });
  for (const instance of ['pinned', 'pooled']) await client.move({ instance, kind: 'migrate' });
  await client.move({ instance: 'a', kind: 'resize', flavor: 'm1.large' });
  await client.patch({ kind: 'flavors', name: 'm1.small', vcpus: 3 });
  await client.patch({ kind: 'hosts', name: 'shared-b2', enabled: false, disabled_reason: 'a "fan"\n' });
  return daemon;
}

async function booksOf(client) {
  const lists = await Promise.all(
    ['hosts', 'providers', 'server_groups'].map((kind) => client.list({ kind })),
  );
  const all = [...lists.flatMap(({ items }) => items), ...(await allAllocations(client, {}))];
  return all.map(({ revision, generation, ...rest }) => rest);
}

test('billet export: a seed, an apply and a question all get the same state back', async (t) => {
  const live = await busyDaemon(t);
  const { stdout: exported } = await live.billet('export');
  const file = scratchFile('now.json', exported);
  const [seeded, applied] = [await daemonOf(t, await readFleet(file)), await daemonOf(t)];
  assert.match((await applied.billet('apply', file)).stdout, / and 6 guests\.\n$/);
  for (const copy of [seeded, applied]) {
    assert.deepEqual(await booksOf(copy.client), await booksOf(live.client));
    assert.deepEqual(JSON.parse((await copy.billet('export')).stdout), JSON.parse(exported));
  }
  const question = ['capacity', '--flavor', 'm1.pinned', '--json'];
  assert.equal(
    (await runInProcess(...question, '--fleet', file)).stdout,
    (await live.billet(...question)).stdout,
  );
  assert.match((await runInProcess('check', file)).stdout, /6 guests/);
  const broken = scratchFile(
    'broken.json',
    exported.replace('"instance":"odd","host":"shared-b2"', '"instance":"odd","host":"x"'),
  );
  assertFails(
    await runInProcess(...question.slice(0, 3), '--fleet', broken),
    1,
    /guest "odd": host: there is no host "x"/,
  );
});

test('billet export: what changes between its pages comes out as of one revision', async (t) => {
  const { client } = await busyDaemon(t);
  const call = client.call.bind(client);
  const meddling = t.mock.method(client, 'call', async (op, args) => {
    if (op !== 'allocations') return call(op, args);
    await call('apply', { fleet: { hosts: [host('late', 8, 8192)] } });
    await call('adopt', { allocations: [{ instance: 'late', host: 'late', flavor: 'm1.small' }] });
    return call(op, args);
  });
  const during = await readState(client);
  meddling.mock.restore();
  assert.equal(during.hosts.at(-1).name, 'late');
  assert.deepEqual(during, await readState(client));
});
