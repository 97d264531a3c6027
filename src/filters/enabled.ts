import { Flag } from '../fleet/layout.js';
import type { ProfileFilter } from './filter.js';

export const enabled: ProfileFilter<true> = {
  name: 'enabled',
  of: 'profile',
  reads: 'description',
  ask: () => true,
  compile(_, hosts) {
    const marked = hosts.layout.traitNames.indexOf('COMPUTE_STATUS_DISABLED');
    return {
      passes: (row) => hosts.has(row, Flag.Enabled) && !(marked >= 0 && hosts.hasTrait(row, marked)),
      explain(row) {
        const reason = hosts.identity(row).disabled_reason;
        return reason ? `is disabled: ${reason}` : 'is disabled';
      },
    };
  },
};
