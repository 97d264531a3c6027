// The mirror and `run-plan`, on a real cloud whose lists have pages of three. The tests build on each other.
// With BILLET_LONG=1 there are 200 operations. BILLET_SEED chooses others.
import assert from 'node:assert/strict';
import { spawn } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { after, test } from 'node:test';
import { launchBillet } from '../cli/support.js';
import { open } from '../console/page.js';
import { blocksOf } from '../docs/page.js';
import { Reader } from '../docs/reader.js';
import { BILLET, runBillet, scratchFile, scratchFolder, spawnDaemon } from '../support/daemon.js';
import { gateTo } from './mirror/gate.js';
import { Machine } from './mirror/service.js';
import { writeSite } from './mirror/site.js';
import { eventually, Tenants } from './mirror/tenants.js';
import { startCloud } from './openstack/cloud.js';

const [ROUNDS, OPERATIONS] = process.env.BILLET_LONG ? [5, 40] : [2, 12];
const GUIDE = blocksOf(readFileSync('docs/guides/mirror-a-cloud.md', 'utf8'));
const FOR_ROOT = GUIDE.splice(-2);

const cloud = await startCloud({ novaConf: '[api]\nmax_limit = 3\n' });
const tenants = await new Tenants(cloud, Number(process.env.BILLET_SEED ?? 1)).prepare();
const gate = await gateTo(cloud.urls.compute);
const daemon = await spawnDaemon({
  flags: ['--config', join(cloud.dir, 'etc/nova/1-defaults.conf')],
  lifeMs: 0,
});
const site = scratchFolder();
const { secret } = writeSite(site, cloud, { compute_endpoint_override: gate.url });
const env = { OS_CLIENT_CONFIG_FILE: join(site, 'clouds.yaml'), BILLET_URL: daemon.url };
let mirror;
after(() => Promise.all([mirror?.child.kill(), gate.close(), daemon.stop(), cloud.stop()]));

const placement = (method, path, body?) => cloud.call('placement', method, path, body);
async function billet(op, args = {}) {
  const reply = await fetch(`${daemon.http}/v1/${op}`, { method: 'POST', body: JSON.stringify(args) });
  return (await reply.json()).result;
}
const guests = async () =>
  new Map((await billet('allocations')).allocations.map((guest) => [guest.instance, guest]));

function startMirror() {
  const child = spawn(process.execPath, [BILLET, 'sync', '--os-cloud', 'prod', '--every', '1s', '--json'], {
    env,
  });
  const started = { child, readings: [], log: '' };
  createInterface(child.stdout).on('line', (line) => started.readings.push(JSON.parse(line)));
  child.stderr.on('data', (chunk) => (started.log += chunk));
  return started;
}

/** The first reading that begins after now. */
function nextReading() {
  const { length } = mirror.readings;
  return eventually('a reading', () => mirror.readings[length + 1]);
}

/** Holds billet's books to the cloud's: the use of each host, and each server's host, flavor and pins. */
async function assertInStep(expectedFindings = []) {
  const { errors, findings } = await nextReading();
  assert.deepEqual(
    [errors, findings.map(({ kind, instance }) => `${kind} ${instance}`)],
    [[], expectedFindings],
  );
  const hosts = (await billet('list', { kind: 'hosts' })).items;
  const providers = (await placement('GET', '/resource_providers')).resource_providers;
  assert.equal(hosts.length, providers.length);
  for (const { uuid, name } of providers) {
    const { resources } = hosts.find((host) => host.name === name).use;
    const used = Object.fromEntries(
      Object.entries(resources).map(([resource, { used }]) => [resource, used]),
    );
    assert.deepEqual(
      { [name]: used },
      { [name]: (await placement('GET', `/resource_providers/${uuid}/usages`)).usages },
    );
  }
  const books = await guests();
  for (const { id, status, node, flavor } of tenants.servers.values()) {
    const guest = books.get(id);
    assert.equal(
      Boolean(guest?.move),
      status === 'VERIFY_RESIZE' || status === 'MIGRATING',
      `${id} is ${status}`,
    );
    const now = status === 'VERIFY_RESIZE' ? { ...guest.move.placement, flavor: guest.move.flavor } : guest;
    assert.deepEqual(
      [id, now?.host, now?.flavor.name],
      node ? [id, node, flavor] : [id, undefined, undefined],
    );
    if (!node || !flavor.startsWith('p1.')) continue;
    const { nodes } = await tenants.nova('GET', `/servers/${id}/topology`);
    assert.deepEqual(
      now.numa.map(({ pinning }) => Object.fromEntries(pinning)),
      nodes.map(({ cpu_pinning }) => cpu_pinning),
    );
  }
}

