// Placement's list of providers, and one provider's inventories, traits or aggregates, none of which names it.
import type { Inventory } from '../../../model/host.js';
import { compact } from '../../../model/values.js';
import type { Findings } from '../findings.js';
import type { Warn } from '../warnings.js';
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

export function readProviders(entries: Entry[], warn: Warn): Findings {
  if (!entries[0]!.has('parent_provider_uuid'))
    warn('it names no parents; list with microversion 1.14 or later');
  const providerList = entries.map((entry) => ({
    uuid: entry.text('uuid') ?? entry.missing('uuid'),
    name: entry.text('name') ?? entry.missing('name'),
    parent: entry.text('parent_provider_uuid'),
  }));
  return { providerList };
}

export function readMemberships(entries: Entry[]): Findings {
  return { memberOf: entries.map((entry) => entry.text('uuid') ?? entry.missing('uuid')) };
}

export function readTraits(entries: Entry[]): Findings {
  return { provider: { traits: entries.map((entry) => entry.text('name') ?? entry.missing('name')) } };
}
