import { Flag } from '../fleet/layout.js';
import type { ClassFilter } from './filter.js';

export const compute: ClassFilter<true> = {
  name: 'ComputeFilter',
  of: 'class',
  reads: 'description',
  preFilter: () => true,
  compile: (_, hosts) => ({
    passes: (row) => hosts.isUp(row),
    explain: (row) => (hosts.has(row, Flag.ForcedDown) ? 'is forced down' : 'is down'),
  }),
};
