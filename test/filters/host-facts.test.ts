// The filters that compare a request with what a host reports.
import { flavorOf } from '../support/fixtures.js';
import { enabling, image, specs, testInvalid, testVerdicts } from './cases.js';

testVerdicts('ComputeFilter', {}, [
  ['a host that is up passes', {}, 'passes'],
  ['one that is down fails', { host: { up: false } }, 'is down'],
  ['one that is forced down fails', { host: { forced_down: true } }, 'is forced down'],
  ['with the filter off it passes', { host: { up: false }, policy: { enabled_filters: [] } }, 'passes'],
]);

const host = {
  inventory: { VCPU: 8, MEMORY_MB: { total: 4096, reserved: 512, allocation_ratio: 2 }, DISK_GB: 10 },
  hypervisor_type: 'QEMU',
  hypervisor_version: 8_002_000,
  supported_instances: [
    ['x86_64', 'kvm', 'hvm'],
    ['i686', 'xen', 'xen'],
  ],
  cpu_info: { vendor: 'Intel', features: ['aes', 'avx2'], topology: { cores: 4 } },
  stats: { tier: 'gold', io_workload: 2 },
};

const capable = { host, policy: { enabled_filters: ['ComputeCapabilitiesFilter'] } };
const capability = (key, spec) => specs({ [`capabilities:${key}`]: spec });

const operators = [
  ['vcpus_total', '8', '= 7', '= 9'],
  ['vcpus_total', '8', '== 8.0', '== 7'],
  ['vcpus_total', '8', '!= 7', '!= 8'],
  ['vcpus_total', '8', '>= 8', '>= 10'],
  ['vcpus_total', '8', '<= 10', '<= 7'],
  ['hypervisor_type', 'QEMU', 'QEMU', 'qemu'],
  ['hypervisor_type', 'QEMU', 's== QEMU', 's== Xen'],
  ['hypervisor_type', 'QEMU', 's!= Xen', 's!= QEMU'],
  ['hypervisor_type', 'QEMU', 's< R', 's< QEMU'],
  ['hypervisor_type', 'QEMU', 's<= QEMU', 's<= P'],
  ['hypervisor_type', 'QEMU', 's> P', 's> QEMU'],
  ['hypervisor_type', 'QEMU', 's>= QEMU', 's>= R'],
  ['hypervisor_type', 'QEMU', '<or> Xen <or> QEMU', '<or> Xen <or> QEM'],
  ['cpu_info:features', "['aes', 'avx2']", '<in> avx', '<in> sse'],
  ['cpu_info:features', "['aes', 'avx2']", '<all-in> avx2 aes', '<all-in> aes sse'],
];
testVerdicts(
  'ComputeCapabilitiesFilter',
  capable,
  operators.flatMap(([key, value, met, unmet]) => [
    [`${value} matches ${met}`, capability(key, met), 'passes'],
    [
      `${value} does not match ${unmet}`,
      capability(key, unmet),
      `has ${key} "${value}", which does not match "${unmet}"`,
    ],
  ]),
);

testVerdicts('ComputeCapabilitiesFilter', capable, [
  ['a path reaches into cpu_info', capability('cpu_info:topology:cores', '>= 4'), 'passes'],
  ['stats stand in for attributes', capability('tier', 'gold'), 'passes'],
  ['text is no number', capability('tier', '!= 1'), 'has tier "gold", which does not match "!= 1"'],
  [
    'free memory has no ratio, and counts guests',
    { guests: [{}], ...capability('free_ram_mb', '>= 2561') },
    'has free_ram_mb "2560", which does not match ">= 2561"',
  ],
  ['a scoped key must be reported', capability('cpu_info:model', 'x'), 'reports no "cpu_info:model"'],
  ['constructor is no attribute', capability('constructor', 's!= x'), 'reports no "constructor"'],
  ['nor a way into a map', capability('cpu_info:__proto__', 's!= x'), 'reports no "cpu_info:__proto__"'],
  [
    'a key with no scope binds if it is an attribute',
    specs({ hypervisor_type: 'Xen' }),
    'has hypervisor_type "QEMU", which does not match "Xen"',
  ],
  ['and is passed over if it is not', specs({ ssd: 'true' }), 'passes'],
  ['other scopes are passed over', specs({ 'quota:vcpus_total': '1' }), 'passes'],
]);

testInvalid('ComputeCapabilitiesFilter', [
  [
    'a comparison with text',
    capability('vcpus_total', '>= many'),
    'flavor.extra_specs.capabilities:vcpus_total',
    /needs a number after >=/,
  ],
  [
    'an operator alone',
    capability('host', '<in>'),
    'flavor.extra_specs.capabilities:host',
    /needs a value after <in>/,
  ],
]);

