import type { ClassWeigher } from './weigher.js';

/** Keeps a moving guest in its cell while the cell has room. */
export const crossCell: ClassWeigher<string> = {
  name: 'CrossCellWeigher',
  of: 'class',
  reads: 'description',
  multiplier: 'cross_cell_move_weight_multiplier',
  scale: 'range',
  preScore: ({ preferredCell }) => preferredCell,
  compile: (cell, hosts) => (row) => (hosts.identity(row).cell === cell ? 1 : -1),
};
