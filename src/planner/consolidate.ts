// Empties as many hosts as it can, by moving their guests to the others. An empty host has level 1.
import { GUESTS } from './packing.js';
import { rearrange } from './rearrange.js';
import type { Trial } from './trial.js';

/** It stops once `most` more hosts are empty. */
export function consolidate(trial: Trial, rows: readonly number[], most = Infinity): void {
  rearrange(trial, {
    purpose: 'consolidate',
    rows,
    solve(search, effort) {
      const { dimensions, limit, used } = search.packing;
      const [width, guests] = [dimensions.length, dimensions.indexOf(GUESTS)];
      search.aimAt({
        of: (host) => Number(used[host * width + guests] === 0),
        ceiling: (host, level, d) => (level > 0 && d === guests ? 1 - level : limit[host * width + d]!),
      });
      const wanted = search.total + most;
      search.fill(wanted);
      search.improve(effort, wanted);
      return wanted;
    },
  });
}
