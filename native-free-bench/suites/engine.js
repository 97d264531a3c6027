// What a placement and its release cost in the engine alone: no socket, codec or journal.
import { churn, microseconds } from '../in-process/churn.js';
import { CLIFFS } from '../in-process/cliffs.js';
import { Site } from '../in-process/site.js';
import { alternate, median } from '../statistics.js';
import { requests } from '../workload.js';

export const defaults = { hosts: 10_000, perHost: 25, seconds: 0.15, rounds: 3 };

export async function run(options) {
  const { seconds, rounds, seed } = options;
  const ordinary = Site.filled('spread', options);
  const cases = [
    { name: 'pack', load: () => churn(Site.filled('pack', options)) },
    { name: 'unique', load: uniqueRequests },
    ...CLIFFS,
  ];
  const rows = [];
  if (options.wants('spread')) {
    const us = median(Array.from({ length: rounds }, () => microseconds(churn(ordinary), seconds)));
    rows.push({ case: 'spread', unit: 'placement', us, ordinary_us: us, ratio: 1 });
  }
  for (const [at, { name, unit = 'placement', load }] of cases.entries()) {
    if (!options.wants(name)) continue;
    // The ordinary site goes on with its own seed, so no case repeats one of its ids.
    const special = load(ordinary, seed + 1 + at);
    const pair = [special, churn(ordinary, special.batch)];
    const [us, ordinary_us] = (await alternate(pair, rounds, (each) => microseconds(each, seconds))).map(
      median,
    );
    rows.push({ case: name, unit, us, ordinary_us, ratio: us / ordinary_us });
  }
  return {
    rows,
    notes: [
      'us: microseconds a unit. A placement includes one release.',
      'ordinary_us: a `spread` placement, timed in turns with the case and in batches of the same size.',
    ],
  };
}

/** It starts from the guests of `spread`, since a fill of its own would take longer than any case. */
function uniqueRequests(ordinary, seed) {
  const site = ordinary.copy(seed);
  site.continueWith(requests('unique', seed), seed);
  return churn(site);
}
