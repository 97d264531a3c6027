// The reference workload: a mixed fleet and an endless, seeded stream of requests.
//
// Profiles:
//   spread  Nova's default weighers; named flavors, 12% pinned, 8% in anti-affinity groups
//   pack    the same requests, with negative multipliers, so the fullest host that fits wins
//   unique  Nova's default weighers; no two requests have the same size and traits
import { NOVA_POLICY } from 'billet/engine';

export const PROFILES = ['spread', 'pack', 'unique'];

const ZONES = ['az1', 'az2', 'az3'];
const TRAITS = Array.from({ length: 16 }, (_, i) => `CUSTOM_T${i}`);
const GROUP_SIZE = 5;
export const PINNED = { 'hw:cpu_policy': 'dedicated', 'aggregate_instance_extra_specs:pinned': 'true' };

const PINNED_MODEL = { share: 20, cores: 24, pinned: true, ramGb: 384, diskGb: 4000 };
const MODELS = [
  { share: 40, cores: 16, ratio: 4, ramGb: 512, diskGb: 8000 },
  { share: 25, cores: 32, ratio: 4, ramGb: 1024, diskGb: 15000 },
  { share: 15, cores: 24, ratio: 2, ramGb: 1536, diskGb: 4000 },
  PINNED_MODEL,
];

/** A seeded source of numbers in [0, 1). */
export function random(seed) {
  let state = seed >>> 0;
  return () => {
    state = (state + 0x9e3779b9) >>> 0;
    let x = Math.imul(state ^ (state >>> 16), 0x85ebca6b);
    x = Math.imul(x ^ (x >>> 13), 0xc2b2ae35);
    return ((x ^ (x >>> 16)) >>> 0) / 2 ** 32;
  };
}

export function byShare(items, next) {
  let left = next() * items.reduce((sum, item) => sum + item.share, 0);
  return items.find((item) => (left -= item.share) < 0) ?? items.at(-1);
}

const oneOf = (items, next) => items[Math.floor(next() * items.length)];

function flavorMix() {
  const mix = [];
  const add = (share, name, vcpus, ramGb, extra_specs) =>
    mix.push({ share, flavor: { name, vcpus, ram: ramGb * 1024, disk: 10 * vcpus + 10, extra_specs } });
  for (const [vcpus, share] of [
    [1, 20],
    [2, 28],
    [4, 22],
    [8, 12],
    [16, 4.5],
    [32, 1.5],
  ]) {
    add(share * 0.3, `c.${vcpus}`, vcpus, vcpus * 2, {});
    add(share * 0.35, `m.${vcpus}`, vcpus, vcpus * 4, {});
    add(share * 0.15, `r.${vcpus}`, vcpus, vcpus * 8, {});
    add(share * 0.1, `ssd.${vcpus}`, vcpus, vcpus * 4, { 'aggregate_instance_extra_specs:ssd': 'true' });
    add(share * 0.1, `avx.${vcpus}`, vcpus, vcpus * 2, { 'trait:HW_CPU_X86_AVX512F': 'required' });
  }
  for (const [vcpus, share] of [
    [2, 7],
    [4, 4],
    [8, 1],
  ]) {
    add(share * 0.4, `pin.${vcpus}`, vcpus, vcpus * 2, PINNED);
    add(share * 0.2, `smt.${vcpus}`, vcpus, vcpus * 2, { ...PINNED, 'hw:cpu_thread_policy': 'require' });
    add(share * 0.2, `huge.${vcpus}`, vcpus, vcpus * 2, { ...PINNED, 'hw:mem_page_size': '1GB' });
    add(share * 0.2, `numa2.${vcpus}`, vcpus, vcpus * 2, { ...PINNED, 'hw:numa_nodes': '2' });
  }
  return mix;
}

/** One of two sockets. Threads of a core are numbered 2 * cores apart; core 0 is the host's own. */
function socket(id, model) {
  const first = id * model.cores;
  const last = first + model.cores - 1;
  const gap = 2 * model.cores;
  return {
    id,
    memory_mb: model.ramGb * 512,
    dedicated_cpus: `${first + 1}-${last},${first + 1 + gap}-${last + gap}`,
    siblings: Array.from({ length: model.cores - 1 }, (_, i) => `${first + 1 + i},${first + 1 + i + gap}`),
    pages: [{ size_kb: 1048576, total: 64 }],
  };
}

