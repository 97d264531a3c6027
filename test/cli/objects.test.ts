// host, aggregate, flavor, list, patch, remove and heartbeat.
import assert from 'node:assert/strict';
import { describe, test } from 'node:test';
import { assertFails, daemonWith, host, jsonFile, words } from './support.js';

const pinned = (name) => ({
  name,
  inventory: { PCPU: { total: 8 }, MEMORY_MB: { total: 8192 }, DISK_GB: { total: 100 } },
  numa: [
    {
      id: 0,
      memory_mb: 4096,
      shared_cpus: '0',
      dedicated_cpus: '1-4',
      pages: [{ size_kb: 2048, total: 520, reserved: 8 }],
    },
    { id: 8, memory_mb: 4096, shared_cpus: '5', dedicated_cpus: '6-9' },
  ],
  devices: [{ address: '0000:3b:00.0', vendor_id: '10de', numa_node: 0 }],
});
const { billet, client, claims } = await daemonWith({
  hosts: [
    pinned('server-68'),
    pinned('server-69'),
    host('plain', 8, 8192, { labels: { rack: 'r1' } }),
    host('spare', 1, 1),
  ],
  aggregates: [{ name: 'room-1', availability_zone: 'east', hosts: ['plain'] }],
  flavors: [{ name: 'm1.tiny', vcpus: 1, ram: 512 }],
  images: [{ name: 'debian', properties: { os: 'linux' } }],
  server_groups: [{ name: 'web', scope: 'rack' }],
  datasets: [{ name: 'logs', namespace: 'ml', cached_on: ['plain'] }, { name: 'text' }],
});

async function ok(line, ...more) {
  const { code, stdout, stderr } = await billet(...words(line), ...more);
  assert.deepEqual([code, stderr], [0, '']);
  return stdout;
}
const stored = async (kind, name) => (await client.list({ kind, names: [name] })).items[0];

describe("as with Nova's client", () => {
  test('an aggregate and a flavor steer a pinned guest', async () => {
    await ok('aggregate create pinned-cpu');
    await ok('aggregate set-metadata pinned-cpu pinned=true ssd=true');
    assert.match(
      await ok('aggregate add-host pinned-cpu server-69'),
      /^Hosts +server-69\nMetadata +pinned=true\n +ssd=true$/m,
    );
    await ok('flavor create m1.pinned --vcpus 4 --ram 2048 --disk 20');
    await ok('flavor key m1.pinned set hw:cpu_policy=dedicated aggregate_instance_extra_specs:pinned=true');
    await ok('schedule vm --flavor m1.pinned');
    const [{ host, resources }] = await claims('vm');
    assert.deepEqual([host, resources], ['server-69', { PCPU: 4, MEMORY_MB: 2048, DISK_GB: 20 }]);
  });

  test('a key alone removes metadata, and a host can leave', async () => {
    await ok('aggregate create edge west');
    await ok('aggregate add-host edge spare');
    await ok('aggregate set-metadata edge a.b=1 constructor=2 empty=');
    await ok('aggregate set-metadata edge a.b c=x=y');
    await ok('aggregate remove-host edge spare');
    const { metadata, hosts, availability_zone } = await stored('aggregates', 'edge');
    assert.deepEqual(
      [metadata, hosts, availability_zone],
      [{ constructor: '2', empty: '', c: 'x=y' }, [], 'west'],
    );
  });

  test('every size reaches a flavor, and unset removes specs', async () => {
    await ok(
      'flavor create full --vcpus 1 --ram 2 --disk 3 --ephemeral 4 --swap 5 --spec a.0=1 --spec b=2 --spec c=3',
    );
    assert.match(await ok('flavor key full unset a.0 c=3'), /^Swap +5 MiB\nExtra specs +b=2\n$/m);
    const { generation, flags, ...flavor } = await stored('flavors', 'full');
    assert.deepEqual(flavor, {
      name: 'full',
      vcpus: 1,
      ram: 2,
      disk: 3,
      ephemeral: 4,
      swap: 5,
      extra_specs: { b: '2' },
    });
  });

  test('create leaves an existing object alone', async () => {
    assertFails(await billet('aggregate', 'create', 'room-1'), 2, /"room-1" exists already/);
    assert.deepEqual((await stored('aggregates', 'room-1')).hosts, ['plain']);
  });

  test('a spec that spoils a flavor gets a warning with the cause', async () => {
    const { code, stderr } = await billet(
      ...words('flavor create spoilt --vcpus 1 --ram 2 --spec hw:mem_page_size=2M'),
    );
    assert.equal(code, 0);
    assert.match(stderr, /^warning: "spoilt" cannot be used as it is: .*"2M"/);
  });
});

