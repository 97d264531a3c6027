// Work that the pool may take off the main thread. A round of a case is `steps` calls with `batch` requests
// or questions each. `begin` readies a site, and returns the function that gives a step's calls.
import assert from 'node:assert/strict';
import { fileURLToPath } from 'node:url';
import { fleet, inRacks, PINNED, requests, varied } from '../workload.js';
import { BATCH, Site } from './site.js';

const RARE_PAGES = { size_kb: 2048, total: 8192 };

const COLD_TRAITS = {
  site: ordinary,
  steps: 2,
  batch: BATCH,
  begin: (site, batch, seed) => placingNovel(site, batch, seed, (n) => ({ flavor: withoutTraits(n) })),
};

export const POOL_CASES = [
  {
    name: 'ordinary placements',
    site: ordinary,
    steps: 80,
    batch: BATCH,
    mayStayOnMain: true,
    begin: placing,
  },
  {
    name: 'cold request classes',
    site: ordinary,
    steps: 4,
    batch: 64,
    begin(site, batch, seed) {
      site.apply({ hosts: inRacks(site.fleet.hosts) });
      return placingNovel(site, batch, seed, (n) => ({ affinity: outsideRack(n) }));
    },
  },
  {
    name: 'a batch of cold trait classes',
    ...COLD_TRAITS,
    mayStayOnMain: true,
  },
  {
    name: "the same, forced onto the pool's kernels",
    ...COLD_TRAITS,
    poolMinHosts: 1,
  },
  {
    name: 'costly plug-in',
    site: ordinary,
    steps: 1,
    batch: 2,
    plugins: [fileURLToPath(new URL('costly-plugin.js', import.meta.url))],
    begin: (site, batch, seed) => placingNovel(site, batch, seed, (n) => ({ project: `tenant-${n}` })),
  },
  {
    name: 'NUMA capacity',
    site: numaHeavy,
    steps: 4,
    batch: 1,
    begin: () => asking('capacity', ({ fits }) => assert(fits > 0, 'no guest fits')),
  },
  {
    name: 'NUMA explain',
    site: numaHeavy,
    steps: 8,
    batch: 1,
    mayStayOnMain: true,
    begin: () => asking('explain', ({ passed }) => assert(passed > 0, 'no host passed')),
  },
  {
    name: 'NUMA selective placements',
    site: numaHeavy,
    steps: 32,
    batch: 2,
    mayStayOnMain: true,
    // A class is asked for more than once, since the engine learns from its first search that a scan pays.
    begin: (site, batch, seed) =>
      placingNovel(site, batch, seed, (n) => ({
        flavor: { ...pinnedFlavor(Math.floor(n / 16), { 'hw:mem_page_size': '2MB' }), vcpus: 1 },
      })),
  },
];

function ordinary(options) {
  return Site.filled('spread', options);
}

/** Pinned hosts only, nearly full. One in 500 has 2 MiB pages. */
function numaHeavy({ hosts, seed }) {
  const pinned = fleet(hosts, seed, { pinnedOnly: true });
  for (let at = 0; at < hosts; at += 500)
    for (const node of pinned.hosts[at].numa) node.pages.push(RARE_PAGES);
  const site = Site.empty(pinned, 'spread', seed);
  site.fragment(seed);
  return site;
}

/** A batch, after the release of the last one's surplus. */
function placing(site, batch) {
  return () => {
    const instances = site.traffic.surplus();
    const release = {
      op: 'release',
      args: { instances },
      check: ({ released }) => assert.equal(released, instances.length),
    };
    const schedule = {
      op: 'schedule',
      args: { requests: site.draw(batch) },
      check: (outcomes) => site.traffic.record(outcomes),
    };
    return instances.length > 0 ? [release, schedule] : [schedule];
  };
}

/** Short-lived guests whose requests ask something that the engine has not met. */
function placingNovel(site, batch, seed, novelty) {
  const change = (_, n) => ({ availability_zone: undefined, group: undefined, ...novelty(n) });
  site.switchTo(varied(requests('spread', seed), change), 0, seed);
  return placing(site, batch);
}

function asking(op, check) {
  let n = 0;
  return () => [{ op, args: { request: { flavor: pinnedFlavor(n++, { 'hw:numa_nodes': '2' }) } }, check }];
}

/** Each `n` gives another size, for which no scan is cached. */
function pinnedFlavor(n, specs) {
  return { vcpus: 2, ram: 1024 + 2 * n, extra_specs: { ...PINNED, ...specs } };
}

function outsideRack(n) {
  const matchExpressions = [{ key: 'rack', operator: 'NotIn', values: [`rack-${n}`] }];
  return {
    nodeAffinity: {
      requiredDuringSchedulingIgnoredDuringExecution: { nodeSelectorTerms: [{ matchExpressions }] },
    },
  };
}

/** Each `n` forbids another set of the traits, one of which no host has. */
function withoutTraits(n) {
  const extra_specs = { [`trait:CUSTOM_T${n % 16}`]: 'forbidden', [`trait:CUSTOM_RARE_${n}`]: 'forbidden' };
  return { vcpus: 1, ram: 1024, disk: 10, extra_specs };
}
