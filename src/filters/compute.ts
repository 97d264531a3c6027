import { Flag } from '../fleet/layout.js';
import type { ClassFilter } from './filter.js';
import { flagTest } from './word-tests.js';

export const compute: ClassFilter<true> = {
  name: 'ComputeFilter',
  of: 'class',
  reads: 'description',
  preFilter: () => true,
  compile: (_, hosts) => ({
    words: [flagTest(hosts, Flag.Up, Flag.ForcedDown)],
    passes: (row) => hosts.isUp(row),
    explain: (row) => (hosts.has(row, Flag.ForcedDown) ? 'is forced down' : 'is down'),
  }),
};