describe('billet host', () => {
  test('show has the nodes, the pins on this host only, and isolcpus', async () => {
    const flavor = {
      vcpus: 2,
      ram: 1024,
      extra_specs: { 'hw:cpu_policy': 'dedicated', 'hw:mem_page_size': '2MB' },
    };
    const seat = {
      numa: [
        {
          host_node: 0,
          pinning: [
            [0, 3],
            [1, 4],
          ],
        },
      ],
      devices: [{ address: '0000:3b:00.0' }],
    };
    await client.adopt({ allocations: [{ instance: 'db', host: 'server-68', flavor, ...seat }] });
    await client.move({ instance: 'vm', kind: 'migrate', force_hosts: ['server-68'] });
    const shown = await ok('host show server-68');
    assert.match(shown, /^ +0 +4 GiB +1 GiB +0 +1-4 +3-4 +1-2 +512\/512 of 2 MiB$/m);
    assert.match(shown, /^0000:3b:00\.0 +10de +0 +db$/m);
    assert.match(shown, /^vm +server-69 +moving +server-68 \(migrate\)/m);
    assert.deepEqual(
      shown
        .match(/server-6\d +\d .*→.*/g)
        .map((row) => row.replace(/ +/g, ' '))
        .sort(),
      ['server-68 0 1 GiB 2 MiB 0→3 1→4', 'server-68 8 2 GiB 0→6 1→7 2→8 3→9'],
    );
    assert.match(shown, /\nisolcpus=1-4,6-9\n$/);
    const { isolcpus, allocations } = JSON.parse(await ok('host show server-68 --json'));
    assert.deepEqual([isolcpus, allocations.length], ['1-4,6-9', 2]);
    assert.doesNotMatch(await ok('host show plain'), /isolcpus/);
  });

  test('disable, enable and label', async () => {
    assert.match(
      await ok('host disable spare --reason', 'new disks'),
      /^State +disabled\nReason +new disks$/m,
    );
    assert.match(await ok('host list'), /^spare .* disabled$/m);
    await ok('host enable spare');
    await ok('host label spare example.org/row=2 gone=1');
    await ok('host label spare gone');
    const { flags, labels } = await stored('hosts', 'spare');
    assert.deepEqual([flags, labels], [[], { 'example.org/row': '2' }]);
  });

  test('heartbeat takes names and a file, and each host fails alone', async () => {
    const file = jsonFile('reports.json', { hosts: [{ name: 'plain', metrics: { load: 3 } }] });
    const { code, stdout, stderr } = await billet('heartbeat', 'spar', '--file', file);
    assert.deepEqual(
      [code, stdout, (await stored('hosts', 'plain')).metrics],
      [1, 'Reported 1 of 2 hosts.\n', { load: 3 }],
    );
    assert.match(stderr, /^error: spar: .*did you mean "spare"\?\n$/);
  });
});