const TOO_OLD = 'has hypervisor version 8002000, which the image rules out';
const version = (rule) => image({ img_hv_type: 'kvm', img_hv_requested_version: rule });
testVerdicts('ImagePropertiesFilter', { host }, [
  [
    'one triple has all three',
    image({ hw_architecture: 'x86_64', img_hv_type: 'KVM', hw_vm_mode: 'hvm' }),
    'passes',
  ],
  [
    'two triples do not add up',
    image({ hw_architecture: 'x86_64', img_hv_type: 'xen' }),
    'does not run x86_64 xen guests',
  ],
  [
    'old values are mapped',
    image({ architecture: 'i386', hypervisor_type: 'xapi', vm_mode: 'pv' }),
    'passes',
  ],
  ['old keys are read', image({ architecture: 'aarch64' }), 'does not run aarch64 guests'],
  [
    'a host that lists nothing runs nothing named',
    { host: {}, ...image({ hw_architecture: 'amd64' }) },
    'does not run x86_64 guests',
  ],
  [
    'the default architecture stands in',
    { policy: { image_properties_default_architecture: 'ppc64' } },
    'does not run ppc64 guests',
  ],
  ['a version within the range passes', version('>=8.2, <9'), 'passes'],
  ['one below it fails', version('>=8.2.1'), TOO_OLD],
  ['versions compare by number', version('>=8.10'), TOO_OLD],
  ['a version alone asks for nothing', image({ img_hv_requested_version: '>=99' }), 'passes'],
]);

testInvalid('ImagePropertiesFilter', [
  [
    'a version with no comparison',
    version('8.2'),
    'image.properties.img_hv_requested_version',
    /as in >=6.0,<8.2/,
  ],
]);

const query = (...terms) => ({ hints: { query: JSON.stringify(terms) } });
const UNMET = 'does not satisfy the query';
const [yes, no] = [
  ['=', '$vcpus_total', 8],
  ['=', '$vcpus_total', 9],
];
testVerdicts('JsonFilter', { host }, [
  ['>= is met at the bound', query('>=', '$free_ram_mb', 3584), 'passes'],
  ['> is not', query('>', '$free_ram_mb', 3584), UNMET],
  ['<= is met at the bound', query('<=', '$free_disk_mb', 10_240), 'passes'],
  ['< is not', query('<', '$num_io_ops', 2), UNMET],
  ['guests count', { guests: [{}], ...query('=', '$num_instances', 0) }, UNMET],
  ['in finds a value', query('in', '$hypervisor_hostname', 'h0', 'h1'), 'passes'],
  ['in misses a value', query('in', '$host', 'h0'), UNMET],
  ['and needs all', query('and', yes, no), UNMET],
  ['or needs one', query('or', no, yes), 'passes'],
  ['not turns false to true', query('not', no), 'passes'],
  ['a nested not turns true to false', query('and', yes, ['not', yes]), UNMET],
  ['a dot reaches into a map', query('=', '$cpu_info.vendor', 'Intel'), 'passes'],
  ['a missing key compares with nothing', query('=', '$stats.constructor', 'x'), UNMET],
  ['text does not compare with a number', query('>', '$hypervisor_type', 1), UNMET],
  ['an empty query passes', query(), 'passes'],
]);

const text = (query) => ({ hints: { query } });
testInvalid('JsonFilter', [
  ['text that is not JSON', text('[">=", $free_ram_mb]'), 'hints.query', /is not JSON/],
  ['a query that is no list', text('{}'), 'hints.query', /must be a list/],
  ['an unknown operator', query('!=', 1, 2), 'hints.query', /"!=" is not an operator/],
  ['a map as an operand', query('=', {}, 1), 'hints.query', /may not contain a map/],
  ['a map as the operator', query({ toString: 1 }), 'hints.query', /operator|map/],
  [
    'a deep list as the operator',
    text('['.repeat(30_000) + ']'.repeat(30_000)),
    'hints.query',
    /operator|nest/,
  ],
  ['a mistyped attribute', query('>', '$free_ram', 1), 'hints.query', /did you mean "free_ram_mb"/],
  [
    'nesting without end',
    text(`${'["not",'.repeat(40)}1${']'.repeat(40)}`),
    'hints.query',
    /nest at most 32/,
  ],
]);

const near = (build_near_host_ip, cidr) => ({ hints: { build_near_host_ip, cidr } });
testVerdicts('SimpleCIDRAffinityFilter', { host: { host_ip: '192.0.2.68' } }, [
  ['the same /24 passes', near('192.0.2.1'), 'passes'],
  ['another /24 fails', near('192.0.3.1'), 'has no address in 192.0.3.1/24'],
  ['a wider prefix reaches it', near('192.0.3.1', '/23'), 'passes'],
  ['the slash is optional', near('192.0.2.1', '26'), 'has no address in 192.0.2.1/26'],
  ['IPv6 works alike', { host: { host_ip: '2001:db8::5' }, ...near('2001:db8::1', '/64') }, 'passes'],
  ['the families do not mix', near('2001:db8::1', '/0'), 'has no address in 2001:db8::1/0'],
  ['a host with no address fails', { host: {}, ...near('192.0.2.1') }, 'has no address in 192.0.2.1/24'],
]);