test('the guide leads from clouds.yaml to the live console', async (t) => {
  const [server] = await Promise.all([tenants.boot('m1.large'), tenants.boot('p1.pinned')]);
  const reader = new Reader();
  t.after(() => reader.stopDaemon());
  writeSite(reader.folder, cloud);
  for (const block of GUIDE) await reader.follow(block);
  const { search, shows } = await open(t, { http: `http://${reader.address}` });
  await shows('#findings-age', /synced .* ago/);
  await search(server.id);
  await shows('body', server.id);
  await reader.follow(
    blocksOf('```sh\nbillet capacity --flavor p1.pinned\n```\n```text\n7 more fit.\n```')[0],
  );
});

test('the guide makes a service of the mirror, and takes it away', async (t) => {
  const machine = new Machine();
  writeSite(machine.home, cloud);
  await runBillet('token', 'create', 'operator', '--role', 'admin', '--tokens', machine.tokens);
  const guarded = await spawnDaemon({ flags: ['--tokens', machine.tokens] });
  t.after(() => guarded.stop());
  await machine.follow(FOR_ROOT[0], guarded);
  const unit = machine.unit();
  const start = () => launchBillet(unit.args, { env: { ...unit.env, BILLET_URL: guarded.url } });
  const { child, exited } = start();
  child.stdout.on('data', (lines) => lines.includes('In step.') && child.kill());
  const { code, stdout, stderr } = await exited;
  assert.match(stdout + stderr, /Added 8 hosts.*Added 2 guests.*In step/s);
  assert.equal(code, 143);
  await machine.follow(FOR_ROOT[1], guarded);
  assert.match((await start().exited).stderr, /^error: .*token/);
});

test(`billet equals Placement through ${ROUNDS * OPERATIONS} operations, with moves under way`, async (t) => {
  const args = ['import', 'hosts/numa1', 'hosts/numa2', '--os-cloud', 'prod', '--apply'];
  assert.equal((await launchBillet(args, { env, cwd: site }).exited).code, 0);
  mirror = startMirror();
  for (let round = 0; round < ROUNDS; round++) {
    await tenants.churn(OPERATIONS);
    const [{ id }, resized] = await Promise.all([
      tenants.boot('m1.small', { host: 'cn3' }),
      tenants.boot('m1.small').then(({ id }) => tenants.resize(id, 'm1.medium')),
    ]);
    assert.equal(resized.status, 'VERIFY_RESIZE');
    cloud.fault('to-cn4', '300');
    await tenants.begin(id, { 'os-migrateLive': { host: 'cn4', block_migration: 'auto' } });
    const migration = await tenants.copying(id);
    await tenants.look(id);
    await tenants.freed();
    await assertInStep();
    if (round % 2) await tenants.nova('DELETE', migration);
    else await tenants.nova('POST', `${migration}/action`, { force_complete: null });
    assert.equal((await tenants.settled(id)).node, `cn${round % 2 ? 3 : 4}.cloud.test`);
  }
  await tenants.nova('DELETE', `/os-server-groups/${tenants.groups.pop()}`);
  await tenants.freed();
  await assertInStep();
  assert.equal((await billet('list', { kind: 'server_groups' })).items.length, tenants.groups.length);
  assert.deepEqual([[...gate.methods], mirror.log], [['GET'], '']);
  t.diagnostic(`${mirror.readings.length} readings; ${JSON.stringify(tenants.done)}`);
});

test('an API that goes in mid-reading loses nothing, and what changed meanwhile is found', async () => {
  const [gone] = await Promise.all(Array.from({ length: 4 }, () => tenants.boot('m1.small')));
  await nextReading();
  const before = await guests();
  await gate.inMidReading(gate.close);
  await Promise.all([tenants.delete(gone.id), tenants.boot('m1.medium')]);
  const [{ uuid }] = (await placement('GET', '/resource_providers')).resource_providers;
  const orphan = crypto.randomUUID();
  await placement('PUT', `/allocations/${orphan}`, {
    allocations: { [uuid]: { resources: { VCPU: 3 } } },
    consumer_generation: null,
    consumer_type: 'INSTANCE',
    project_id: 'p',
    user_id: 'u',
  });
  await eventually('a warning', () => /the sync failed.*servers\/detail: .*ECONNREFUSED/.test(mirror.log));
  assert.deepEqual(await guests(), before);
  await gate.reopen();
  await assertInStep([`orphan_allocation ${orphan}`]);
  await placement('DELETE', `/allocations/${orphan}`);
});

