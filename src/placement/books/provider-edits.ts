// Placement's writes to a provider, as edits of the fleet. Its place decides what it is stored as: a root is a host,
// unless it has the sharing trait. Names are billet's keys, so a new name or place is a new object.
import { commitEditsInSteps, putOf } from '../../engine/edits/commit.js';
import type { Edit } from '../../engine/edits/edit.js';
import { conflict, quote, tooLarge } from '../../model/errors.js';
import type { Aggregate } from '../../model/fleet.js';
import type { Inventory } from '../../model/host.js';
import { LIMITS } from '../../model/limits.js';
import { compact } from '../../model/values.js';
import { SHARING_TRAIT } from '../../model/provider.js';
import type { Claim } from '../../model/records.js';
import { allocationsOf } from '../../model/views.js';
import type { OpWork } from '../../scheduler/work.js';
import { parseUuid } from '../uuid.js';
import { checkNotMoving } from './allocate.js';
import type { Books } from './books.js';
import { claimFor, eachConsumerOf } from './consumers.js';
import type { ResourceProvider } from './resource-provider.js';

export type Inventories = Readonly<Record<string, Inventory>>;

/** All that Placement says of a provider. `parent` and `aggregates` are billet's names. */
export interface Description {
  readonly name: string;
  readonly uuid: string;
  readonly parent: string | undefined;
  readonly inventory: Inventories;
  readonly traits: readonly string[];
  readonly aggregates: readonly string[];
}

const storedKind = ({ listing }: ResourceProvider) => (listing.row === undefined ? 'providers' : 'hosts');
const kindFor = ({ parent, traits }: Description) =>
  parent === undefined && !traits.includes(SHARING_TRAIT) ? 'hosts' : 'providers';

export function inventoriesOf({ state }: Books, provider: ResourceProvider): Inventories {
  return state.record(storedKind(provider), provider.name)!.value!.inventory ?? {};
}

export function* createProvider(
  books: Books,
  name: string,
  uuid: string,
  parent: string | undefined,
): OpWork<ResourceProvider> {
  yield* save(books, undefined, { name, uuid, parent, inventory: {}, traits: [], aggregates: [] });
  books.put('provider_generations', name, { generation: 0 });
  return books.directory.named(name)!;
}

export function* deleteProvider(books: Books, provider: ResourceProvider): OpWork<void> {
  yield* save(books, provider, undefined);
}

/** `step` is added to its generation. */
export function* updateProvider(
  books: Books,
  old: ResourceProvider,
  changes: Partial<Omit<Description, 'uuid'>>,
  step: 0 | 1,
): OpWork<ResourceProvider> {
  const { directory, state } = books;
  const { name, uuid, parent, listing } = old;
  const [inventory, traits] = [inventoriesOf(books, old), [...listing.traits.names]];
  const next = { name, uuid, parent, inventory, traits, aggregates: listing.aggregates, ...changes };
  checkUnused(
    old,
    listing.classes.filter((resource) => !Object.hasOwn(next.inventory, resource)),
  );

  const generations = new Map([[next.name, books.generationOf(old) + step]]);
  for (const child of next.name === name ? [] : state.providers.children.get(name))
    generations.set(child, books.generationOf(directory.named(child)!));
  const isMoved = next.name !== name || next.parent !== parent || kindFor(next) !== storedKind(old);
  const guests = isMoved ? yield* guestsBelow(books, old) : [];

  for (const { instance } of guests)
    books.core.transaction.remove(state.ledger.claims.slotOf(instance), 'released');
  yield* save(books, old, next);
  for (const claim of guests) {
    if (books.mustPause) yield* books.pause();
    putBack(books, claim, (each) => (each === name ? next.name : each));
  }
  for (const [key, generation] of generations) books.put('provider_generations', key, { generation });
  return directory.named(next.name)!;
}

export function checkUnused(
  provider: ResourceProvider,
  classes: readonly string[],
  reason = 'inventory.inuse',
): void {
  const used = classes.filter((resource) => provider.used(resource) > 0);
  if (used.length > 0) throw conflict(reason, `consumers still hold ${used.join(', ')} of ${provider.label}`);
}

/** Those whose host may change with this provider's name or place. */
function* guestsBelow(books: Books, top: ResourceProvider): OpWork<Claim[]> {
  const guests = new Map<string, Claim>();
  const most = LIMITS.instances_per_request;
  const note = (claim: Claim) => {
    checkNotMoving(claim);
    if (guests.set(claim.instance, claim).size > most)
      throw tooLarge('', `${quote(top.name)} has over ${most} consumers, so it must stay as it is`);
  };
  if (top.listing.row !== undefined) books.state.ledger.guestsOn([top.listing.row]).forEach(note);
  for (const each of books.directory.treeOf(top)) yield* eachConsumerOf(books, each, note);
  return [...guests.values()];
}

