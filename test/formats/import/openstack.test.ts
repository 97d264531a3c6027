import assert from 'node:assert/strict';
import { test } from 'node:test';
import { assertRefused, assertWarns, fixture, imported } from './support.js';

const UUID = 'aaaaaaaa-0000-4000-8000-000000000001';
const hypervisor = (fields = {}) => ({
  id: 1,
  hypervisor_hostname: 'cn1.example.org',
  state: 'up',
  status: 'enabled',
  ...fields,
});
const totals = { vcpus: 8, memory_mb: 4096, local_gb: 100 };
const inventory = { VCPU: { total: 8 }, MEMORY_MB: { total: 4096 }, DISK_GB: { total: 100 } };
const HOST = { name: 'cn1.example.org', enabled: true, up: true };
const SPECS = { 'hw:cpu_policy': 'dedicated', 'hw:cpu_realtime_mask': '0, 1' };
const SPECS_AS_TEXT = "hw:cpu_policy='dedicated', hw:cpu_realtime_mask='0, 1'";
const FLAVOR = { name: 'f', vcpus: 2, ram: 512, disk: 1, ephemeral: 3, swap: 0, extra_specs: SPECS };
const listedFlavor = { ID: '7', Name: 'f', RAM: 512, Disk: 1, Ephemeral: 3, VCPUs: 2, Swap: '' };
const apiFlavor = {
  id: '7',
  name: 'f',
  ram: 512,
  disk: 1,
  'OS-FLV-EXT-DATA:ephemeral': 3,
  vcpus: 2,
  swap: '',
};
const AGGREGATE = { name: 'g', availability_zone: 'z', hosts: ['cn1'], metadata: { ssd: 'true' } };

const shapes = [
  [
    'hypervisors, with cpu_info inside a string',
    {
      hypervisors: [
        hypervisor({ ...totals, cpu_info: '{"topology": {"threads": 2}}', service: { host: 'cn1' } }),
      ],
    },
    {
      hosts: [
        {
          ...HOST,
          service: 'cn1',
          inventory,
          traits: ['HW_CPU_HYPERTHREADING'],
          cpu_info: { topology: { threads: 2 } },
        },
      ],
    },
  ],
  [
    'a hypervisor of 2.88 that is disabled and down',
    {
      hypervisor: hypervisor({
        id: UUID,
        state: 'down',
        status: 'disabled',
        service: { disabled_reason: 'fan' },
      }),
    },
    { hosts: [{ ...HOST, uuid: UUID, enabled: false, up: false, disabled_reason: 'fan' }] },
    /no file gives the CPUs/,
  ],
  [
    'hypervisor list',
    [{ ID: 1, 'Hypervisor Hostname': 'cn1', 'Host IP': '192.0.2.1', State: 'up', 'vCPUs Used': 1, vCPUs: 8 }],
    { hosts: [{ name: 'cn1', host_ip: '192.0.2.1', up: true, inventory: { VCPU: { total: 8 } } }] },
    /which hosts are disabled[^]*it looks empty/,
  ],
  [
    'flavors',
    { flavors: [{ ...apiFlavor, extra_specs: SPECS }], flavors_links: [{ rel: 'next' }] },
    { flavors: [FLAVOR] },
    /one page/,
  ],
  ['flavor list', [{ ...listedFlavor, Properties: SPECS }], { flavors: [FLAVOR] }],
  ["an old client's flavor list", [{ ...listedFlavor, Properties: SPECS_AS_TEXT }], { flavors: [FLAVOR] }],
  ['flavor show', { ...apiFlavor, properties: SPECS }, { flavors: [FLAVOR] }],
  [
    'flavors without specs',
    { flavors: [{ id: '1', name: 'f', vcpus: 1, ram: 1 }] },
    { flavors: [{ name: 'f', vcpus: 1, ram: 1, disk: 0, ephemeral: 0, swap: 0 }] },
    /without their extra specs/,
  ],
  [
    'an aggregate that repeats its zone',
    { aggregate: { id: 1, ...AGGREGATE, metadata: { availability_zone: 'z', ssd: 'true' } } },
    { aggregates: [AGGREGATE] },
    /cn1: only an aggregate names it/,
  ],
  [
    'aggregate list',
    [{ ID: 1, Name: 'g', 'Availability Zone': 'z', Properties: { ssd: 'true' }, Hosts: ['cn1'] }],
    { aggregates: [AGGREGATE] },
  ],
  [
    'server groups of both ages, with one name',
    {
      server_groups: [
        { id: '1', name: 'web', policies: ['affinity'], members: [] },
        { id: '2', name: 'web', policy: 'anti-affinity', rules: { max_server_per_host: 3 }, members: ['x'] },
      ],
    },
    {
      server_groups: [
        { name: 'web-1', policy: 'affinity' },
        { name: 'web-2', policy: 'anti-affinity', rules: { max_server_per_host: 3 } },
      ],
    },
    /several have this name[^]*not all its members/,
  ],
  [
    'server group list',
    [{ ID: '1', Name: 'db', Policies: 'soft-affinity', Members: '' }],
    { server_groups: [{ name: 'db', policy: 'soft-affinity' }] },
  ],
  ['an empty list', [], {}, /the list is empty/],
];
for (const [name, json, fleet, warning] of shapes) {
  test(`OpenStack: ${name}`, async () => {
    const result = await imported({ json });
    assert.deepEqual(result.fleet, fleet);
    if (warning) assertWarns(result, warning);
  });
}

