import { quote } from '../model/errors.js';
import type { ClassFilter } from './filter.js';

export const cell: ClassFilter<string> = {
  name: 'cell',
  of: 'class',
  reads: 'description',
  preFilter: ({ requiredCell }) => requiredCell,
  compile: (wanted, hosts) => ({
    passes: (row) => hosts.identity(row).cell === wanted,
    explain: () => `is not in cell ${quote(wanted)}`,
  }),
};
