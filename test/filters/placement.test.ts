import assert from 'node:assert/strict';
import { test } from 'node:test';
import { engineOf, explain, flavorOf, hostOf, place, refusalOf } from '../support/fixtures.js';
import { image, specs, testInvalid, testVerdicts } from './cases.js';

const cpus = (VCPU) => ({ host: { inventory: { VCPU } } });
const four = { flavor: flavorOf(4) };

testVerdicts('resources:VCPU', four, [
  ['an exact fit passes', { ...cpus(8), guests: [four] }, 'passes'],
  ['one short fails', { ...cpus(7), guests: [four] }, 'has 3 VCPU free, needs 4'],
  ['the reserve is not offered', cpus({ total: 5, reserved: 2 }), 'has 3 VCPU free, needs 4'],
  ['the ratio overcommits', { ...cpus({ total: 4, allocation_ratio: 2 }), guests: [four] }, 'passes'],
  [
    'the reserve comes off before the ratio',
    cpus({ total: 4, reserved: 3, allocation_ratio: 3.5 }),
    'has 3 VCPU free, needs 4',
  ],
  [
    'no ratio admits a guest larger than the host',
    cpus({ total: 2, allocation_ratio: 16 }),
    'gives one guest at most 2 VCPU, not 4',
  ],
  ['max_unit binds', cpus({ total: 8, max_unit: 3 }), 'gives one guest at most 3 VCPU, not 4'],
  ['min_unit binds', cpus({ total: 8, min_unit: 5 }), 'gives one guest at least 5 VCPU, not 4'],
  ['step_size binds', cpus({ total: 9, step_size: 3 }), 'gives VCPU in steps of 3, and 4 is not one'],
  ['a multiple of step_size passes', cpus({ total: 8, step_size: 2 }), 'passes'],
]);

testVerdicts('resources:CUSTOM_GPU', specs({ 'resources:CUSTOM_GPU': 2 }), [
  ['a host that has the class passes', { host: { inventory: { CUSTOM_GPU: 2 } } }, 'passes'],
  ['a class that no host has is only lacking', {}, 'has no CUSTOM_GPU'],
]);

const sized = { vcpus: 2, ram: 512, disk: 10, ephemeral: 5, swap: 1025 };
const claims = [
  ['disk is root, ephemeral and swap rounded up', {}, {}, { VCPU: 2, MEMORY_MB: 512, DISK_GB: 17 }],
  [
    'a volume stands for the root disk',
    {},
    { boot_from_volume: true },
    { VCPU: 2, MEMORY_MB: 512, DISK_GB: 7 },
  ],
  ['resources:X replaces an amount', { 'resources:VCPU': 5 }, {}, { VCPU: 5, MEMORY_MB: 512, DISK_GB: 17 }],
  [
    '0 removes a class',
    { 'resources:VCPU': 0, 'resources:MEMORY_MB': 0, 'resources:DISK_GB': 0, 'resources:CUSTOM_GPU': 1 },
    {},
    { CUSTOM_GPU: 1 },
  ],
  [
    'numbered groups add up',
    { 'resources1:CUSTOM_GPU': 1, 'resources_b:CUSTOM_GPU': 2 },
    {},
    { VCPU: 2, MEMORY_MB: 512, DISK_GB: 17, CUSTOM_GPU: 3 },
  ],
  [
    'an image claims nothing',
    {},
    image({ 'resources:CUSTOM_GPU': 1 }),
    { VCPU: 2, MEMORY_MB: 512, DISK_GB: 17 },
  ],
];
for (const [name, extra_specs, request, expected] of claims) {
  test(`claim: ${name}`, () => {
    const engine = engineOf({
      hosts: [hostOf('h1', { inventory: { CUSTOM_GPU: 4 } })],
    });
    assert.deepEqual(place(engine, { flavor: { ...sized, extra_specs }, ...request }).resources, expected);
  });
}

testVerdicts('enabled', {}, [
  ['a disabled host fails', { host: { enabled: false } }, 'is disabled'],
  ['its reason is given', { host: { enabled: false, disabled_reason: 'new fans' } }, 'is disabled: new fans'],
  ['the trait disables too', { host: { traits: ['COMPUTE_STATUS_DISABLED'] } }, 'is disabled'],
  ['it needs no filter', { host: { enabled: false }, policy: { enabled_filters: [] } }, 'is disabled'],
  ['it binds a forced host', { host: { enabled: false }, force_hosts: ['h1'] }, 'is disabled'],
]);