function putBack(books: Books, old: Claim, renamed: (name: string) => string): void {
  const held = Object.entries(allocationsOf(old));
  const holdings = new Map(held.map(([name, amounts]) => [books.directory.named(renamed(name))!, amounts]));
  const owner = { project: old.project, consumer: old.details?.consumer };
  const claim = claimFor(books, old.instance, holdings, old.with({ host: renamed(old.host) }), owner);
  // Unlike a write to the consumer, this is no sign that it runs.
  const { expiresAt, hasRun } = old.details ?? {};
  books.core.transaction.put(claim.with({ details: compact({ ...claim.details, expiresAt, hasRun }) }));
  books.state.ledger.suspect(books.state.ledger.rowOf(old.instance)!);
}

function* save(books: Books, old: ResourceProvider | undefined, next: Description | undefined): OpWork<void> {
  const { state } = books;
  const edits: Edit[] = [];
  const isKept = old && next && old.name === next.name && storedKind(old) === kindFor(next);
  if (old && !isKept) edits.push({ kind: storedKind(old), key: old.name, value: undefined, path: '' });
  if (next) edits.push(objectOf(books, old, next, isKept === true));
  for (const child of old && next && !isKept ? state.providers.children.get(old.name) : [])
    edits.push(putOf('providers', { ...state.get('providers', child)!, parent: next!.name }, ''));
  const wasHost = old && storedKind(old) === 'hosts' ? old : undefined;
  const willBeHost = next && kindFor(next) === 'hosts' ? next : undefined;
  edits.push(...aggregateEdits(books, wasHost, willBeHost));
  for (const key of wasHost && !isKept ? state.naming.datasets.get(wasHost.name) : []) {
    const dataset = state.get('datasets', key)!;
    const cached_on = dataset.cached_on!.flatMap((host) =>
      host === wasHost!.name ? (willBeHost?.name ?? []) : host,
    );
    edits.push(putOf('datasets', { ...dataset, cached_on }, ''));
  }
  yield* commitEditsInSteps(books.core, edits);
  books.directory.catchUp();
}

function objectOf(
  { state }: Books,
  old: ResourceProvider | undefined,
  next: Description,
  isKept: boolean,
): Edit {
  const { name, parent, inventory } = next;
  const [traits, aggregates] = [[...next.traits], [...next.aggregates]];
  const kind = kindFor(next);
  const before = old && state.record(kind, old.name)?.value;
  const uuid = isKept ? before!.uuid : next.uuid;
  if (kind === 'hosts') return putOf(kind, { ...before, name, uuid, inventory, traits }, '');
  if (parent !== undefined)
    return putOf(kind, { name, uuid, parent, inventory, traits, member_of: aggregates }, '');
  const others = traits.filter((trait) => trait !== SHARING_TRAIT);
  return putOf(kind, { name, uuid, inventory, traits: others, shared_with: aggregates }, '');
}

/** An aggregate lists its hosts, where other providers list their aggregates. */
function aggregateEdits(
  { state }: Books,
  old: ResourceProvider | undefined,
  next: Description | undefined,
): Edit[] {
  const [before, after] = [old?.listing.aggregates ?? [], next?.aggregates ?? []];
  const { service } = old ? state.hosts.table.identity(old.listing.row!) : {};
  // An aggregate may list the host by its service, which stands for its other nodes too.
  const without = (listed: string) =>
    (listed === service ? state.hosts.services.get(service) : [listed]).filter((each) => each !== old?.name);
  return [...new Set([...before, ...after])].flatMap((name): Edit[] => {
    if (old?.name === next?.name && before.includes(name) && after.includes(name)) return [];
    const aggregate = state.get('aggregates', name) ?? { name };
    const hosts = (aggregate.hosts ?? []).flatMap(without).concat(after.includes(name) ? next!.name : []);
    if (hosts.length > 0 || !isBare(aggregate)) return [putOf('aggregates', { ...aggregate, hosts }, '')];
    return [{ kind: 'aggregates', key: name, value: undefined, path: '' }];
  });
}

/** In Placement an aggregate is only its members' mark, and goes with the last of them. */
function isBare({ name, availability_zone, metadata = {} }: Aggregate): boolean {
  return (
    parseUuid(name) !== undefined && availability_zone === undefined && Object.keys(metadata).length === 0
  );
}
