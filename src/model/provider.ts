import { Type, type Static } from '@sinclair/typebox';
import { Inventory, Traits } from './host.js';
import { Amount, MAP_KEY, MapOf, Name, Names, optional, Strict, SYMBOL } from './primitives.js';

/** A provider of resources that is not a host: a child of one, or a pool that hosts share. */
export const Provider = Strict({
  // It is a key in `allocations`.
  name: Type.String({ pattern: MAP_KEY, maxLength: 255 }),
  ...optional({
    uuid: Name,
    parent: Name,
    member_of: Names,
    shared_with: Names,
    inventory: MapOf(Inventory, SYMBOL),
    traits: Traits,
  }),
});
export type Provider = Static<typeof Provider>;

/** How Placement marks a sharing provider. */
export const SHARING_TRAIT = 'MISC_SHARES_VIA_AGGREGATE';
/** The largest amount in one of Placement's inventories. */
export const MAX_INT = 2 ** 31 - 1;

/** By resource class. */
export type Amounts = Readonly<Record<string, number>>;

/** What a guest has of each provider, by name. */
export const Allocations = MapOf(MapOf(Amount, SYMBOL));
export type Allocations = Readonly<Record<string, Amounts>>;

/** `amounts` less all that `others` have of them. A class that is used up is left out. */
export function remainder(amounts: Amounts, others: Iterable<Amounts>): Amounts {
  const left: Record<string, number> = {};
  for (const resource in amounts) {
    let amount = amounts[resource]!;
    for (const other of others) amount -= other[resource] ?? 0;
    if (amount > 0) left[resource] = amount;
  }
  return left;
}

export function sumOf(parts: Iterable<Amounts>): Amounts {
  const sum: Record<string, number> = {};
  for (const part of parts)
    for (const resource in part) sum[resource] = (sum[resource] ?? 0) + part[resource]!;
  return sum;
}
