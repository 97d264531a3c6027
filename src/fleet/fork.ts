// The state at one revision, handed to another thread while this one goes on changing it.
//
// Claims are not copied: they are pinned where they lie (claims/claim-table.ts), in the step that ends the copying of
// the hosts' descriptions. That step is the fork's revision. Other objects never change in place, so they can be written
// out afterwards. Usage is not copied, since the other side adds it up from the claims.
import type { ObjectRecord } from '../model/records.js';
import { ClaimTable, type PinnedClaims } from './claims/claim-table.js';
import { copyDescriptions, giveBack } from './description-copy.js';
import { Hosts, type HostDefaults } from './hosts.js';
import type { HostsImage } from './shared-memory.js';
import { FleetState } from './state.js';
import type { Transaction } from './transaction.js';

/** Plain data. Whoever is sent it may read it until the fork is released. */
export interface FleetImage {
  readonly revision: number;
  readonly hosts: HostsImage;
  readonly claims: PinnedClaims;
  /** Lines of JSON, each a list. Those lists laid end to end are the claims' texts, and the records of all but the hosts. */
  readonly texts: readonly Uint8Array[];
  readonly catalog: readonly Uint8Array[];
}

export interface Fork {
  readonly image: FleetImage;
  /** The image's own buffers, which can be moved to the other thread instead of copied. */
  readonly transferable: ArrayBuffer[];
  /** To be called once, when nobody reads the image any more. */
  release(): void;
}

const ITEMS_PER_STEP = 128;
/** Sending a buffer costs something however short it is. */
const BUFFER_LENGTH = 64 * 1024;

/** Pauses between small steps, and nothing may be uncommitted when it resumes. `atRevision` runs at the fork's. */
export function* fork(
  state: FleetState,
  transaction: Transaction,
  atRevision?: () => void,
): Generator<undefined, Fork, void> {
  const { hosts, ledger, catalog } = state;
  const copy = yield* copyDescriptions(hosts);
  const { revision } = transaction;
  atRevision?.();
  const hostsImage = hosts.memory.imageWith(copy.table.layout);
  const objects = Object.values(catalog).map((records) => [...records.values()]);
  const claims = ledger.claims.pin();
  let release: (() => void) | undefined = () => {
    ledger.claims.unpin(claims);
    giveBack(hosts, copy);
  };
  try {
    const texts = yield* inJson(ledger.claims.records.texts.texts);
    const lists: Uint8Array[] = [];
    for (const records of objects) for (const list of yield* inJson(records)) lists.push(list);
    const made = {
      image: { revision, hosts: hostsImage, claims, texts, catalog: lists },
      transferable: [...texts, ...lists].map(({ buffer }) => buffer) as ArrayBuffer[],
      release,
    };
    release = undefined;
    return made;
  } finally {
    release?.(); // It was abandoned at a pause.
  }
}

function* inJson(items: readonly unknown[]): Generator<undefined, Uint8Array[], void> {
  const buffers: Uint8Array[] = [];
  let lines = '';
  for (let from = 0, { length } = items; from < length; from += ITEMS_PER_STEP) {
    lines += `\n${JSON.stringify(items.slice(from, from + ITEMS_PER_STEP))}`;
    if (lines.length >= BUFFER_LENGTH || from + ITEMS_PER_STEP >= length) {
      buffers.push(new TextEncoder().encode(lines));
      lines = '';
    }
    yield;
  }
  return buffers;
}

function* fromJson<T>(buffers: readonly Uint8Array[]): Iterable<T> {
  for (const buffer of buffers)
    for (const line of new TextDecoder().decode(buffer).split('\n').slice(1)) yield* JSON.parse(line) as T[];
}

export function catalogOf({ catalog }: FleetImage): Iterable<ObjectRecord> {
  return fromJson(catalog);
}

export function textsOf({ texts }: FleetImage): (string | undefined)[] {
  return Array.from(fromJson<string | null>(texts), (text) => text ?? undefined);
}

/** A state of its own, which can be changed freely. */
export function openFork(image: FleetImage, defaults: HostDefaults): FleetState {
  const claims = new ClaimTable({ ...image.claims, texts: textsOf(image) });
  return new FleetState(new Hosts(defaults, image.hosts), catalogOf(image), claims);
}
