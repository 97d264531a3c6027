// A consumer is a guest, and its allocations are its claim.
import { hasHardware, withProviders } from '../../fleet/charge.js';
import { HARDWARE } from '../../fleet/claims/claim-record.js';
import type { InlineFlavor } from '../../model/fleet.js';
import { compact, own } from '../../model/values.js';
import { remainder, sumOf, type Allocations, type Amounts } from '../../model/provider.js';
import { Claim, type ClaimDetails, type GuestSpec } from '../../model/records.js';
import { allocationsOf, arrivalOf, resourcesOf } from '../../model/views.js';
import type { OpWork } from '../../scheduler/work.js';
import { normalId } from '../uuid.js';
import type { Books } from './books.js';
import type { ResourceProvider } from './resource-provider.js';

/** Placement's own stand-in for a project or user that it was never told. */
export const NOBODY = '00000000-0000-0000-0000-000000000000';
export const UNKNOWN_TYPE = 'unknown';

export type Holdings = ReadonlyMap<ResourceProvider, Amounts>;

export const projectOf = ({ project }: Claim) => project ?? NOBODY;
export const userOf = ({ details }: Claim) => details?.consumer?.user ?? NOBODY;
export const typeOf = ({ details }: Claim) => details?.consumer?.type ?? UNKNOWN_TYPE;
export const writesOf = ({ details }: Claim) => details?.consumer?.writes ?? 1;

/** It also rises when billet's own API begins or ends a move of the guest, or retries it. */
export function generationOf(claim: Claim): number {
  const { move, moveRevision, retried } = claim.details ?? {};
  const ofMoves = moveRevision === undefined ? 0 : 2 * moveRevision + (move ? 0 : 1);
  return writesOf(claim) + ofMoves + (retried?.hosts.length ?? 0);
}

/** Placement respells a UUID, but billet's own API takes any text as an id and keeps it as it is. */
export function consumerId({ state }: Books, given: string): string {
  const normal = normalId(given);
  return normal !== given && state.ledger.get(given) ? given : normal;
}

/** By provider's name. A moving guest holds both its claims. */
export function heldBy(claim: Claim): Allocations {
  const move = claim.details?.move;
  if (move === undefined) return allocationsOf(claim);
  const both = [allocationsOf(claim), allocationsOf(arrivalOf(claim, move))];
  const sums = both.flatMap(Object.keys).map((name) => {
    const sum = sumOf(both.map((each) => own(each, name) ?? {}));
    return [name, remainder(sum, [own(move.reused, name) ?? {}])] as const;
  });
  return Object.fromEntries(sums);
}

export function holdingsOf({ directory }: Books, claim: Claim): Holdings {
  return new Map(Object.entries(heldBy(claim)).map(([name, amounts]) => [directory.named(name)!, amounts]));
}

/** The guests of a provider's own host, if they account for all that is drawn on it. They nearly always do. */
function consumersNear({ state, directory }: Books, provider: ResourceProvider): Claim[] | undefined {
  const { row } = directory.rootOf(provider).listing;
  const shareOf = (claim: Claim) => own(heldBy(claim), provider.name);
  const near = (row === undefined ? [] : state.ledger.guestsOn([row])).filter(shareOf);
  const sum = sumOf(near.map((claim) => shareOf(claim)!));
  const drawn = [...state.providers.usageOf(provider.name).keys()];
  return drawn.every((resource) => sum[resource] === provider.used(resource)) ? near : undefined;
}

