// The mirror, from a mock cloud into an engine.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { CloudFeed } from '../../src/cli/support/cloud-feed.js';
import { Cloud } from '../../src/openstack/cloud.js';
import { MOST_IN_FLIGHT } from '../../src/openstack/http.js';
import { Mirror } from '../../src/openstack/mirror.js';
import { Cloud as Books } from '../engine/ops/support.js';
import { scratchFile } from '../support/daemon.js';
import { LARGE, MockCloud, PINNED, resourcesOf, SMALL } from './mock-cloud.js';

async function mirrorOf(t, { hosts = 3, ...options } = {}) {
  const mock = await new MockCloud().listen();
  mock.maxLimit = 2;
  for (let number = 1; number <= hosts; number++) mock.addHost(`cn${number}`);
  const env = { OS_CLIENT_CONFIG_FILE: scratchFile('clouds.yaml', mock.cloudsYaml) };
  const cloud = await Cloud.open('mock', { env, backoffMs: [1, 1], timeoutMs: 2000 });
  t.after(() => (cloud.close(), mock.close()));
  const [mirror, feed, books] = [
    new Mirror(cloud, { secondLookMs: 0, ...options }),
    new CloudFeed(),
    new Books(),
  ];
  const described = [];
  const caller = { call: async (op, args) => (described.push(...args.allocations), books.call(op, args)) };

  async function sync() {
    mock.nowMs += 60_000;
    mock.log.length = described.length = 0;
    const up_to_revision = books.revision;
    const reading = await mirror.read();
    const drift = await feed.send(caller, reading, { up_to_revision });
    mirror.delivered();
    return {
      ...drift,
      findings: reading.findings.map(({ kind, instance, host }) => `${kind} ${instance} ${host}`),
    };
  }

  /** Syncs, and holds billet's use of every provider equal to Placement's. */
  async function inStep(findings = []) {
    const drift = await sync();
    assert.deepEqual([drift.errors, drift.findings], [[], findings]);
    const items = ['hosts', 'providers'].flatMap((kind) => books.call('list', { kind }).items);
    for (const { name, allocations, inventories } of mock.providers.values()) {
      const { resources } = items.find((item) => item.name === name).use;
      for (const resource in inventories) {
        const used = Object.values(allocations).reduce(
          (sum, each) => sum + (each.resources[resource] ?? 0),
          0,
        );
        assert.equal(resources[resource].used, used, `${resource} of ${name}`);
      }
    }
    return drift;
  }
  return { mock, books, sync, inStep, described };
}

const groupOf = (id, members = []) => ({ id, name: 'web', policy: 'anti-affinity', rules: {}, members });

test('mirror: reads every page, only reads, and then asks for little', async (t) => {
  const { mock, books, inStep, described } = await mirrorOf(t, { hosts: 20 });
  for (let number = 1; number <= 7; number++) mock.boot(`vm${number}`, `cn${number}`);
  mock.groups = [1, 2, 3, 4, 5].map((number) => groupOf(`g${number}`, [`vm${number}`]));
  mock.aggregates = [
    { uuid: 'a', name: 'az1', availability_zone: 'az1', hosts: ['cn1', 'retired'], metadata: {} },
  ];
  Object.assign(mock.hosts.get('cn2'), { status: 'disabled', disabled_reason: 'fan', state: 'down' });
  assert.equal((await inStep()).added.length, 7);
  assert.deepEqual(
    mock.log.filter((line) => !line.startsWith('GET ')),
    ['POST /v3/auth/tokens'],
  );
  assert.ok(mock.mostInFlight <= MOST_IN_FLIGHT);
  const { group, availability_zone, image, project } = books.allocation('vm1');
  assert.deepEqual(
    [group, availability_zone, project, image.properties],
    ['g1', 'az1', 'alpha', { os_distro: 'cirros' }],
  );
  assert.equal(books.allocation('vm5').group, 'g5');
  const { flags, disabled_reason, service, supported_instances } = books.host('cn2.test');
  assert.deepEqual(
    [flags, disabled_reason, service, supported_instances[0]],
    [['disabled', 'down'], 'fan', 'cn2', ['x86_64', 'kvm', 'hvm']],
  );

  books.patchHost('cn1.test', { labels: { rack: 'r1' }, supported_instances: [['aarch64', 'qemu', 'hvm']] });
  const { revision } = books;
  await inStep();
  assert.deepEqual([books.revision, described], [revision, []]);
  assert.deepEqual(
    mock.log.filter((line) => /providers\/|images|servers\/detail\?all_tenants=1$/.test(line)),
    [],
  );
});

