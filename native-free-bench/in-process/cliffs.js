// The cases most likely to fall off the fast path. Each makes its load from a copy of the ordinary site.
import assert from 'node:assert/strict';
import { sum } from '../statistics.js';
import { inRacks, PINNED, random, requests, varied } from '../workload.js';
import { churn } from './churn.js';
import { BATCH, Site } from './site.js';

const MEMBERS = 1000;
/** More than the engine keeps a column for. */
const DATASETS = 300;
const INSTANCES = 1000;
const SUBSET = 10;
const ALTERNATES = 2;
const REPORT_PERIOD_S = 10;
const PLACEMENTS_PER_S = 2000;
const TICK_S = 0.01;

export const CLIFFS = [
  { name: 'a full fleet refuses everything', unit: 'refusal', load: fullFleet },
  { name: 'pinned guests, fragmented fleet', load: pinnedGuests },
  { name: 'soft anti-affinity, 1,000 members', load: softAntiAffinity },
  { name: 'a preferred dataset', load: preferredDataset },
  { name: 'another dataset in each batch', load: coldDatasets },
  { name: 'every disk in one shared pool', load: sharedPool },
  { name: '1,000 instances in one request', load: manyInstances },
  { name: 'multipliers differ by aggregate', load: aggregateMultipliers },
  { name: 'host_subset_size 10, 2 alternates', load: subsetWithAlternates },
  { name: 'hosts report every 10 s: placing', load: betweenReports },
  { name: 'hosts report every 10 s: a report', unit: 'report', load: hostReports },
];

/** The same load, with one more thing to check at its end. */
function ensuring(load, verify) {
  return {
    ...load,
    finish() {
      load.finish();
      verify();
    },
  };
}

function newestGuest({ engine, traffic }) {
  return engine.call('allocations', { instances: traffic.live.slice(-1) }).allocations[0];
}

function fullFleet(ordinary, seed) {
  const site = ordinary.copy(seed);
  // Ever smaller guests, down to ones no larger than any flavor.
  for (const vcpus of [32, 8, 2, 1]) {
    for (const extra_specs of [{}, PINNED]) {
      const flavor = { vcpus, ram: vcpus * 2048, disk: 10 * vcpus + 10, extra_specs };
      const plain = (_, n) => ({
        instances: [`filler-${vcpus}-${extra_specs === PINNED}-${n}`],
        flavor,
        availability_zone: undefined,
        group: undefined,
      });
      site.crowd(varied(requests('spread', seed), plain), seed);
    }
  }
  site.switchTo(requests('spread', seed), 0, seed);
  const load = churn(site);
  return {
    ...load,
    check() {
      assert.equal(load.check(), 0, 'the full fleet placed a guest');
      return BATCH;
    },
    finish: undefined,
  };
}

function pinnedGuests(ordinary, seed) {
  const site = ordinary.copy(seed);
  site.fragment(seed);
  // A batch must not use up the scattered CPUs of a small fleet.
  const batch = Math.min(BATCH, Math.ceil(site.traffic.fill / 100));
  // Churn goes on scattering them, until some large guests are refused. That cost falls on those placed.
  const load = { ...churn(site, batch), finish: () => site.traffic.checkPlaced(0.1) };
  return ensuring(load, () => assert(newestGuest(site).numa[0].pinning.length > 0));
}

function softAntiAffinity(ordinary, seed) {
  const site = ordinary.copy(seed);
  site.apply({ server_groups: [{ name: 'wide', policy: 'soft-anti-affinity' }] });
  site.switchTo(
    varied(requests('spread', seed), () => ({ group: 'wide' })),
    MEMBERS,
    seed,
  );
  site.place(MEMBERS);
  return ensuring(churn(site), () => {
    const [group] = site.engine.call('list', { kind: 'server_groups', names: ['wide'] }).items;
    assert(group.use.instances >= MEMBERS, `the group has only ${group.use.instances} members`);
  });
}

/** One host in a hundred caches it, so requests find the cache's hosts, their racks and the rest. */
function preferredDataset(ordinary, seed) {
  const site = ordinary.copy(seed);
  const hosts = inRacks(site.fleet.hosts);
  const cached_on = hosts.filter((_, i) => i % 100 === 0).map(({ name }) => name);
  site.apply({ hosts, datasets: [{ name: 'corpus', cached_on }] });
  const datasets = [{ name: 'corpus', required: false }];
  const [best] = site.engine.call('explain', { request: { flavor: 'c.1', datasets } }).hosts;
  assert(cached_on.includes(best.host), 'the dataset draws no guest to its cache');
  site.continueWith(
    varied(requests('spread', seed), () => ({ datasets })),
    seed,
  );
  return churn(site);
}

/** Each batch prefers a dataset that has not been asked for lately, so it pays for that dataset's first request. */
function coldDatasets(ordinary, seed) {
  const site = ordinary.copy(seed);
  const hosts = inRacks(site.fleet.hosts);
  const datasets = Array.from({ length: DATASETS }, (_, n) => ({
    name: `corpus-${n}`,
    cached_on: hosts.filter((_, i) => (i + n) % DATASETS < 3).map(({ name }) => name),
  }));
  site.apply({ hosts, datasets });
  const preferring = (_, n) => ({
    datasets: [{ name: datasets[Math.floor(n / BATCH) % DATASETS].name, required: false }],
  });
  site.continueWith(varied(requests('spread', seed), preferring), seed);
  return churn(site);
}