/** Visits each guest that holds some of a provider now, with what it holds. */
export function* eachConsumerOf(
  books: Books,
  provider: ResourceProvider,
  visit: (claim: Claim, amounts: Amounts) => void,
): OpWork<void> {
  const { ledger } = books.state;
  const { name, listing } = provider;
  const offer = (claim: Claim) => {
    const amounts = own(heldBy(claim), name);
    if (amounts) visit(claim, amounts);
  };
  const near = consumersNear(books, provider);
  if (near) return near.forEach(offer);

  // Any other guest that draws on it has its name in its hardware.
  const known = listing.row === undefined ? [] : ledger.residentsOn(listing.row);
  const ids = new Set([...known.map(({ instance }) => instance), ...ledger.arrivals.keys()]);
  for (const id of ids) offer(ledger.get(id)!);
  const { records } = ledger.claims;
  const quoted = JSON.stringify(name);
  yield* books.eachClaim((slot) => {
    if (!records.texts.texts[records.word(slot, HARDWARE)]?.includes(quoted)) return;
    const claim = ledger.claims.claimAt(slot);
    if (!ids.has(claim.instance)) offer(claim);
  });
}

/**
 * The claim that holds exactly this. A guest that stays on its host keeps what only billet's own API knows of it: its
 * zone, group and constraints and, while its sums stay the same too, its flavor, pins and devices.
 */
export function claimFor(
  books: Books,
  instance: string,
  holdings: Holdings,
  old: Claim | undefined,
  { project, consumer }: { project: string | undefined; consumer: ClaimDetails['consumer'] },
): Claim {
  const host = hostFor(books, holdings, old?.host);
  const resources = sumOf(holdings.values());
  const stayed = old?.host === host.name ? old : undefined;
  const same = stayed && areEqual(resourcesOf(stayed.spec, stayed.seat), resources) ? stayed : undefined;
  const others = [...holdings].filter(([provider]) => provider !== host || host.listing.row === undefined);
  const drawn = Object.fromEntries(others.map(([{ name }, amounts]) => [name, amounts]));
  const hardware = hasHardware(same?.seat) ? { ...same!.seat!, providers: undefined } : undefined;
  const { moveRevision, retried } = old?.details ?? {};
  const details = {
    ...stayed?.details,
    expiresAt: undefined,
    moveRevision,
    retried,
    hasRun: true,
    consumer,
  } as const;
  return new Claim(
    instance,
    host.name,
    old?.revision ?? books.core.transaction.nextRevision,
    stayed?.weight ?? 0,
    same?.spec ?? specOf(resources),
    project,
    stayed?.zone,
    stayed?.group,
    withProviders(hardware, others.length > 0 ? drawn : undefined),
    compact(details),
  );
}

/** The root of a tree that it draws on, where its memory is if it has a choice; or else some sharing provider. */
function hostFor({ directory }: Books, holdings: Holdings, present: string | undefined): ResourceProvider {
  let host: ResourceProvider | undefined;
  for (const [provider, amounts] of holdings) {
    const root = directory.rootOf(provider);
    if (root.listing.row === undefined) continue;
    if (root.name === present) return root;
    if (host === undefined || amounts.MEMORY_MB) host = root;
  }
  return host ?? [...holdings.keys()][0]!;
}

function areEqual(a: Amounts, b: Amounts): boolean {
  return Object.keys({ ...a, ...b }).every((resource) => a[resource] === b[resource]);
}

/** With a flavor that asks for these very amounts, so that billet's weighers count the guest and its plans can move it. */
function specOf(resources: Amounts): GuestSpec {
  const { VCPU = 0, MEMORY_MB = 0, DISK_GB = 0, ...others } = resources;
  const flavor: InlineFlavor = { vcpus: VCPU + (others.PCPU ?? 0) || 1, ram: MEMORY_MB || 1, disk: DISK_GB };
  const stated = Object.entries({
    ...others,
    ...(VCPU !== flavor.vcpus && { VCPU }),
    ...(MEMORY_MB !== flavor.ram && { MEMORY_MB }),
  });
  if (stated.length > 0)
    flavor.extra_specs = Object.fromEntries(
      stated.map(([name, amount]) => [`resources:${name}`, String(amount)]),
    );
  return {
    flavor,
    image: undefined,
    flavorByName: false,
    imageByName: false,
    bootFromVolume: false,
    resources,
  };
}
