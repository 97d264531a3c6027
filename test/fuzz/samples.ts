// A fleet with something of everything, and a good call of each op against it.
import { DEFAULT_POLICY } from '../../src/model/policy.js';

export const POLICY = {
  ...DEFAULT_POLICY,
  pci_aliases: [{ name: 'gpu', vendor_id: '10de' }],
  service_down_time: 1e9,
};

const hostOf = (name) => ({
  name,
  host_ip: '192.0.2.1',
  inventory: {
    VCPU: { total: 4, allocation_ratio: 64 },
    PCPU: { total: 4 },
    MEMORY_MB: { total: 65_536, reserved: 512 },
  },
  traits: ['HW_CPU_X86_AVX2'],
  labels: { rack: 'r1', cores: '8' },
  taints: [{ key: 'gpu', effect: 'PreferNoSchedule' }],
  numa: [
    {
      id: 0,
      memory_mb: 65_536,
      shared_cpus: '0-3',
      dedicated_cpus: '4-8,^8',
      siblings: ['4,6', '5,7'],
      pages: [{ size_kb: 2048, total: 1024 }],
    },
  ],
  devices: [{ address: '0000:3b:00.0', vendor_id: '10de', numa_node: 0 }],
  hypervisor_type: 'QEMU',
  hypervisor_version: 8_002_000,
  supported_instances: [['x86_64', 'kvm', 'hvm']],
  cpu_info: { vendor: 'Intel', features: ['aes'] },
  stats: { io_workload: 0 },
});

const pinned = {
  vcpus: 2,
  ram: 512,
  extra_specs: { 'hw:cpu_policy': 'dedicated', 'hw:mem_page_size': '2MB' },
};

export const FLEET = {
  hosts: [hostOf('a'), hostOf('b')],
  aggregates: [{ name: 'ssd', availability_zone: 'z', hosts: ['a', 'b'], metadata: { ssd: 'true' } }],
  flavors: [{ name: 'small', vcpus: 1, ram: 64 }],
  images: [{ name: 'centos', properties: { hw_architecture: 'x86_64' } }],
  server_groups: [{ name: 'web', policy: 'soft-anti-affinity' }],
  datasets: [{ name: 'hbase', cached_on: ['a'] }],
};

const term = {
  matchExpressions: [
    { key: 'rack', operator: 'In', values: ['r1'] },
    { key: 'cores', operator: 'Gt', values: ['4'] },
  ],
  matchFields: [{ key: 'metadata.name', operator: 'NotIn', values: ['c'] }],
};

export const SELECTORS = {
  node_selector: { rack: 'r1' },
  affinity: {
    nodeAffinity: {
      requiredDuringSchedulingIgnoredDuringExecution: { nodeSelectorTerms: [term] },
      preferredDuringSchedulingIgnoredDuringExecution: [{ weight: 5, preference: structuredClone(term) }],
    },
  },
  tolerations: [{ key: 'gpu', operator: 'Exists' }],
};

const steered = {
  flavor: 'small',
  image: 'centos',
  group: 'web',
  availability_zone: 'z',
  among: ['a', 'b'],
  hints: { different_host: ['vm'], query: '[">=", "$free_ram_mb", 1]' },
  datasets: [{ name: 'hbase', required: false }],
  alternates: 1,
};

const pinning = [
  [0, 4],
  [1, 6],
];

export const CALLS = {
  hello: { client: 'me' },
  status: {},
  apply: { fleet: FLEET },
  patch: { kind: 'hosts', name: 'b', labels: { row: 1 }, unset: ['labels.row'], add_traits: ['CUSTOM_A'] },
  remove: { hosts: ['b'], datasets: ['default/hbase'] },
  list: { kind: 'hosts', names: ['a'], selector: { rack: 'r1' }, limit: 1 },
  heartbeat: { hosts: [{ name: 'a', numa: hostOf('a').numa, metrics: { load: 1 } }] },
  schedule: {
    requests: [
      { instances: ['x', 'y'], ...steered },
      { instances: ['z'], flavor: pinned },
    ],
    atomic: false,
  },
  release: { instances: ['x', 'y', 'z'], up_to_revision: 1_000_000 },
  confirm: { instances: ['vm'] },
  revert: { instances: ['vm'], up_to_revision: 1_000_000 },
  extend: { instances: ['vm'], hold_ms: 1000 },
  allocations: { instances: ['vm'], host: 'a', state: 'active', limit: 1 },
  explain: { request: { ...steered, ...SELECTORS }, limit: 2 },
  capacity: { request: { flavor: pinned } },
  adopt: {
    allocations: [
      { instance: 'old', host: 'a', flavor: pinned, numa: [{ host_node: 0, vcpus: '0-1', pinning }] },
    ],
  },
  sync: {
    fleet: { flavors: [{ name: 'synced', vcpus: 1, ram: 1 }] },
    allocations: [
      {
        instance: 'seen',
        host: 'a',
        flavor: 'synced',
        move: { kind: 'migrate', host: 'b', flavor: 'synced' },
      },
    ],
    partial: ['flavors', 'allocations'],
    keep: { allocations: ['vm'] },
    gone: ['old'],
    up_to_revision: 1_000_000,
  },
  audit: { source: 'lab', findings: [{ kind: 'orphan_allocation', message: 'no server', host: 'a' }] },
  findings: {},
  move: { instance: 'vm', kind: 'resize', flavor: pinned, destination: { host: 'b' } },
  retry: { instance: 'vm', attempt: 1 },
  plan: { hosts: ['a'], selector: { rack: 'r1' } },
  start_plan: { hosts: ['a'], moves: [{ instance: 'vm', from: 'a', to: 'b' }], kind: 'migrate' },
  survive: { each: 'rack', hosts: ['a'], time_limit_ms: 1000 },
  purchase: { demand: [{ request: { flavor: pinned }, count: 1 }], model: 'a', time_limit_ms: 50 },
  progress: {},
  watch: { after: 1, kinds: ['hosts'] },
  history: { instance: 'vm-1', since: 0, after: '1:0', limit: 5 },
  unwatch: { watch: 0 },
};

export const REVIEW = {
  apiVersion: 'admission.k8s.io/v1',
  kind: 'AdmissionReview',
  request: {
    uid: 'u',
    operation: 'CREATE',
    namespace: 'default',
    resource: { group: '', version: 'v1', resource: 'pods' },
    object: {
      metadata: {
        labels: { 'fuse.serverful.fluid.io/inject': 'true', 'fluid.io/dataset.hbase.sched': 'required' },
      },
      spec: { affinity: SELECTORS.affinity, volumes: [{ persistentVolumeClaim: { claimName: 'hbase' } }] },
    },
  },
};
