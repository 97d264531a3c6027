// Replaces the allocations of some consumers, all or none.
import { conflict, invalid, quote } from '../../model/errors.js';
import { compact } from '../../model/values.js';
import type { Amounts } from '../../model/provider.js';
import type { Claim } from '../../model/records.js';
import type { OpWork } from '../../scheduler/work.js';
import { normalId } from '../uuid.js';
import type { Books } from './books.js';
import {
  claimFor,
  consumerId,
  generationOf,
  holdingsOf,
  NOBODY,
  writesOf,
  type Holdings,
} from './consumers.js';
import type { ResourceProvider } from './resource-provider.js';
import { CLASSES } from './vocabulary.js';

/** What a request says of one consumer. Old microversions have only `allocations`. */
export interface ConsumerWrite {
  readonly allocations: Readonly<Record<string, { readonly resources: Amounts }>>;
  readonly project_id?: string;
  readonly user_id?: string;
  readonly consumer_generation?: number | null;
  readonly consumer_type?: string;
}

/** Says how many of them are new. */
export function* allocate(books: Books, writes: Readonly<Record<string, ConsumerWrite>>): OpWork<number> {
  const { state, core } = books;
  const changes: { id: string; write: ConsumerWrite; old: Claim | undefined; holdings: Holdings }[] = [];
  const touched = new Set<ResourceProvider>();
  const demands: { provider: ResourceProvider; resource: string; usedBefore: number }[] = [];
  for (const [id, write] of distinct(writes, 'consumer', (given) => consumerId(books, given))) {
    if (books.mustPause) yield* books.pause();
    const old = state.ledger.get(id);
    checkConsumer(id, write, old);
    const holdings = readHoldings(books, write);
    changes.push({ id, write, old, holdings });
    if (old === undefined && holdings.size > 0) core.tombstones.check([id], '');
    for (const provider of (old && holdings.size === 0 ? holdingsOf(books, old) : holdings).keys())
      touched.add(provider);
    for (const [provider, amounts] of holdings) {
      for (const resource in amounts) {
        checkUnits(provider, resource, amounts[resource]!);
        demands.push({ provider, resource, usedBefore: provider.used(resource) });
      }
    }
  }

  for (const { id, write, old, holdings } of changes) {
    if (books.mustPause) yield* books.pause();
    if (holdings.size > 0) core.transaction.put(claimFor(books, id, holdings, old, ownerOf(write, old)));
    else if (old) core.transaction.remove(state.ledger.claims.slotOf(id), 'released');
  }
  // Judged afterwards, so that what one consumer gives up is there for another. A write that makes an overfilled
  // provider no fuller is let through, or its guests could never be moved off it.
  for (const { provider, resource, usedBefore } of demands) {
    const [used, limit] = [provider.used(resource), provider.limit(resource)];
    if (used <= limit || used <= usedBefore) continue;
    throw conflict(
      'no_room',
      `${provider.label} would have ${used} ${resource} in use, and its capacity is ${limit}`,
    );
  }
  books.advance(touched);
  return changes.filter(({ old, holdings }) => old === undefined && holdings.size > 0).length;
}

/** By UUID, in its usual spelling unless `idOf` gives another. */
export function distinct<T>(
  byId: Readonly<Record<string, T>>,
  noun: string,
  idOf = normalId,
): Map<string, T> {
  const found = new Map<string, T>();
  for (const key in byId) {
    const id = idOf(key);
    if (found.size === found.set(id, byId[key]!).size) throw invalid('', `the ${noun} ${id} is named twice`);
  }
  return found;
}

export function checkNotMoving({ instance, details }: Claim): void {
  if (details?.move)
    throw conflict('moving', `billet is moving ${quote(instance)}; confirm or revert that first`);
}

function checkConsumer(
  id: string,
  { consumer_generation: given }: ConsumerWrite,
  old: Claim | undefined,
): void {
  const generation = old ? generationOf(old) : null;
  // Nova looks for the first three words.
  if (given !== undefined && given !== generation)
    throw conflict(
      'concurrent_update',
      `consumer generation conflict: that of ${id} is ${generation}, not ${given}`,
    );
  if (old) checkNotMoving(old);
}

function readHoldings(books: Books, { allocations }: ConsumerWrite): Holdings {
  const holdings = new Map<ResourceProvider, Amounts>();
  for (const [uuid, { resources }] of distinct(allocations, 'provider')) {
    const provider = books.directory.withUuid(uuid);
    if (provider === undefined) throw invalid('', `there is no resource provider ${uuid} to allocate from`);
    CLASSES.check(books, Object.keys(resources));
    holdings.set(provider, resources);
  }
  return holdings;
}

function checkUnits(provider: ResourceProvider, resource: string, amount: number): void {
  if (provider.gives(resource, amount)) return;
  const cause = provider.listing.classes.includes(resource)
    ? `cannot give ${amount} ${resource} to one consumer: see its min_unit, max_unit and step_size`
    : `has no inventory of ${resource}`;
  throw conflict('no_room', `${provider.label} ${cause}`);
}

function ownerOf({ project_id, user_id = NOBODY, consumer_type }: ConsumerWrite, old: Claim | undefined) {
  const type = consumer_type ?? old?.details?.consumer?.type;
  return {
    project: project_id,
    consumer: compact({ writes: old ? writesOf(old) + 1 : 1, user: user_id, type }),
  };
}
