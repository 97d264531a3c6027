import type { HostTable } from '../fleet/host-table.js';
import type { WordTest } from './filter.js';

export function flagTest({ words }: HostTable, set: number, clear = 0): WordTest {
  return { column: words.flags, mask: set | clear, wanted: set };
}

/** That a host states all of these traits or, if they are not `wanted`, none. */
export function traitTests(hosts: HostTable, traits: readonly string[], wanted: boolean): WordTest[] {
  const masks = new Map<Int32Array, number>();
  for (const trait of traits) {
    const bit = hosts.layout.traitNames.indexOf(trait);
    const column = bit < 0 ? undefined : hosts.traitBits[bit >>> 5];
    if (column) masks.set(column, (masks.get(column) ?? 0) | (1 << bit));
    else if (wanted) return [{ column: hosts.words.flags, mask: 0, wanted: 1 }]; // No host has it, so none can pass.
  }
  return [...masks].map(([column, mask]) => ({ column, mask, wanted: wanted ? mask : 0 }));
}
