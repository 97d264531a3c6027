import { Flag } from '../fleet/layout.js';
import type { ClassFilter } from './filter.js';
import { flagTest, traitTests } from './word-tests.js';

const DISABLED = 'COMPUTE_STATUS_DISABLED';

export const enabled: ClassFilter<true> = {
  name: 'enabled',
  of: 'class',
  reads: 'description',
  preFilter: () => true,
  compile(_, hosts) {
    const marked = hosts.layout.traitNames.indexOf(DISABLED);
    return {
      words: [flagTest(hosts, Flag.Enabled), ...traitTests(hosts, [DISABLED], false)],
      passes: (row) => hosts.has(row, Flag.Enabled) && !(marked >= 0 && hosts.hasTrait(row, marked)),
      explain(row) {
        const reason = hosts.identity(row).disabled_reason;
        return reason ? `is disabled: ${reason}` : 'is disabled';
      },
    };
  },
};