test('a consolidation empties hosts, through a failed migration and an interruption', async (t) => {
  const waiting = [...tenants.servers.values()].filter(({ status }) => status === 'VERIFY_RESIZE');
  await Promise.all(waiting.map(({ id }) => tenants.endResize(id)));
  // Two on each host, so that whichever are emptied have a server to move cold and one to move live.
  const hosts = ['cn3', 'cn4', 'cn5', 'cn6'];
  const stopped = await Promise.all(
    hosts.map(async (host) => {
      await tenants.boot('m1.small', { host });
      return tenants.act((await tenants.boot('m1.small', { host })).id, { 'os-stop': null });
    }),
  );
  await nextReading();
  const scope = hosts.map((host) => `${host}.cloud.test`);
  const planned = await launchBillet(['plan', ...scope, '--goal', 'consolidate', '--json'], { env }).exited;
  const plan = JSON.parse(planned.stdout);
  assert.equal(plan.hosts.length, 2, planned.stdout);
  const args = [
    'run-plan',
    scratchFile('plan.json', planned.stdout),
    '--os-cloud',
    'admin',
    '--yes',
    '--json',
  ];
  const run = (...flags) =>
    launchBillet([...args, ...flags], { env: { OS_CLIENT_CONFIG_FILE: cloud.cloudsYaml } });
  const first = plan.moves.find(({ instance }) => !stopped.some(({ id }) => id === instance));
  const source = `from-${first.from.split('.')[0]}`;

  cloud.fault(source, 'fail');
  const failing = await run('--at-once', '1').exited;
  const { instance, result, way } = JSON.parse(failing.stdout).moves.at(-1);
  assert.deepEqual([failing.code, instance, result, way], [2, first.instance, 'failed', 'live']);
  assert.equal((await tenants.look(instance)).node, first.from);

  cloud.fault(source, '300');
  const interrupted = run('--at-once', '1');
  const migration = await tenants.copying(instance);
  interrupted.child.kill('SIGINT');
  assert.equal((await interrupted.exited).code, 130);

  const resumed = run();
  await tenants.nova('POST', `${migration}/action`, { force_complete: null });
  const { code, stdout } = await resumed.exited;
  const { moves, remaining } = JSON.parse(stdout);
  assert.deepEqual([code, remaining], [0, Object.fromEntries(plan.hosts.map((host) => [host, []]))]);
  assert.equal(moves.find((move) => move.instance === instance).result, 'done');
  for (const { instance, to } of plan.moves) assert.equal((await tenants.look(instance)).node, to);
  for (const { id } of stopped) assert.equal((await tenants.look(id)).status, 'SHUTOFF');
  await assertInStep();
  const { items } = await billet('list', { kind: 'hosts' });
  const disabled = items.filter(({ enabled }) => enabled === false);
  assert.deepEqual(
    disabled.map(({ name, use }) => [name, use.resources.MEMORY_MB.used]).sort(),
    plan.hosts.map((name) => [name, 0]).sort(),
  );
  t.diagnostic(`${plan.moves.length} moves emptied ${plan.hosts.join(' and ')}`);
});

test('a host that is forced down is evacuated', async () => {
  const { id } = await tenants.boot('m1.small', { host: 'cn1' });
  const [service] = (await tenants.nova('GET', '/os-services?host=cn1')).services;
  await tenants.nova('PUT', `/os-services/${service.id}`, { forced_down: true });
  const plan = { moves: [{ instance: id, from: 'cn1.cloud.test', to: 'cn2.cloud.test' }] };
  const args = ['run-plan', scratchFile('plan.json', JSON.stringify(plan)), '--os-cloud', 'prod', '--yes'];
  assert.match((await launchBillet(args, { env }).exited).stdout, /cn2.cloud.test +evacuated/);
  await tenants.look(id);
  // Nova keeps the claim on the source until that host is back.
  await assertInStep([`orphan_allocation ${id}`]);
});

test('a cloud that stops in mid-reading loses nothing', async () => {
  const before = await guests();
  const { length } = mirror.log;
  await gate.inMidReading(cloud.stop);
  await eventually('a warning', () => /the sync failed.*servers\/detail/.test(mirror.log.slice(length)));
  assert.deepEqual(await guests(), before);
  assert.ok(!(mirror.log + JSON.stringify(mirror.readings)).includes(secret));
});