test('mirror: follows a server through its life', async (t) => {
  const { mock, books, inStep } = await mirrorOf(t);
  const where = () => {
    const { host, flavor, move } = books.allocation('vm') ?? {};
    return (
      host &&
      [host, flavor.name, move?.kind, move?.placement.host, move?.flavor.name].filter(Boolean).join(' ')
    );
  };
  const life = [
    [() => mock.boot('vm', null, SMALL, { status: 'BUILD', task: 'scheduling' }), undefined],
    [() => mock.allocate('vm', 'cn1', resourcesOf(SMALL)), 'cn1.test small'],
    [() => mock.change('vm', { status: 'ACTIVE', task: null, host: 'cn1' }), 'cn1.test small'],
    [() => mock.startMove('vm', 'cn2'), 'cn1.test small migrate cn2.test small'],
    [() => mock.endMove('vm', 'cn1'), 'cn1.test small'],
    [() => mock.startMove('vm', 'cn3', LARGE), 'cn1.test small resize cn3.test large'],
    [() => mock.endMove('vm', 'cn3'), 'cn3.test large'],
    [() => mock.startMove('vm', 'cn3', SMALL), 'cn3.test large resize cn3.test small'],
    [() => mock.endMove('vm', 'cn3'), 'cn3.test small'],
    [() => mock.change('vm', { status: 'ERROR' }), 'cn3.test small'],
    [
      () => (
        mock.change('vm', { status: 'REBUILD', task: 'rebuilding' }),
        mock.allocate('vm', 'cn1', resourcesOf(SMALL))
      ),
      'cn3.test small evacuate cn1.test small',
    ],
    [
      () => (
        mock.change('vm', { status: 'SHELVED_OFFLOADED', task: null, host: null }),
        mock.deallocate('vm')
      ),
      undefined,
    ],
    [() => mock.boot('vm', 'cn2'), 'cn2.test small'],
    [() => mock.delete('vm'), undefined],
  ];
  for (const [step, expected] of life) {
    step();
    await inStep();
    assert.equal(where(), expected, `${step}`);
  }
});

test('mirror: takes pins, volumes, soft deletions, child providers and pools', async (t) => {
  const { mock, books, inStep } = await mirrorOf(t);
  mock.addHost('numa', { PCPU: 8, MEMORY_MB: 65536, DISK_GB: 100 });
  mock.addProvider('gpu', { VGPU: 2 }, { parent: 'cn1' });
  mock.addProvider('ceph', { DISK_GB: 999 }, { traits: ['MISC_SHARES_VIA_AGGREGATE'], aggregates: ['pool'] });
  mock.providers.get('cn1').aggregates = ['pool'];
  mock.boot('pinned', 'numa', PINNED, {
    nodes: [{ host_node: 1, vcpu_set: [1, 0], memory_mb: 2048, cpu_pinning: { 0: 4, 1: 5 } }],
  });
  mock.boot('soft', 'cn2', SMALL, { status: 'SOFT_DELETED', image: 'deleted-image' });
  mock.boot('wide', 'cn1', SMALL, { image: '' });
  mock.allocate('wide', 'cn1', { VCPU: 1, MEMORY_MB: 2048 });
  mock.allocate('wide', 'gpu', { VGPU: 1 });
  mock.allocate('wide', 'ceph', { DISK_GB: 5 });
  await inStep();
  assert.deepEqual(books.allocation('pinned').numa[0].pinning, [
    [0, 4],
    [1, 5],
  ]);
  assert.equal(books.allocation('wide').boot_from_volume, true);
  assert.deepEqual(books.host('cn1.test').aggregates, ['pool']);
  await inStep();
  assert.deepEqual(
    mock.log.filter((line) => /topology|images/.test(line)),
    [],
  );
  mock.delete('wide');
  assert.deepEqual((await inStep()).removed, ['wide']);
});

test('mirror: takes the zone and hints from a Nova that tells them', async (t) => {
  const { mock, books, inStep } = await mirrorOf(t);
  mock.boot('vm', 'cn1', SMALL, {
    more: { pinned_availability_zone: null, scheduler_hints: { different_host: ['x'], group: ['g'] } },
  });
  await inStep();
  const { availability_zone, hints } = books.allocation('vm');
  assert.deepEqual([availability_zone, hints], [undefined, { different_host: ['x'] }]);
});

test('mirror: a server that is freed from its zone is freed in billet', async (t) => {
  const { mock, books, inStep } = await mirrorOf(t);
  for (const zone of ['nova', null]) {
    mock.boot('vm', 'cn1', SMALL, { more: { pinned_availability_zone: zone } });
    await inStep();
    assert.equal(books.allocation('vm').availability_zone, zone ?? undefined);
  }
});

