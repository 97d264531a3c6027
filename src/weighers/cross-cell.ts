import type { ProfileWeigher } from './weigher.js';

/** Keeps a moving guest in its cell while the cell has room. */
export const crossCell: ProfileWeigher<string> = {
  name: 'CrossCellWeigher',
  of: 'profile',
  reads: 'description',
  multiplier: 'cross_cell_move_weight_multiplier',
  scale: 'range',
  ask: ({ preferredCell }) => preferredCell,
  compile: (cell, hosts) => (row) => (hosts.identity(row).cell === cell ? 1 : -1),
};
