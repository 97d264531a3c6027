import { Flag } from '../fleet/layout.js';
import type { ProfileFilter } from './filter.js';

export const compute: ProfileFilter<true> = {
  name: 'ComputeFilter',
  of: 'profile',
  reads: 'description',
  ask: () => true,
  compile: (_, hosts) => ({
    passes: (row) => hosts.isUp(row),
    explain: (row) => (hosts.has(row, Flag.ForcedDown) ? 'is forced down' : 'is down'),
  }),
};