const inEast = { within: [{ availability_zone: 'east' }] };
testVerdicts('AvailabilityZoneFilter', {}, [
  ['the same zone passes', { ...inEast, availability_zone: 'east' }, 'passes'],
  ['no zone asked means any', inEast, 'passes'],
  ['another zone fails', { ...inEast, availability_zone: 'west' }, 'is in zone "east", not "west"'],
  ['hosts in no zone are in nova', { availability_zone: 'nova' }, 'passes'],
  ['a host in a zone is not', { ...inEast, availability_zone: 'nova' }, 'is in zone "east", not "nova"'],
  [
    'that zone can be renamed',
    { policy: { default_availability_zone: 'main' }, availability_zone: 'nova' },
    'is in zone "main", not "nova"',
  ],
  [
    'default_schedule_zone stands in',
    { policy: { default_schedule_zone: 'west' } },
    'is in zone "nova", not "west"',
  ],
  [
    'it binds a forced host, with the filter off',
    { policy: { enabled_filters: [] }, force_hosts: ['h1'], availability_zone: 'west' },
    'is in zone "nova", not "west"',
  ],
]);

testVerdicts('cell', { host: { cell: 'c1' } }, [
  ['the cell asked for passes', { destination: { cell: 'c1' } }, 'passes'],
  ['another fails', { destination: { cell: 'c2' } }, 'is not in cell "c2"'],
  ['unless the guest may leave it', { destination: { cell: 'c2', allow_cross_cell_move: true } }, 'passes'],
]);

const AVX = 'HW_CPU_X86_AVX2';
testVerdicts('traits', { host: { traits: [AVX] } }, [
  ['a required trait that is there passes', specs({ [`trait:${AVX}`]: 'required' }), 'passes'],
  ['one that is missing fails', specs({ 'trait:CUSTOM_GOLD': 'required' }), 'lacks the trait CUSTOM_GOLD'],
  ['a forbidden trait fails', specs({ [`trait:${AVX}`]: 'forbidden' }), `has the trait ${AVX}`],
  ['forbidding one that nobody has passes', specs({ 'trait:CUSTOM_GOLD': 'forbidden' }), 'passes'],
  ['an image may require one', image({ 'trait:CUSTOM_GOLD': 'required' }), 'lacks the trait CUSTOM_GOLD'],
]);

testInvalid('placement specs', [
  [
    'a class in lower case',
    specs({ 'resources:gpu': 1 }),
    'flavor.extra_specs.resources:gpu',
    /capital letters/,
  ],
  [
    'a negative amount',
    specs({ 'resources:VGPU': -1 }),
    'flavor.extra_specs.resources:VGPU',
    /whole number from 0/,
  ],
  [
    'a trait that is only preferred',
    specs({ 'trait:A': 'preferred' }),
    'flavor.extra_specs.trait:A',
    /one of required, forbidden/,
  ],
  [
    'an image that forbids a trait',
    image({ 'trait:A': 'forbidden' }),
    'image.properties.trait:A',
    /one of required$/,
  ],
  [
    'a trait both required and forbidden',
    { ...specs({ 'trait:A': 'forbidden' }), ...image({ 'trait:A': 'required' }) },
    'image.properties.trait:A',
    /does not go with/,
  ],
  [
    'asking for nothing',
    specs({ 'resources:VCPU': 0, 'resources:MEMORY_MB': 0 }),
    'flavor.extra_specs',
    /no resource at all/,
  ],
]);

const NOT_ITS = 'is in no aggregate of this project';
const forP1 = {
  hosts: [hostOf('h1'), hostOf('h2')],
  aggregates: [{ name: 'a', hosts: ['h2'], metadata: { filter_tenant_id: 'p1' } }],
};
testVerdicts('tenant_aggregates', { policy: { limit_tenants_to_placement_aggregate: true }, project: 'p1' }, [
  ["a project's own aggregate passes", { within: [{ filter_tenant_id: 'p1' }] }, 'passes'],
  [
    'the key may have a suffix',
    { within: [{ filter_tenant_id2: 'p1' }], policy: { placement_aggregate_required_for_tenants: true } },
    'passes',
  ],
  ['a project with an aggregate is kept in it', { fleet: forP1 }, NOT_ITS],
  ['other projects are not kept out', { within: [{ filter_tenant_id: 'p2' }] }, 'passes'],
  [
    'every project may be made to have one',
    { policy: { placement_aggregate_required_for_tenants: true } },
    NOT_ITS,
  ],
  [
    'it is off by default',
    { fleet: forP1, policy: { limit_tenants_to_placement_aggregate: false } },
    'passes',
  ],
]);

