// billet as the scheduler of a real Nova, in the order of docs/guides/schedule-for-nova.md.
// With BILLET_LONG=1 it compares 100 boots, and with BILLET_TOUR=1 it takes the real client's tour.
import assert from 'node:assert/strict';
import { spawn, spawnSync } from 'node:child_process';
import { once } from 'node:events';
import { cpSync, readFileSync, writeFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { after, test } from 'node:test';
import { setTimeout as sleep } from 'node:timers/promises';
import { open } from '../console/page.js';
import { BILLET, runBillet, scratchFolder, spawnDaemon } from '../support/daemon.js';
import { Operator } from './nova/operator.js';
import { timeSchedulers } from './nova/timing.js';
import { startCloud } from './openstack/cloud.js';

const NOVA_CONF = `[DEFAULT]
periodic_fuzzy_delay = 0
[scheduler]
workers = 2
[billet]
report_interval = 10
timeout = 5
`;

const TAINTS = [{ key: 'test', effect: 'NoSchedule' }];
const LIVE_MIGRATE = { 'os-migrateLive': { host: null, block_migration: 'auto' } };

const operator = new Operator();
const [cloud] = await Promise.all([
  startCloud({
    novaConf: NOVA_CONF,
    flags: ['--scheduler-manager', 'billet_nova.manager.SchedulerManager'],
    env: { PYTHONPATH: resolve('config/openstack') },
  }),
  operator.follow(1),
]);
const token = (
  await runBillet('token', 'create', 'ops', '--role', 'admin', '--tokens', operator.tokens)
).stdout.trim();
const flags = ['--tokens', operator.tokens, '--config', join(cloud.dir, 'etc/nova/1-defaults.conf')];
let daemon = await spawnDaemon({ flags, lifeMs: 0 });
const mirror = spawn(
  process.execPath,
  [BILLET, 'sync', '--os-cloud', 'billet', '--every', '5s', '--url', daemon.url],
  {
    env: { OS_CLIENT_CONFIG_FILE: cloud.cloudsYaml, BILLET_TOKEN: token },
    stdio: ['ignore', 'ignore', 'inherit'],
  },
);
after(() => Promise.all([mirror.kill(), daemon.stop('SIGKILL'), cloud.stop()]));

const follow = (blocks) => operator.follow(blocks, { daemon, cloud, token });
const headers = { authorization: `Bearer ${token}` };
const status = async () => (await fetch(`${daemon.http}/nova/status`, { headers })).json();
const billet = async (op, args) =>
  (
    await (
      await fetch(`${daemon.http}/v1/${op}`, { method: 'POST', headers, body: JSON.stringify(args) })
    ).json()
  ).result;
const taint = (name, taints) => billet('patch', { kind: 'hosts', name, taints });
const nova = (method, path, body?) => cloud.call('compute', method, path, body);
const novaLog = () => readFileSync(join(cloud.dir, 'logs/nova.log'), 'utf8');
const sum = (counts) => Object.values(counts).reduce((a, b) => a + b);
const nonzero = (counts) => Object.fromEntries(Object.entries(counts).filter(([, count]) => count > 0));

async function eventually(what, find) {
  for (const end = Date.now() + 120_000; Date.now() < end; await sleep(300)) {
    const found = await find();
    if (found) return found;
  }
  assert.fail(
    `never: ${what}\n${novaLog()
      .split('\n')
      .filter((line) => /billet/i.test(line))
      .slice(-20)
      .join('\n')}`,
  );
}
const modeBecomes = (mode) =>
  eventually(mode, () =>
    novaLog()
      .match(/billet.mode changed .*/g)
      ?.at(-1)
      .includes(`to [${mode}]`),
  );

async function pointNovaAt(urls) {
  await operator.run(
    `sed -i 's|^url = .*|url = ${urls}|' /etc/nova/nova.conf.d/billet.conf
    systemctl restart nova-scheduler`,
    { cloud },
  );
  await eventually('the new address', () => novaLog().includes(`to [${urls}]`));
}

const flavors = Object.fromEntries((await nova('GET', '/flavors')).flavors.map(({ name, id }) => [name, id]));
const [image] = (await cloud.call('image', 'GET', '/v2/images')).images;
const groupOf = async (policy) =>
  (await nova('POST', '/os-server-groups', { server_group: { name: policy, policy } })).server_group.id;

/** The server once nothing is under way. */
const settled = (id) =>
  eventually(`${id} settles`, async () => {
    const { server } = await nova('GET', `/servers/${id}`);
    const host = server['OS-EXT-SRV-ATTR:hypervisor_hostname'];
    return (
      server.status !== 'BUILD' && !server['OS-EXT-STS:task_state'] && { id, status: server.status, host }
    );
  });

async function boot(flavor, hints = {}, more = {}) {
  const server = { name: 'vm', flavorRef: flavors[flavor], imageRef: image.id, networks: 'none', ...more };
  return settled((await nova('POST', '/servers', { server, 'os:scheduler_hints': hints })).server.id);
}

const act = (id, action) => nova('POST', `/servers/${id}/action`, action).then(() => settled(id));

/** Waits until billet has the server on its host, and no longer holds or moves it. */
const mirrored = ({ id, host }) =>
  eventually(`billet has ${id} on ${host}`, async () => {
    const [claim] = (await billet('allocations', { instances: [id] })).allocations;
    return claim?.state === 'active' && claim.host === host && claim;
  });

test('the check of Nova names each thing that a release lacks', () => {
  const copy = scratchFolder();
  for (const part of ['cmd', 'objects', 'scheduler', 'context.py', 'service.py'])
    cpSync(`/usr/lib/python3/dist-packages/nova/${part}`, join(copy, part), { recursive: true });
  const rename = (file, from, to) =>
    writeFileSync(join(copy, file), readFileSync(join(copy, file), 'utf8').replaceAll(from, to));
  rename('scheduler/manager.py', '_get_sorted_hosts', '_sorted');
  rename('objects/request_spec.py', 'is_bfv', 'from_volume');
  const options = { cwd: 'config/openstack', encoding: 'utf8' };
  const { status, stderr } = spawnSync(
    '/usr/bin/python3',
    ['-B', '-m', 'billet_nova.contract', copy],
    options,
  );
  assert.equal(status, 1);
  assert.match(
    stderr,
    /_schedule lacks .*\n.*no SchedulerManager._get_sorted_hosts\nRequestSpec has no field is_bfv\n$/,
  );
});

test("shadow: Nova describes the hosts, and billet's choices have its top weight", async (t) => {
  await follow(2);
  await eventually('the hosts are described', async () => {
    const { items } = await billet('list', { kind: 'hosts' });
    return (
      items.length === 8 && items.every(({ cell }) => cell) && items.filter(({ numa }) => numa).length === 2
    );
  });
  const kinds = ['m1.small', 'p1.pinned', 'm1.large', 'm1.ssd', 'm1.medium', 'p1.huge', 'm1.xlarge'];
  const policies = ['anti-affinity', 'affinity', 'soft-anti-affinity', 'soft-affinity'];
  const boots = process.env.BILLET_LONG ? 100 : 12;
  const placed = {};
  let group;
  // Some groups cannot be kept, and then billet must refuse too.
  let [at, active] = [0, 0];
  for (; active < boots; at++) {
    // The NUMA hosts have room for eight pinned guests.
    const kind = kinds[at % kinds.length];
    const flavor = kind.startsWith('p') && at > 35 ? 'm1.small' : kind;
    if (at % 6 === 0) group = await groupOf(policies[(at / 6) % policies.length]);
    const zone = at % 5 === 4 && at % 2 === 1 && { availability_zone: `az${(at % 3) + 1}` };
    const { status: state } = await boot(flavor, at % 2 === 0 ? { group } : {}, zone);
    const key = `${state} ${flavor.startsWith('p') ? 'pinned' : 'shared'}${at % 2 === 0 ? ', grouped' : ''}`;
    placed[key] = (placed[key] ?? 0) + 1;
    if (state === 'ACTIVE') active++;
    assert.ok(at < 2 * boots, JSON.stringify(placed));
    await eventually('a comparison', async () => sum((await status()).comparisons) > at);
  }
  t.diagnostic(JSON.stringify(placed));
  const { comparisons, recent } = await status();
  assert.deepEqual([nonzero(comparisons), recent], [{ agreed: at }, []]);
  assert.ok(placed['ACTIVE pinned'] && placed['ACTIVE pinned, grouped'] && placed['ACTIVE shared, grouped']);
  await follow(1);
});

test('shadow: a move is compared, and a disagreement is told with its cause', async () => {
  const { agreed } = (await status()).comparisons;
  const hosts = (await billet('list', { kind: 'hosts' })).items.map(({ name }) => name);
  await Promise.all(hosts.map((name) => taint(name, TAINTS)));
  const server = await boot('m1.small');
  const incident = await eventually('a disagreement', async () => (await status()).recent[0]);
  assert.deepEqual([incident.kind, incident.nova], ['billet_refused', server.host]);
  assert.match(incident.why, /taint/);
  await Promise.all(hosts.map((name) => taint(name, [])));

  await mirrored(await act(server.id, LIVE_MIGRATE));
  assert.deepEqual(nonzero((await status()).comparisons), { agreed: agreed + 1, billet_refused: 1 });
});

test("the unit's command starts a scheduler, which takes a new mode on SIGHUP", async (t) => {
  const { words, env } = operator.service(cloud);
  const scheduler = spawn(words[0], words.slice(1), {
    env,
    stdio: ['ignore', 'ignore', 'pipe'],
    detached: true,
  });
  t.after(() => (process.kill(-scheduler.pid, 'SIGKILL'), once(scheduler, 'close')));
  let log = '';
  scheduler.stderr.on('data', (chunk) => (log += chunk));
  const logs = (pattern) =>
    eventually(pattern, () => (assert.equal(scheduler.exitCode, null, log), pattern.test(log)));
  await logs(/billet's mode is shadow[^]*Starting scheduler node/);
  await follow(1);
  scheduler.kill('SIGHUP');
  await logs(/billet.mode changed from \[shadow\] to \[decide\]/);
});

test('decide: boots, several instances and moves go where billet says', async () => {
  await modeBecomes('decide');
  const { servers } = await nova('GET', '/servers');
  await Promise.all(servers.map(({ id }) => nova('DELETE', `/servers/${id}`)));
  await eventually('billet is empty', async () => (await billet('allocations', {})).allocations.length === 0);
  // Nova would take the largest host, and knows nothing of taints.
  await taint('cn4', TAINTS);
  let server = await boot('m1.small', { rack: 'r1' });
  assert.equal(server.host, 'cn3.cloud.test');
  assert.deepEqual((await mirrored(server)).hints, { custom: { rack: 'r1' } });
  await taint('cn4', []);

  server = await act(server.id, LIVE_MIGRATE);
  assert.equal((await mirrored(server)).host, 'cn4.cloud.test');
  await act(server.id, { resize: { flavorRef: flavors['m1.large'] } });
  await nova('POST', `/servers/${server.id}/action`, { confirmResize: null });
  const pinned = await boot('p1.huge');
  const group = await groupOf('anti-affinity');
  await boot('m1.small', { group }, { min_count: 3 });
  const { members } = (await nova('GET', `/os-server-groups/${group}`)).server_group;
  assert.equal(new Set((await Promise.all(members.map(settled))).map(({ host }) => host)).size, 3);
  assert.equal((await mirrored(await settled(server.id))).flavor.vcpus, 4);
  assert.equal((await mirrored(pinned)).numa.length, 2);
  const { decisions, fallbacks } = await status();
  assert.deepEqual([decisions, nonzero(fallbacks)], [5, {}]);
  await follow(1);
});

test('decide: a burst of boots breaks no group', async () => {
  const [apart, together] = await Promise.all(['anti-affinity', 'affinity'].map(groupOf));
  const burst = (group, length) => Promise.all(Array.from({ length }, () => boot('m1.small', { group })));
  const hostsOf = (servers) => servers.filter(({ status }) => status === 'ACTIVE').map(({ host }) => host);
  // Two more than there are hosts.
  const [spread, packed] = (await Promise.all([burst(apart, 10), burst(together, 5)])).map(hostsOf);
  assert.deepEqual([spread.length, new Set(spread).size, packed.length, new Set(packed).size], [8, 8, 5, 1]);
  assert.deepEqual(nonzero((await status()).fallbacks), { no_valid_host: 2 });
  // Nova's own guard, on the compute host, would have hidden a wrong choice.
  assert.doesNotMatch(novaLog(), /policy was violated/);
});

if (process.env.BILLET_TOUR) {
  test("decide: the real client's tour passes", async (t) => {
    const before = await status();
    await cloud.check();
    const { decisions, fallbacks, recent } = await status();
    t.diagnostic(JSON.stringify({ decisions: decisions - before.decisions, fallbacks, recent }));
    // The tour disables and enables cn4 faster than the mirror reads, and asks once for what no host can give.
    const isExpected = ({ kind, nova = 'cn4.' }) =>
      /^(refused|rejected)$/.test(kind) && nova.startsWith('cn4.');
    const incidents = recent.slice(0, recent.length - before.recent.length);
    assert.deepEqual(
      incidents.filter((each) => !isExpected(each)),
      [],
    );
    assert.ok(sum(fallbacks) - sum(before.fallbacks) <= 2 && decisions > before.decisions);
  });
}

test("decide: with no mirror, Nova takes billet's alternate if its first host will not do", async () => {
  mirror.kill();
  await once(mirror, 'close');
  const request = { flavor: 'm1.small' };
  const [first, second] = (await billet('explain', { request, limit: 2 })).hosts.map(({ host }) => host);
  const { services } = await nova('GET', `/os-services?host=${first.split('.')[0]}`);
  await nova('PUT', `/os-services/${services[0].id}`, { status: 'disabled' });
  const before = await status();
  const server = await boot('m1.small');
  await nova('PUT', `/os-services/${services[0].id}`, { status: 'enabled' });
  await eventually('a decision', async () => (await status()).decisions === before.decisions + 1);
  const [claim] = (await billet('allocations', { instances: [server.id] })).allocations;
  assert.deepEqual([server.host, claim.host, claim.state], [second, second, 'held']);
});

test('decide: Nova turns down hosts that only billet thinks will do', async () => {
  const hosts = ['cn2', 'cn4', 'cn6'];
  await billet('apply', { fleet: { aggregates: [{ name: 'ssd', hosts, metadata: { ssd: 'true' } }] } });
  const server = await boot('m1.ssd');
  assert.match(`${server.status} ${server.host}`, /^ACTIVE cn[135]\./);
  const [incident] = await eventually('a fallback', async () => {
    const { recent } = await status();
    return recent[0]?.instance === server.id && recent;
  });
  const [claim] = (await billet('allocations', { instances: [server.id] })).allocations;
  assert.deepEqual([incident.kind, claim.state, claim.host], ['rejected', 'held', server.host]);
  const { allocations } = await cloud.call('placement', 'GET', `/allocations/${server.id}`);
  assert.deepEqual(
    Object.values(allocations).map(({ resources }) => resources.VCPU),
    [2],
  );
});

test('the console shows how both modes went', async (t) => {
  const { page, shows, rows } = await open(t, daemon);
  await page.getByLabel('Token', { exact: true }).fill(token);
  await page.keyboard.press('Enter');
  await shows(
    '#nova',
    /%Agreed on \d+ of \d+ compared.*Decided \d+ of \d+ requests.*Nova turned the hosts down/,
  );
  assert.match((await rows('Where Nova and billet differed'))[0].join(' '), /m1.ssd cn[135].cloud.test/);
});

test('decide: boots go on once billet is killed, and are counted when it is back', async () => {
  await daemon.stop('SIGKILL');
  assert.equal((await boot('p1.pinned')).status, 'ACTIVE');
  // On a new port, since another test may have taken the old one.
  daemon = await spawnDaemon({ data: daemon.data, flags, lifeMs: 0 });
  await pointNovaAt(daemon.url);
  await boot('m1.small');
  await eventually('a decision', async () => (await status()).decisions === 1);
  assert.deepEqual(nonzero((await status()).fallbacks), { unreachable: 1 });
});

test('decide: a daemon that hangs delays one boot, and then the next of its group is asked', async (t) => {
  const hung = await spawnDaemon({ lifeMs: 0 });
  t.after(() => hung.stop('SIGKILL'));
  hung.child.kill('SIGSTOP');
  await pointNovaAt(`${hung.url},${daemon.url}`);
  assert.deepEqual([(await boot('m1.small')).status, (await boot('m1.small')).status], ['ACTIVE', 'ACTIVE']);
  await eventually('a decision', async () => (await status()).decisions === 2);
  assert.deepEqual(nonzero((await status()).fallbacks), { unreachable: 1, timeout: 1 });
});

test('the way back leaves billet out', async () => {
  await follow(1);
  await modeBecomes('shadow');
  await boot('m1.small');
  await eventually('a comparison', async () => sum((await status()).comparisons) === 1);
  await follow(1);
  await modeBecomes('off');
  const before = await status();
  const { id, status: state } = await boot('m1.small');
  const { allocations } = await billet('allocations', { instances: [id] });
  assert.deepEqual([state, allocations, await status()], ['ACTIVE', [], before]);
  await follow(1);
  assert.ok(operator.isDone);
  assert.doesNotMatch(novaLog(), /blt_/, 'a token is in the log');
});

test('the timing script runs', async () => {
  const rows = await timeSchedulers(cloud, [20], 1);
  assert.deepEqual(
    rows.map(({ way, cpu }) => [way, cpu > 0]),
    [
      ['stock', true],
      ['billet', true],
    ],
  );
});
