import { quote } from '../model/errors.js';
import type { ProfileFilter } from './filter.js';

export const cell: ProfileFilter<string> = {
  name: 'cell',
  of: 'profile',
  reads: 'description',
  ask: ({ requiredCell }) => requiredCell,
  compile: (wanted, hosts) => ({
    passes: (row) => hosts.identity(row).cell === wanted,
    explain: () => `is not in cell ${quote(wanted)}`,
  }),
};