testInvalid('SimpleCIDRAffinityFilter', [
  ['a name for an address', near('server-68'), 'hints.build_near_host_ip', /not an IP address/],
  ['an address of three parts', near('192.0.2'), 'hints.build_near_host_ip', /not an IP address/],
  ['a prefix that is too long', near('192.0.2.1', '/33'), 'hints.cidr', /not a prefix length/],
  ['a prefix alone', near(undefined, '/24'), 'hints.cidr', /needs build_near_host_ip/],
]);

testVerdicts('MetricsFilter', { policy: { metrics_weight_setting: { 'cpu.percent': -1, constructor: 1 } } }, [
  ['a host with every metric passes', { host: { metrics: { 'cpu.percent': 0, constructor: 0 } } }, 'passes'],
  [
    'one that lacks a required metric fails',
    { host: { metrics: { 'cpu.percent': 0 } } },
    'does not report the metric constructor',
  ],
  ['metrics need not be required', { policy: { metrics_required: false } }, 'passes'],
  [
    'the filter, if named, binds anyway',
    { policy: { metrics_required: false, enabled_filters: ['MetricsFilter'] } },
    'does not report the metric cpu.percent',
  ],
]);

testVerdicts('NumInstancesFilter', enabling('NumInstancesFilter', { max_instances_per_host: 2 }), [
  ['below the limit passes', { guests: [{}] }, 'passes'],
  ['at the limit fails', { guests: [{}, {}] }, 'has 2 instances, and its limit is 2'],
  ['aggregates have no say', { guests: [{}], within: [{ max_instances_per_host: 1 }] }, 'passes'],
]);

testVerdicts(
  'AggregateNumInstancesFilter',
  { ...enabling('AggregateNumInstancesFilter', { max_instances_per_host: 2 }), guests: [{}, {}] },
  [
    ['the configured limit is the fallback', {}, 'has 2 instances, and its limit is 2'],
    ['an aggregate may raise it', { within: [{ max_instances_per_host: 3 }] }, 'passes'],
    [
      'the smallest wins',
      { within: [{ max_instances_per_host: 10 }, { max_instances_per_host: 1 }] },
      'has 2 instances, and its limit is 1',
    ],
  ],
);

testVerdicts('IoOpsFilter', { ...enabling('IoOpsFilter'), host: { stats: { io_workload: 7 } } }, [
  ['below the limit passes', {}, 'passes'],
  [
    'a held claim is a build',
    { guests: [{ hold_ms: 60_000 }] },
    'has 8 builds in flight, and its limit is 8',
  ],
  ['a finished one is not', { guests: [{}] }, 'passes'],
]);

testVerdicts(
  'AggregateIoOpsFilter',
  { ...enabling('AggregateIoOpsFilter'), host: { stats: { io_workload: 4 } } },
  [
    ['below the configured limit passes', {}, 'passes'],
    [
      'an aggregate may lower it',
      { within: [{ max_io_ops_per_host: 4 }] },
      'has 4 builds in flight, and its limit is 4',
    ],
  ],
);

// One guest fills each total, and the inventory would take ten.
const roomy = (total) => ({ total, allocation_ratio: 10 });
const filling = { flavor: { ...flavorOf(4, 2048), disk: 2 } };
const filled = {
  host: { inventory: { VCPU: roomy(4), MEMORY_MB: roomy(2048), DISK_GB: roomy(2) } },
  guests: [filling],
  ...filling,
};
const retired = [
  ['RamFilter', 'ram_allocation_ratio', 'has 1024 MiB of memory free, needs 2048'],
  ['CoreFilter', 'cpu_allocation_ratio', 'has 2 vCPUs free, needs 4'],
  ['DiskFilter', 'disk_allocation_ratio', 'has 1024 MiB of disk free, needs 2048'],
];
for (const [filter, ratio, halfAGuest] of retired) {
  testVerdicts(filter, { ...filled, ...enabling(filter) }, [
    ["the inventory's ratio is the fallback", {}, 'passes'],
    ['a ratio of 2 takes a second guest', { policy: { [ratio]: 2 } }, 'passes'],
    ['a ratio of 1.5 does not', { policy: { [ratio]: 1.5 } }, halfAGuest],
    ['aggregates have no say', { within: [{ [ratio]: 1 }] }, 'passes'],
  ]);
  testVerdicts(`Aggregate${filter}`, { ...filled, ...enabling(`Aggregate${filter}`, { [ratio]: 1.5 }) }, [
    ['the configured ratio is the fallback', {}, halfAGuest],
    ['an aggregate may raise it', { within: [{ [ratio]: 2 }] }, 'passes'],
    ['the smallest wins', { within: [{ [ratio]: 4 }, { [ratio]: 1.5 }] }, halfAGuest],
  ]);
}
