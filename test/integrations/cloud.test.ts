// A cloud that starts empty and is run by host agents and a control plane. No admin token exists.
import assert from 'node:assert/strict';
import { join } from 'node:path';
import { test } from 'node:test';
import { isDeepStrictEqual } from 'node:util';
import { Tokens } from '../../src/server/tokens.js';
import { runInProcess } from '../cli/in-process.js';
import { daemonFor } from '../server/in-process.js';
import { quiet } from '../server/support.js';
import { eventually } from '../service/fixtures.js';
import { scratchFolder } from '../support/daemon.js';
import { ControlPlane } from './control-plane.js';
import { HostAgent } from './host-agent.js';

const flavor = { vcpus: 1, ram: 1024 };
const machineOf = (name) => ({
  name,
  inventory: { VCPU: { total: 8 }, PCPU: { total: 4 }, MEMORY_MB: { total: 16_384 } },
  numa: [{ id: 0, memory_mb: 16_384, shared_cpus: '0-7', dedicated_cpus: '8-11' }],
});

const file = join(scratchFolder(), 'tokens.yaml');
const token = (...words) => runInProcess('token', ...words, '--tokens', file);
const secrets = {};
for (const [name, flags] of Object.entries({
  plane: '--role schedule,groups,adopt',
  h1: '--role host --host h1',
  h2: '--role host --host h2',
})) {
  secrets[name] = (await token('create', name, ...flags.split(' '))).stdout.trim();
}

async function cloud(t, { seed = {}, data = scratchFolder() } = {}) {
  const agents = [];
  const stopAgents = () => Promise.all(agents.splice(0).map((agent) => agent.stop()));
  t.after(stopAgents);
  const daemon = await daemonFor(t, { seed, data, tokens: await Tokens.open(file, quiet) });
  for (const host of ['h1', 'h2'])
    agents.push(await HostAgent.start(daemon.url, secrets[host], machineOf(host)));
  const seen = () => agents.map(({ guests }) => Object.fromEntries(guests));
  return {
    plane: new ControlPlane(daemon.http, secrets.plane),
    engine: daemon.service.engine,
    agentsSee: (...expected) => eventually(() => isDeepStrictEqual(seen(), expected)),
    restart: () =>
      stopAgents()
        .then(() => daemon.close())
        .then(() => cloud(t, { data })),
  };
}

test('`billet token` shows the binding, and binds no other role', async () => {
  assert.match((await token('list')).stdout, /^h2 +host +h2$/m);
  const { stderr } = await token('create', 'wide', '--role', 'host,read', '--host', 'h1');
  assert.match(stderr, /must have the role host and no other/);
});

test('each agent registers its host and follows its own guests, through moves and a restart', async (t) => {
  const { plane, agentsSee, restart } = await cloud(t);
  for (const id of ['web-1', 'web-2']) await plane.create(id, { flavor, group: 'web' });
  for (const id of ['cache', 'db']) await plane.create(id, { flavor, among: ['h1'] });
  const [h1, h2] = [{ 'web-1': 'running', cache: 'running' }, { 'web-2': 'running' }];
  for (const hasArrived of [false, true]) {
    await agentsSee({ ...h1, db: 'running' }, h2);
    await plane.migrate('db', () =>
      agentsSee({ ...h1, db: 'leaving' }, { ...h2, db: 'arriving' }).then(() => hasArrived),
    );
  }
  await agentsSee(h1, { ...h2, db: 'running' });
  await plane.create('queue', { flavor, among: ['h1'] });

  const next = await restart();
  await next.agentsSee({ ...h1, queue: 'running' }, { ...h2, db: 'running' });
  await assert.rejects(next.plane.deleteGroup('web'), { reason: 'group_in_use' });
  for (const { instance } of await next.plane.guests()) await next.plane.delete(instance);
  await next.plane.deleteGroup('web');
  await next.agentsSee({}, {});
});

test('an agent leaves alone what an operator set before it started', async (t) => {
  const settings = { enabled: false, labels: { rack: 'r1' }, traits: ['CUSTOM_GOLD'] };
  const inventory = { VCPU: { total: 1, allocation_ratio: 4, reserved: 1 } };
  const { plane, engine } = await cloud(t, { seed: { hosts: [{ name: 'h1', ...settings, inventory }] } });
  const [{ enabled, labels, traits, ...host }] = engine.call('list', { kind: 'hosts' }).items;
  assert.deepEqual(
    [{ enabled, labels, traits }, host.inventory.VCPU],
    [settings, { ...inventory.VCPU, total: 8 }],
  );
  assert.equal((await plane.create('a', { flavor })).host, 'h2');
});

test('a slow boot extends its hold, and one that outlasts it is adopted with its pins', async (t) => {
  const { plane, agentsSee } = await cloud(t);
  await plane.create(
    'slow',
    { flavor },
    async ({ expires_at }, extend) => (await extend(600_000)).expires_at > expires_at,
  );
  const pinned = { ...flavor, extra_specs: { 'hw:cpu_policy': 'dedicated' } };
  const hasLapsed = async () => (await plane.guests()).length === 1;
  const late = await plane.create('late', { flavor: pinned, group: 'nfv', holdMs: 1 }, () =>
    eventually(hasLapsed).then(() => true),
  );
  await agentsSee({ slow: 'running' }, { late: 'running' });
  const [slow, { state, numa, group }] = await plane.guests();
  assert.deepEqual([slow.state, state, numa, group], ['active', 'active', late.numa, 'nfv']);
});

test('a failed boot is retried on the other host, and one that always fails leaves no claim', async (t) => {
  const { plane, agentsSee } = await cloud(t);
  await plane.create('picky', { flavor }, async ({ host }) => host === 'h2');
  await assert.rejects(
    plane.create('broken', { flavor }, async () => false),
    { code: 'no_valid_host' },
  );
  await agentsSee({}, { picky: 'running' });
});

test('a create that arrives after its delete leaves no claim, even after a restart or in mid-boot', async (t) => {
  const first = await cloud(t);
  await first.plane.delete('overtaken');
  const { plane } = await first.restart();
  await assert.rejects(plane.create('overtaken', { flavor }), { reason: 'released' });
  const deleteMeanwhile = () => plane.delete('booting').then(() => true);
  await assert.rejects(plane.create('booting', { flavor }, deleteMeanwhile), { reason: 'released' });
  assert.deepEqual(await plane.guests(), []);
});