testVerdicts(
  'isolated_aggregates',
  {
    policy: { enable_isolated_aggregate_filtering: true },
    host: { traits: ['CUSTOM_A', 'CUSTOM_B'] },
    within: [{ 'trait:CUSTOM_A': 'required' }],
  },
  [
    ['a guest that does not require the trait fails', {}, 'is kept for guests that require CUSTOM_A'],
    ['a flavor that does passes', specs({ 'trait:CUSTOM_A': 'required' }), 'passes'],
    ['so does an image', image({ 'trait:CUSTOM_A': 'required' }), 'passes'],
    [
      'every aggregate must be satisfied',
      {
        within: [{ 'trait:CUSTOM_A': 'required' }, { 'trait:CUSTOM_B': 'required' }],
        ...specs({ 'trait:CUSTOM_A': 'required' }),
      },
      'is kept for guests that require CUSTOM_B',
    ],
  ],
);

testVerdicts(
  'image_type',
  { policy: { query_placement_for_image_type_support: true }, image: { disk_format: 'qcow2' } },
  [
    ['a host that reads the format passes', { host: { traits: ['COMPUTE_IMAGE_TYPE_QCOW2'] } }, 'passes'],
    ['one that does not fails', {}, 'lacks the trait COMPUTE_IMAGE_TYPE_QCOW2'],
    ['a format that has no trait is not checked', { image: { disk_format: 'gpt' } }, 'passes'],
    ['a guest on a volume is not checked', { boot_from_volume: true }, 'passes'],
  ],
);

testVerdicts(
  'image_metadata',
  {
    policy: { image_metadata_prefilter: true, enabled_filters: [] },
    ...image({ hw_vif_model: 'virtio-net' }),
  },
  [
    [
      'a host that has the model passes',
      { host: { traits: ['COMPUTE_NET_VIF_MODEL_VIRTIO_NET'] } },
      'passes',
    ],
    ['one that lacks it fails', {}, 'lacks the trait COMPUTE_NET_VIF_MODEL_VIRTIO_NET'],
    [
      'an old architecture goes by its new name',
      image({ architecture: 'AMD64' }),
      'lacks the trait HW_ARCH_X86_64',
    ],
    [
      'so does an old model',
      image({ hw_vif_model: 'VirtualE1000' }),
      'lacks the trait COMPUTE_NET_VIF_MODEL_E1000',
    ],
    ['and an old bus', image({ vmware_adaptertype: 'lsiLogic' }), 'lacks the trait COMPUTE_STORAGE_BUS_SCSI'],
    [
      'a value that has no trait turns the step off',
      image({ hw_emulation_architecture: 'i686', hw_disk_bus: 'ide' }),
      'passes',
    ],
  ],
);

const NOT_ASKED = 'is not one of the hosts asked for';
testVerdicts('requested_hosts', { host: { service: 'svc' } }, [
  ['among names a host', { among: ['h1', 'gone'] }, 'passes'],
  ['or its service', { among: ['svc'] }, 'passes'],
  ['an empty list is none', { among: [] }, 'passes'],
  ['a host left out fails', { among: ['h2'] }, NOT_ASKED],
  ['forced hosts go in any letter case', { force_hosts: ['H1'] }, 'passes'],
  ['a forced host skips the filters', { host: { up: false }, force_hosts: ['h1'] }, 'passes'],
  ['a forced node is not a service', { force_nodes: ['svc'] }, NOT_ASKED],
  ['a destination names service and node', { destination: { host: 'svc', node: 'h1' } }, 'passes'],
  ['several lists must all name it', { among: ['h1'], force_hosts: ['h2'] }, NOT_ASKED],
]);

testVerdicts('ignore_hosts', {}, [
  ['an ignored host fails, in any letter case', { ignore_hosts: ['H1'] }, 'is ignored'],
  ['even if it is forced', { ignore_hosts: ['h1'], force_hosts: ['h1'] }, 'is ignored'],
  ['others pass', { ignore_hosts: ['h2'] }, 'passes'],
]);

test('candidates are the hosts that Placement would offer, down ones too', () => {
  const hosts = [
    hostOf('off', { enabled: false }),
    hostOf('down', { up: false }),
    hostOf('small', cpus(1).host),
    hostOf('h1'),
  ];
  const { candidates, passed } = explain(engineOf({ hosts }), four);
  assert.deepEqual({ candidates, passed }, { candidates: 2, passed: 1 });
});

const reasons = [
  ['full', cpus(4).host, 1],
  ['never_fits', cpus(2).host, 0],
  ['hosts_unavailable', { up: false }, 0],
];
for (const [reason, host, guests] of reasons) {
  test(`a refusal tells ${reason} from the other reasons`, () => {
    const engine = engineOf({ hosts: [hostOf('h1', host)] });
    if (guests > 0) place(engine, four);
    assert.equal(refusalOf(engine, four).reason, reason);
  });
}
