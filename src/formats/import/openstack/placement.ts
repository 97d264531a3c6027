// One resource provider's inventories or traits. Neither names its provider.
import type { Inventory } from '../../../model/host.js';
import { compact } from '../../../model/primitives.js';
import type { Findings } from '../findings.js';
import type { Entry } from './entry.js';

export function readInventories(entries: Entry[]): Findings {
  const inventory = new Map<string, Inventory>();
  for (const entry of entries) {
    const resource = entry.text('resource_class') ?? entry.missing('resource_class');
    if (inventory.has(resource))
      throw entry.fault('a class comes twice; give each provider a file of its own');
    inventory.set(resource, inventoryOf(entry));
  }
  return { provider: { inventory: Object.fromEntries(inventory) } };
}

function inventoryOf(entry: Entry): Inventory {
  return compact({
    total: entry.number('total') ?? entry.missing('total'),
    reserved: entry.number('reserved'),
    allocation_ratio: entry.number('allocation_ratio'),
    min_unit: entry.number('min_unit'),
    max_unit: entry.number('max_unit'),
    step_size: entry.number('step_size'),
  });
}

export function readTraits(entries: Entry[]): Findings {
  return { provider: { traits: entries.map((entry) => entry.text('name') ?? entry.missing('name')) } };
}