describe('billet list, patch and remove', () => {
  const tables = {
    'hosts --selector rack=r1': /^HOST +ZONE +GUESTS +VCPU.*\nplain +east +0 +0\/8 +0\/8,192 +0\/100\n$/,
    'zone east': /^ZONE +HOSTS.*\neast +1 +0 +0\/8 /,
    'Aggregates room-1': /\nroom-1 +east +1 /,
    'flavors m1.tiny': /\nm1\.tiny +1 +512 MiB\n$/,
    images: /\ndebian +os=linux\n$/,
    'server-groups': /\nweb +anti-affinity +rack +0\n$/,
    'datasets ml/logs text': /\ndefault\/text\nml\/logs +plain\n$/,
    'hosts --selector rack=none': /^No hosts\.\n$/,
  };
  for (const [args, says] of Object.entries(tables)) {
    test(`list ${args}`, async () => assert.match(await ok(`list ${args}`), says));
  }

  test('list follows every page', async () => {
    const images = Array.from({ length: 2500 }, (_, at) => ({
      name: `many-${at}`,
      properties: { many: 'yes' },
    }));
    await client.apply({ fleet: { images } });
    const { items } = JSON.parse(await ok('list images --selector many=yes --json'));
    assert.equal(new Set(items.map(({ name }) => name)).size, 2500);
  });

  test('patch gives each value the type of its field', async () => {
    const changes =
      'forced_down=true cell=007 labels.example.org/n=1.10 inventory.VCPU.allocation_ratio=1.5 metrics.cpu.percent=12';
    await ok(
      `patch host spare ${changes} --add-trait CUSTOM_A --unset labels.example.org/row`,
      'taints=[{key: k, value: 01, effect: NoSchedule}]',
    );
    const { forced_down, cell, labels, inventory, metrics, traits, taints } = await stored('hosts', 'spare');
    assert.deepEqual(
      [
        forced_down,
        cell,
        labels,
        inventory.VCPU.allocation_ratio,
        inventory.VCPU.total,
        metrics,
        traits,
        taints[0].value,
      ],
      [true, '007', { 'example.org/n': '1.10' }, 1.5, 1, { 'cpu.percent': 12 }, ['CUSTOM_A'], '01'],
    );
  });

  test('patch changes members, and honours a generation', async () => {
    await ok('patch dataset ml/logs --add-host spare --remove-host plain');
    assertFails(await billet(...words('patch dataset ml/logs uid=1 --if-generation 1')), 2, /generation/);
    assert.deepEqual((await stored('datasets', 'ml/logs')).cached_on, ['spare']);
  });

  test('remove warns of a name that it did not find', async () => {
    await client.apply({ fleet: { flavors: [{ name: 'doomed', vcpus: 1, ram: 1 }] } });
    assert.deepEqual(await billet('flavor', 'remove', 'doomed', 'm1.tiy'), {
      code: 0,
      stdout: 'Removed 1 flavor.\n',
      stderr: 'warning: there is no flavor "m1.tiy"; did you mean "m1.tiny"?\n',
    });
    assertFails(await billet('host', 'remove', 'server-68'), 2, /still has guests/);
  });
});

const mistakes = {
  'host show sever-68': /there is no host "sever-68"; did you mean "server-68"\?/,
  'host disable Plain': /did you mean "plain"\?/,
  'host show nothing-like-it': /"nothing-like-it"\n/,
  'aggregate add-host room1 plain': /there is no aggregate "room1"; did you mean "room-1"\?/,
  'aggregate add-host room-1 plian': /did you mean "plain"\?/,
  'aggregate remove-host room-1 plian': /"plian" is not in "room-1"; did you mean "plain"\?/,
  'aggregate set-metadata room-1 a=1 a': /given twice/,
  'aggregate set-metadata room-1 ssd true':
    /"room-1" has no key "ssd" to remove; to set one, write KEY=VALUE/,
  'host label plain rack r7': /"plain" has no key "r7" to remove/,
  'flavor key m1.tny set a=b': /did you mean "m1.tiny"\?/,
  'flavor key m1.tiny set a': /KEY=VALUE/,
  'flavor create f --vcpus 1': /--ram/,
  'schedule x --flavor m1.tny': /did you mean "m1.tiny"\?/,
  'explain --flavor m1.tiny --group wbe': /did you mean "web"\?/,
  'allocations --host plian': /did you mean "plain"\?/,
  'plan --zone eest': /there is no zone "eest"; did you mean "east"\?/,
  'list flavours': /did you mean "flavors"\?/,
  'remove zone east': /not a kind here; use one of hosts, /,
  'patch host plain': /say what to change/,
  'patch host plain enabld=false': /did you mean "enabled"\?/,
  'patch host plain name=other': /"name" cannot be set/,
  'patch host plain enabled=maybe': /must be true or false/,
  'patch host plain traits=': /use --unset/,
  'patch host plain labels.a=1 labels={}': /another change/,
  heartbeat: /name the hosts/,
};
for (const [line, says] of Object.entries(mistakes)) {
  test(`bad input: ${line}`, async () => assertFails(await billet(...words(line)), 1, says));
}

test('bad input: an unknown name in a list', async () => {
  const { code, stdout, stderr } = await billet('list', 'hosts', 'plain', 'spre');
  assert.deepEqual([code, stderr], [1, 'error: there is no host "spre"; did you mean "spare"?\n']);
  assert.match(stdout, /^plain /m);
});
