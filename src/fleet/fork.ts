// The state at one revision, handed to another thread while this one goes on changing it.
//
// Claims are not copied: they are pinned where they lie (claims/claim-table.ts). The hosts' descriptions are copied a
// slice at a time, and then, in the step that pins the claims, the hosts that changed meanwhile are copied again. That
// step is the fork's revision. Other objects never change in place, so they can be written out afterwards. Usage is
// not copied, since the other side adds it up from the claims.
import type { ObjectRecord } from '../model/records.js';
import { ClaimTable, type PinnedClaims } from './claims/claim-table.js';
import { HostTable } from './host-table.js';
import { Hosts, type HostDefaults } from './hosts.js';
import { blankLayout, type Layout } from './layout.js';
import type { HostsImage } from './shared-memory.js';
import { FleetState } from './state.js';
import type { Transaction } from './transaction.js';

/** Plain data. Whoever is sent it may read it until the fork is released. */
export interface FleetImage {
  readonly revision: number;
  readonly hosts: HostsImage;
  readonly claims: PinnedClaims;
  /** Lists in JSON, which laid end to end are the claims' texts, and the records of all but the hosts. */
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

const ROWS_PER_STEP = 8192;
const ITEMS_PER_STEP = 128;
/** A new layout undoes the copying. After this many, the rest is done without a pause. */
const MOST_RESTARTS = 3;

/** Pauses between small steps, and nothing may be uncommitted when it resumes. `atRevision` runs at the fork's. */
export function* fork(
  state: FleetState,
  transaction: Transaction,
  atRevision?: () => void,
): Generator<undefined, Fork, void> {
  const { hosts, ledger, catalog } = state;
  const layout = yield* copyDescriptions(hosts);
  const { revision } = transaction;
  atRevision?.();
  const hostsImage = hosts.memory.imageWith(layout);
  const objects = Object.values(catalog).map((records) => [...records.values()]);
  const claims = ledger.claims.pin();
  let release: (() => void) | undefined = () => ledger.claims.unpin(claims);
  try {
    const texts = yield* inJson(ledger.claims.records.texts.texts);
    const lists: Uint8Array[] = [];
    for (const records of objects) for (const list of yield* inJson(records)) lists.push(list);
    const own = [
      layout.facts,
      layout.words,
      ...layout.traitBits,
      ...layout.resources.map((each) => each.inventory),
    ];
    const made = {
      image: { revision, hosts: hostsImage, claims, texts, catalog: lists },
      transferable: [...own, ...[...texts, ...lists].map(({ buffer }) => buffer)] as ArrayBuffer[],
      release,
    };
    release = undefined;
    return made;
  } finally {
    release?.(); // It was abandoned at a pause.
  }
}

/** The copy is of the moment at which this returns. */
function* copyDescriptions(hosts: Hosts): Generator<undefined, Layout, void> {
  for (let restarts = 0; ; restarts++) {
    const { table, described, end } = hosts;
    const { layout } = table;
    const began = described.generation;
    const copy = new HostTable(blankLayout(layout, ArrayBuffer));
    const sources = table.descriptionColumns();
    const targets = copy.descriptionColumns();
    let rows = 0;
    for (const [at, source] of sources.entries()) {
      for (let from = 0; from < end; from += ROWS_PER_STEP) {
        const slice = source.subarray(from, Math.min(end, from + ROWS_PER_STEP));
        targets[at]!.set(slice, from);
        if ((rows += slice.length) < ROWS_PER_STEP || restarts === MOST_RESTARTS) continue;
        rows = 0;
        yield;
      }
    }
    if (hosts.table.layout !== layout || !described.reaches(began)) continue;
    for (const row of described.since(began))
      sources.forEach((source, at) => (targets[at]![row] = source[row]!));
    return copy.layout;
  }
}

function* inJson(items: readonly unknown[]): Generator<undefined, Uint8Array[], void> {
  const lists: Uint8Array[] = [];
  const encoder = new TextEncoder();
  for (let from = 0, { length } = items; from < length; from += ITEMS_PER_STEP) {
    lists.push(encoder.encode(JSON.stringify(items.slice(from, from + ITEMS_PER_STEP))));
    yield;
  }
  return lists;
}

function* fromJson<T>(lists: readonly Uint8Array[]): Iterable<T> {
  const decoder = new TextDecoder();
  for (const list of lists) yield* JSON.parse(decoder.decode(list)) as T[];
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