test("Placement's word on a host wins, and reaches it by folder, file name or UUID", async () => {
  const VCPU = { total: 96, reserved: 2, allocation_ratio: 3 };
  const hypervisors = [
    hypervisor(totals),
    hypervisor({ id: UUID, hypervisor_hostname: 'cn2' }),
    hypervisor({ hypervisor_hostname: 'cn3' }),
  ];
  const { fleet } = await imported({
    list: { hypervisors },
    conf: '[DEFAULT]\ncpu_allocation_ratio = 16',
    'cn1/inventory': { resource_provider_generation: 1, inventories: { VCPU } },
    'cn1/traits': [{ name: 'HW_CPU_X86_AVX2' }],
    [`${UUID}.json`]: [{ resource_class: 'VCPU', ...VCPU, used: 5 }],
    'cn3.traits.json': { traits: ['CUSTOM_GOLD'] },
  });
  assert.deepEqual(
    fleet.hosts.map((host) => [host.inventory, host.traits.slice(0, 1)]),
    [
      [{ VCPU }, ['HW_CPU_X86_AVX2']],
      [{ VCPU }, ['COMPUTE_ACCELERATORS']],
      [undefined, ['CUSTOM_GOLD']],
    ],
  );
});

test('a layout that Placement contradicts is warned of', async () => {
  const files = { machine: fixture('numactl.txt'), stock: { inventories: { PCPU: { total: 6 } } } };
  assertWarns(await imported(files, { name: 'h' }), /VCPU and PCPU differ/);
});

const cloud = {
  hypervisors: { hypervisors: [hypervisor({ ...totals, service: { host: 'cn1' } })] },
  flavors: [{ ...listedFlavor, Properties: SPECS }],
  groups: [{ ID: 'g1', Name: 'web', Policy: 'affinity', Members: ['member'] }],
};
const ON_HOST = { 'OS-EXT-SRV-ATTR:host': 'cn1' };
const { name: original_name, ...sizes } = FLAVOR;
const servers = [
  [
    'a flavor by id, and no image',
    {
      servers: [
        {
          id: 'member',
          ...ON_HOST,
          flavor: { id: '7' },
          image: '',
          tenant_id: 'p',
          'OS-EXT-AZ:availability_zone': 'z',
        },
      ],
    },
    {
      instance: 'member',
      flavor: 'f',
      boot_from_volume: true,
      project: 'p',
      availability_zone: 'z',
      group: 'web',
    },
  ],
  [
    'its own flavor, hints, and no zone asked for',
    {
      server: {
        id: 's',
        ...ON_HOST,
        flavor: { original_name, ...sizes },
        image: { id: 'i', properties: { os_distro: 'debian' } },
        'OS-EXT-AZ:availability_zone': 'z',
        pinned_availability_zone: null,
        scheduler_hints: { different_host: 't', group: ['g1'], tier: ['gold'] },
      },
    },
    {
      flavor: FLAVOR,
      image: { name: 'i', properties: { os_distro: 'debian' } },
      group: 'web',
      hints: { different_host: ['t'], custom: { tier: 'gold' } },
    },
  ],
  [
    'server list',
    [{ ID: 's', 'Flavor Name': 'f', 'Flavor ID': '7', 'Image ID': 'N/A (booted from volume)', Host: 'cn1' }],
    { flavor: 'f', boot_from_volume: true },
  ],
  [
    'server show',
    { id: 's', ...ON_HOST, flavor: 'f (7)', image: 'Debian (12) (i)' },
    { flavor: 'f', image: { name: 'i' } },
  ],
  [
    'a flavor as text',
    {
      id: 's',
      ...ON_HOST,
      flavor: "disk='1', extra_specs.hw:cpu_policy='dedicated', original_name='x', ram='512', vcpus='2'",
    },
    { flavor: { ...FLAVOR, name: 'x', ephemeral: 0, extra_specs: { 'hw:cpu_policy': 'dedicated' } } },
  ],
];
for (const [name, json, guest] of servers) {
  test(`a server with ${name} becomes a guest`, async () => {
    const result = await imported({ ...cloud, json });
    assert.deepEqual(result.guests, [{ instance: 's', host: HOST.name, ...guest }]);
    assertWarns(result, /it is pinned, but no file gives its pins/);
  });
}

test('servers that cannot be adopted are left out, each kind with a warning', async () => {
  const lost = ['a', 'b', 'c', 'd', 'e'].map((id) => ({ id, status: 'UNKNOWN' }));
  const others = [
    { id: 'shelved', status: 'SHELVED_OFFLOADED' },
    { id: 'odd', ...ON_HOST, flavor: { id: '99' } },
  ];
  const result = await imported({ ...cloud, json: { servers: [...lost, ...others] } });
  assert.deepEqual(result.guests, []);
  assertWarns(
    result,
    /guest c and 2 more: no file names its host/,
    /SHELVED_OFFLOADED/,
    /flavor "99" is in no file/,
  );
});

const refusals = [
  ['a list without details', { flavors: [{ id: '1', name: 'f' }] }, /json:3: vcpus is missing; .* --long/],
  [
    'a size that is no number',
    [{ ...listedFlavor, RAM: '2 GB' }],
    /ram must be a number from 0 up, not "2 GB"/,
  ],
  ['specs that are cut short', [{ ...listedFlavor, Properties: "a='1', b='" }], /must be a map/],
  ['an unknown policy', [{ ID: '1', Name: 'g', Policy: 'near' }], /policy must be "affinity"/],
  ["billet's own fleet", { hosts: [], flavors: [FLAVOR] }, /looks like a fleet already/],
];
for (const [name, json, message] of refusals)
  test(`refuses ${name}`, () => assertRefused({ json }, {}, message));