test('mirror: reports orphans until they are gone, and keeps their room taken', async (t) => {
  const { mock, books, inStep } = await mirrorOf(t);
  mock.boot('evacuated', 'cn1');
  mock.allocate('evacuated', 'cn2', resourcesOf(SMALL));
  mock.allocate('nobody', 'cn3', { VCPU: 3 });
  await inStep(['orphan_allocation evacuated cn2.test', 'orphan_allocation nobody cn3.test']);
  assert.deepEqual(books.call('plan', { hosts: ['cn3.test'] }).moves, []);
  mock.deallocate('nobody');
  await inStep(['orphan_allocation evacuated cn2.test']);
});

test('mirror: many orphans that go at once are no mass removal', async (t) => {
  const { mock, sync, inStep } = await mirrorOf(t);
  const orphans = Array.from({ length: 8 }, (_, number) => `orphan${number}`);
  for (const id of orphans) mock.allocate(id, 'cn1', { VCPU: 1 });
  assert.equal((await sync()).added.length, 8);
  for (const id of orphans) mock.deallocate(id);
  assert.equal((await inStep()).removed.length, 8);
});

test('mirror: a full reading finds an allocation that was deleted by hand', async (t) => {
  const { mock, books, sync, inStep } = await mirrorOf(t, { fullEveryMs: 0 });
  mock.boot('vm', 'cn1');
  await inStep();
  mock.deallocate('vm');
  assert.deepEqual((await sync()).findings, ['missing_allocation vm cn1.test']);
  assert.equal(books.used('cn1.test'), 1);
});

test('mirror: a change between two requests is no finding', async (t) => {
  const { mock, inStep } = await mirrorOf(t);
  for (const id of ['deleted', 'moved']) mock.boot(id, 'cn1');
  mock.intercept = (line) => {
    if (!line.endsWith('/resource_providers') || mock.servers.has('new')) return;
    mock.boot('new', 'cn2');
    mock.delete('deleted');
    mock.startMove('moved', 'cn3');
  };
  assert.deepEqual((await inStep()).added.sort(), ['moved', 'new']);
});

test('mirror: a group that is deleted hides no other, and its members stay', async (t) => {
  const { mock, books, inStep } = await mirrorOf(t);
  mock.boot('vm', 'cn1');
  mock.groups = [groupOf('g1', ['vm']), groupOf('g2'), groupOf('g3'), groupOf('g4')];
  await inStep();
  mock.intercept = (line) =>
    void (line.endsWith('offset=1') && mock.groups.length === 4 && mock.groups.shift());
  assert.deepEqual((await inStep()).fleet.removed, { server_groups: ['g1'] });
  assert.equal(books.allocation('vm').group, undefined);
});

test("mirror: a hold waits for its server, and billet's own changes are put right", async (t) => {
  const { mock, books, inStep, sync } = await mirrorOf(t);
  for (const id of ['released', 'moved']) mock.boot(id, 'cn1');
  await inStep();
  for (const id of ['vm', 'failed'])
    books.boot(id, { flavor: 'small', hold_ms: 60_000, among: ['cn1.test'], owner: 'nova' });
  assert.deepEqual((await sync()).spared.sort(), ['failed', 'vm']);
  books.call('release', { instances: ['released'] });
  books.call('move', { instance: 'moved', kind: 'migrate' });
  mock.boot('vm', 'cn2');
  mock.boot('failed', null, SMALL, { status: 'ERROR' });
  await inStep();
  const { state, host, owner } = books.allocation('vm');
  assert.deepEqual([state, host, owner], ['active', 'cn2.test', 'nova']);
});

test('mirror: a guest whose flavor billet refuses is still counted', async (t) => {
  const { mock, books, sync } = await mirrorOf(t);
  mock.boot('odd', 'cn1', { ...SMALL, extra_specs: { 'hw:numa_nodes': 'many' } });
  for (const added of [['odd'], []]) {
    const drift = await sync();
    assert.match(drift.errors[0].error.message, /; it is counted without its extra specs/);
    assert.deepEqual([drift.added, books.used('cn1.test')], [added, 1]);
  }
});

test('mirror: the deletion of most servers is followed, but an empty list is not believed', async (t) => {
  const { mock, sync, inStep } = await mirrorOf(t);
  const ids = Array.from({ length: 10 }, (_, at) => `vm${at}`);
  for (const id of ids) mock.boot(id, 'cn1');
  await inStep();
  for (const id of ids) mock.delete(id);
  assert.equal((await inStep()).removed.length, 10);

  const wary = await mirrorOf(t, { fullEveryMs: 0 });
  for (const id of ids) wary.mock.boot(id, 'cn1');
  await wary.inStep();
  wary.mock.servers.clear();
  await assert.rejects(wary.sync(), { reason: 'mass_removal' });
  assert.deepEqual((await sync()).removed, []);
});