function host(index, model, next) {
  const traits = TRAITS.filter(() => next() < 0.6);
  if (next() < 0.5) traits.push('HW_CPU_X86_AVX512F');
  if (model.pinned) traits.push('HW_CPU_HYPERTHREADING');
  const cpu = model.pinned
    ? { PCPU: { total: 4 * (model.cores - 1) } }
    : { VCPU: { total: 4 * model.cores, allocation_ratio: model.ratio } };
  return {
    name: `host-${index}`,
    traits,
    inventory: {
      ...cpu,
      // Firmware takes a different bite out of each machine.
      MEMORY_MB: {
        total: model.ramGb * 1024 - (model.pinned ? 0 : Math.floor(next() * 4096)),
        reserved: 4096,
      },
      DISK_GB: { total: model.diskGb },
    },
    ...(model.pinned && { numa: [socket(0, model), socket(1, model)] }),
  };
}

export function fleet(size, seed, { pinnedOnly = false } = {}) {
  const next = random(seed);
  const hosts = Array.from({ length: size }, (_, i) =>
    host(i, pinnedOnly ? PINNED_MODEL : byShare(MODELS, next), next),
  );
  const names = (keep) => hosts.filter(keep).map((h) => h.name);
  return {
    hosts,
    aggregates: [
      ...ZONES.map((zone, z) => ({
        name: zone,
        availability_zone: zone,
        hosts: names((_, i) => i % 3 === z),
      })),
      { name: 'pinned', metadata: { pinned: 'true' }, hosts: names((h) => h.numa) },
      { name: 'ssd', metadata: { ssd: 'true' }, hosts: names((h) => !h.numa && next() < 0.3) },
    ],
    flavors: flavorMix().map((entry) => entry.flavor),
  };
}

export function policy(profile) {
  const sign = profile === 'pack' ? -1 : 1;
  return {
    ...NOVA_POLICY,
    enabled_filters: [
      ...NOVA_POLICY.enabled_filters,
      'AggregateInstanceExtraSpecsFilter',
      'NUMATopologyFilter',
    ],
    ram_weight_multiplier: sign,
    cpu_weight_multiplier: sign,
    disk_weight_multiplier: sign,
  };
}

/** The server groups that the first `count` requests can name, from the group `first` on. */
export function serverGroups(count, first) {
  const end = Math.ceil((count * 0.1) / GROUP_SIZE / 1000) * 1000;
  return Array.from({ length: end - first }, (_, i) => ({
    name: `group-${first + i}`,
    policy: 'anti-affinity',
  }));
}

/** The same hosts, labelled forty to a rack. */
export function inRacks(hosts) {
  return hosts.map((each, i) => ({ ...each, labels: { rack: `rack-${Math.floor(i / 40)}` } }));
}

export function* requests(profile, seed, { pinnedOnly = false } = {}) {
  const next = random(seed + 1000);
  const mix = flavorMix().filter(({ flavor }) => !pinnedOnly || 'hw:cpu_policy' in flavor.extra_specs);
  const hex = () =>
    Math.floor(next() * 2 ** 32)
      .toString(16)
      .padStart(8, '0');
  let grouped = 0;
  for (let n = 0; ; n++) {
    const id = `${hex()}-0000-4000-8000-${n.toString(16).padStart(12, '0')}`;
    const { flavor } = byShare(mix, next);
    const request = {
      instances: [id],
      flavor: flavor.name,
      project: `project-${Math.floor(next() ** 3 * 500)}`,
    };
    if (profile === 'unique') {
      const [needed, barred] = [oneOf(TRAITS.slice(0, 8), next), oneOf(TRAITS.slice(8), next)];
      request.flavor = {
        vcpus: flavor.vcpus,
        ram: flavor.ram + ('hw:cpu_policy' in flavor.extra_specs ? 0 : 2 * Math.floor(next() * 1024)),
        disk: flavor.disk + Math.floor(next() * 100),
        extra_specs: {
          ...flavor.extra_specs,
          [`trait:${needed}`]: 'required',
          [`trait:${barred}`]: 'forbidden',
        },
      };
    }
    if (next() < 0.7) request.availability_zone = oneOf(ZONES, next);
    if (next() < 0.08) request.group = `group-${Math.floor(grouped++ / GROUP_SIZE)}`;
    yield request;
  }
}

/** A stream in which `change` gives the fields to replace in each request. */
export function* varied(stream, change) {
  let n = 0;
  // After a spread, V8 gives each object a shape of its own, as no decoder would.
  for (const request of stream) yield Object.assign({}, request, change(request, n++));
}