/** The hosts have no disks of their own. */
function sharedPool(ordinary, seed) {
  const { fleet, traffic } = ordinary;
  const hosts = fleet.hosts.map(({ inventory: { DISK_GB, ...inventory }, ...host }) => ({
    ...host,
    inventory,
  }));
  const total = sum(fleet.hosts.map(({ inventory }) => inventory.DISK_GB.total));
  const shared_with = fleet.aggregates.map(({ name }) => name);
  const providers = [{ name: 'pool', shared_with, inventory: { DISK_GB: { total } } }];
  const site = Site.empty({ ...fleet, hosts, providers }, 'spread', seed).filledTo(traffic.fill);
  return ensuring(churn(site), () => assert(newestGuest(site).allocations.pool.DISK_GB > 0));
}

function manyInstances(ordinary, seed) {
  const site = ordinary.copy(seed);
  const many = ({ instances: [id] }) => ({
    instances: Array.from({ length: INSTANCES }, (_, i) => `${id}-${i}`),
    flavor: 'm.2',
    group: undefined,
  });
  site.switchTo(varied(requests('spread', seed), many), 0, seed);
  return {
    ...ensuring(churn(site, 1), () => assert.equal(site.traffic.live.length, INSTANCES)),
    batch: BATCH, // For the ordinary load that it is compared with.
  };
}

/** Eight aggregates that cut across the zones, each with its own leaning. */
function aggregateMultipliers(ordinary, seed) {
  const site = ordinary.copy(seed);
  const multipliers = [-1, -0.5, 0.5, 0.8, 1, 1.2, 1.5, 2];
  site.apply({
    aggregates: multipliers.map((multiplier, at) => ({
      name: `tier-${at}`,
      hosts: site.fleet.hosts.filter((_, i) => i % multipliers.length === at).map(({ name }) => name),
      metadata: { ram_weight_multiplier: multiplier, cpu_weight_multiplier: multipliers.at(-1 - at) },
    })),
  });
  const { hosts } = site.engine.call('explain', { request: { flavor: 'c.1' }, limit: 1000 });
  const seen = new Set(
    hosts.map(({ weighers }) => weighers.find(({ name }) => name === 'RAMWeigher').multiplier),
  );
  assert(seen.size > 1, 'every host has the same multiplier');
  return churn(site);
}

function subsetWithAlternates(ordinary, seed) {
  const site = ordinary.copy(seed, { policy: { host_subset_size: SUBSET } });
  site.continueWith(
    varied(requests('spread', seed), () => ({ alternates: ALTERNATES })),
    seed,
  );
  return ensuring(churn(site), () => assert.equal(newestGuest(site).alternates.length, ALTERNATES));
}

/** The two loads of a 10 ms tick: the reports that fall due in it, and its share of 2,000 placements a second. */
function reportingTick(ordinary, seed) {
  const site = ordinary.copy(seed, { policy: { metrics_weight_setting: { 'cpu.percent': -1 } } });
  const { engine, fleet } = site;
  const next = random(seed);
  let reported = 0;
  const drawReports = (length) =>
    Array.from({ length }, () => ({
      name: fleet.hosts[reported++ % fleet.hosts.length].name,
      stats: { io_workload: Math.floor(next() ** 4 * 4) },
      metrics: { 'cpu.percent': Math.floor(next() * 1000) / 10 },
    }));
  engine.call('heartbeat', { hosts: drawReports(fleet.hosts.length) });

  const placing = churn(site, PLACEMENTS_PER_S * TICK_S);
  let hosts, revision, acknowledgements;
  let changes = 0;
  const reporting = {
    batch: placing.batch,
    prepare() {
      hosts = drawReports(Math.ceil((fleet.hosts.length * TICK_S) / REPORT_PERIOD_S));
      revision = engine.revision;
    },
    run() {
      acknowledgements = engine.call('heartbeat', { hosts });
    },
    check() {
      for (const { error } of acknowledgements) assert.equal(error, undefined);
      changes += engine.revision - revision;
      return hosts.length;
    },
    finish: () => assert(changes > 0, 'no report changed its host'),
  };
  return { placing, reporting };
}

/** Times one load, and runs the other off the clock before each of its samples. */
function interleaved(timed, untimed) {
  return {
    ...ensuring(timed, untimed.finish),
    prepare() {
      untimed.prepare();
      untimed.run();
      untimed.check();
      timed.prepare();
    },
  };
}

function betweenReports(ordinary, seed) {
  const { placing, reporting } = reportingTick(ordinary, seed);
  return interleaved(placing, reporting);
}

function hostReports(ordinary, seed) {
  const { placing, reporting } = reportingTick(ordinary, seed);
  return interleaved(reporting, placing);
}