test('mirror: a full reading follows the deletion of most servers too', async (t) => {
  const { mock, inStep } = await mirrorOf(t, { fullEveryMs: 0 });
  const ids = Array.from({ length: 10 }, (_, at) => `vm${at}`);
  for (const id of ids) mock.boot(id, 'cn1');
  await inStep();
  for (const id of ids) mock.delete(id);
  assert.equal((await inStep()).removed.length, 10);
});

test('mirror: a full reading that fails is made again, without listing every server', async (t) => {
  const { mock, sync, inStep } = await mirrorOf(t);
  mock.boot('vm', 'cn1');
  await inStep();
  mock.deallocate('vm');
  const now = performance.now.bind(performance);
  t.mock.method(performance, 'now', () => now() + 3_600_000);
  mock.intercept = (line) => (line.endsWith('/resource_providers') ? [500, {}] : undefined);
  await assert.rejects(sync(), /answered 500/);
  mock.intercept = () => undefined;
  assert.deepEqual((await sync()).findings, ['missing_allocation vm cn1.test']);
  assert.ok(!mock.log.some((line) => line.endsWith('all_tenants=1')));
});

test('mirror: a move that was made only in the books is undone by the next reading', async (t) => {
  const { mock, books, inStep, described } = await mirrorOf(t);
  mock.boot('vm', 'cn1');
  await inStep();
  books.call('move', { instance: 'vm', kind: 'migrate' });
  books.call('confirm', { instances: ['vm'] });
  assert.deepEqual((await inStep()).moved, ['vm']);
  await inStep();
  assert.deepEqual(described, []);
});

test("mirror: takes hidden images, and a project's odd image or group stops nothing", async (t) => {
  const { mock, books, inStep } = await mirrorOf(t);
  const odd = { '': 'x', ['__proto__']: 'x', description: 'x'.repeat(60_000) };
  mock.images.push({ id: 'old', os_hidden: true, hw_architecture: 'x86_64', ...odd });
  mock.groups = [{ ...groupOf('g', ['vm']), rules: { max_server_per_host: '9'.repeat(20) } }];
  mock.boot('vm', 'cn1', SMALL, { image: 'old' });
  await inStep();
  const { image, group } = books.allocation('vm');
  assert.deepEqual([image.properties, group], [{ hw_architecture: 'x86_64' }, 'g']);
});

const failures = [
  {
    name: 'a page that fails',
    at: /servers.*marker/,
    reply: [500, { computeFault: { message: 'no\ndatabase' } }],
    says: /answered 500: no database$/,
  },
  { name: 'a dropped connection', at: /cn2\/allocations/, reply: [0], says: /allocations: socket hang up/ },
  { name: "a proxy's page", at: /servers.*marker/, reply: [200, '<html>'], says: /the reply has no servers/ },
  { name: 'a refusal', at: /os-server-groups/, reply: [403, {}], says: /403; billet needs the admin role/ },
  {
    name: 'a cell that is down',
    at: /os-services/,
    reply: [200, { services: [{ host: 'cn1', status: 'UNKNOWN' }] }],
    says: /the cell of cn1/,
  },
  {
    name: 'pages that go round',
    at: /flavors/,
    reply: [200, { flavors: [], flavors_links: [{ rel: 'next', href: '?marker=1' }] }],
    says: /the pages of flavors do not advance/,
  },
];
for (const { name, at, reply, says } of failures) {
  test(`mirror: ${name} changes nothing, and the next reading misses nothing`, async (t) => {
    const { mock, books, sync, inStep } = await mirrorOf(t);
    for (const id of ['a', 'b', 'c']) mock.boot(id, 'cn1');
    await inStep();
    mock.delete('a');
    for (const id of ['d', 'e']) mock.boot(id, 'cn2');
    mock.nowMs -= 60_000;
    const before = books.state();
    mock.intercept = (line) => (at.test(line) ? reply : undefined);
    await assert.rejects(sync(), says);
    assert.deepEqual(books.state(), before);
    mock.intercept = () => undefined;
    const { added, removed } = await inStep();
    assert.deepEqual([added, removed], [['d', 'e'], ['a']]);
  });
}

test('mirror: tries again after a passing failure, and renews its token once', async (t) => {
  const { mock, inStep } = await mirrorOf(t, { hosts: 12 });
  const signIns = () => mock.log.filter((line) => line.startsWith('POST')).length;
  const passing = [
    [503, {}],
    [429, {}],
  ];
  mock.intercept = (line) => {
    if (line.endsWith('/resource_providers')) return passing.shift();
    if (line.endsWith('/cn1/inventories') && signIns() === 1) mock.revokeTokens();
  };
  await inStep();
  assert.deepEqual([passing, signIns()], [[], 2]);
});
