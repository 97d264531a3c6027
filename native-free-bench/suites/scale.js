// How the engine's rate holds up as the fleet grows.
import { mkdir, writeFile } from 'node:fs/promises';
import { dirname } from 'node:path';
import { churn, microseconds } from '../in-process/churn.js';
import { BATCH, Site } from '../in-process/site.js';
import { rateChart } from '../report/chart.js';
import { alternate, median } from '../statistics.js';
import { PROFILES } from '../workload.js';

export const defaults = { hosts: 100_000, perHost: 10, seconds: 0.5, rounds: 3 };

const SIZES = [100, 300, 1000, 3000, 10_000, 30_000, 100_000, 300_000];
/**
 * In a smaller fleet, the traits of many a `unique` request are on no host of its zone. A larger one takes
 * minutes to fill with them.
 */
const HOSTS = { unique: [1000, 30_000] };

export async function run(options) {
  const { perHost, seconds, rounds, svg } = options;
  const sizes = [...SIZES.filter((size) => size < options.hosts), options.hosts];
  const rows = [];
  for (const profile of PROFILES.filter(options.wants)) {
    const [least, most] = HOSTS[profile] ?? [0, Infinity];
    const fleets = sizes.filter((hosts) => hosts >= least && hosts <= most);
    // A batch must not add much to the fill of a small fleet.
    const loads = fleets.map((hosts) =>
      churn(Site.filled(profile, { ...options, hosts }), Math.min(BATCH, hosts)),
    );
    const costs = (await alternate(loads, rounds, (load) => microseconds(load, seconds))).map(median);
    rows.push(
      ...costs.map((us, at) => ({ case: profile, hosts: fleets[at], per_s: 1e6 / us, ratio: costs[0] / us })),
    );
  }
  if (svg !== undefined && rows.length > 0) {
    await mkdir(dirname(svg), { recursive: true });
    await writeFile(
      svg,
      rateChart(rows, `Engine in process, ${perHost} guests a host, one release for each placement`),
    );
  }
  return {
    rows,
    notes: ["per_s: placements a second, each with a release. ratio: to the case's smallest fleet."],
  };
}
