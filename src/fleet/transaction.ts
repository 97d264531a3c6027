import type { Claim, Departure, Entry, ObjectRecord } from '../model/records.js';
import { finish, ITEMS_PER_STEP, MIDWAY, type Steps } from '../model/steps.js';
import { readClaim, readId } from './claims/claim-record.js';
import { NO_SLOT, type RecordPages } from './claims/record-pages.js';
import { noteDepartures } from './departures.js';
import type { FleetState } from './state.js';

/** All that one revision changed, with its claims as slots. Those are good only until the listener returns. */
export interface Commit {
  readonly revision: number;
  readonly objects: readonly ObjectRecord[];
  readonly records: RecordPages;
  readonly released: readonly number[];
  readonly lapsed: readonly number[];
  readonly claimed: readonly number[];
  /** Beside those of released and lapsed claims from their own hosts. */
  readonly departures?: readonly Departure[];
  /** What each of the `objects` was before. */
  readonly previous?: readonly (ObjectRecord | undefined)[];
  /** For each of the `claimed` that replaced a claim: its place in that list, and the old claim's slot. */
  readonly replaced?: readonly (readonly [place: number, slot: number])[];
}

/** The same as plain data. */
export function entryOf({ revision, objects, records, released, lapsed, claimed }: Commit): Entry {
  return {
    revision,
    objects,
    released: released.map((slot) => records.read(slot, readId)),
    lapsed: lapsed.map((slot) => records.read(slot, readId)),
    claims: claimed.map((slot) => records.read(slot, readClaim)),
  };
}

/** A put or delete of a fleet object, and what it replaces. */
export interface ObjectChange {
  readonly record: ObjectRecord;
  readonly previous: ObjectRecord | undefined;
}

type Step =
  | { readonly kind: 'objects'; readonly changes: readonly ObjectChange[] }
  | { readonly kind: 'claimed' | 'released' | 'lapsed'; readonly removed: number; readonly added: number };

/**
 * The one way to change the state. A change takes effect at once, so that the next decision sees it, and can be
 * rolled back until it is committed. A commit ends a revision, and the next transaction begins.
 */
export class Transaction {
  private steps: Step[] = [];

  constructor(
    private readonly state: FleetState,
    /** The last one committed. */
    public revision: number,
  ) {}

  /** The revision that the changes now being made will have. */
  get nextRevision(): number {
    return this.revision + 1;
  }

  /** Adds a claim, or replaces the one of the same instance. */
  put(claim: Claim): void {
    const { ledger } = this.state;
    const removed = ledger.claims.slotOf(claim.instance);
    const added = ledger.claims.write(claim);
    ledger.swap(removed, added, claim);
    this.steps.push({ kind: 'claimed', removed, added });
  }

  remove(slot: number, why: 'released' | 'lapsed'): void {
    this.state.ledger.swap(slot, NO_SLOT);
    this.steps.push({ kind: why, removed: slot, added: NO_SLOT });
  }

  putObjects(changes: readonly ObjectChange[]): void {
    finish(this.putObjectsInSteps(changes));
  }

  *putObjectsInSteps(changes: readonly ObjectChange[]): Steps {
    if (changes.length === 0) return;
    yield* this.state.put(changes.map(({ record }) => record));
    this.steps.push({ kind: 'objects', changes });
  }

  /** A point to roll back to. It is good until the next commit. */
  begin(): number {
    return this.steps.length;
  }

  /** How many claims have been put or removed, and sets of objects put. */
  changesSince(begun: number): number {
    return this.steps.length - begun;
  }

  rollBack(begun: number): void {
    while (!this.rollBackSome(begun));
  }

  /** Undoes one step's worth. Returns whether that was all. */
  rollBackSome(begun: number): boolean {
    const { state, steps } = this;
    for (let left = ITEMS_PER_STEP; steps.length > begun; left--) {
      if (left === 0) return false;
      const step = steps.pop()!;
      if (step.kind === 'objects') {
        finish(
          state.put(step.changes.map(({ record, previous }) => previous ?? { ...record, value: undefined })),
        );
      } else {
        state.ledger.swap(step.added, step.removed);
        if (step.added !== NO_SLOT) state.ledger.claims.free(step.added);
      }
    }
    return true;
  }

  /** Ends the revision and shows it to `listener`, if anything has changed. */
  commit(listener: (commit: Commit) => void): void {
    const { steps } = this;
    if (steps.length === 0) return;
    this.steps = [];
    const { claims } = this.state.ledger;
    const commit = {
      revision: ++this.revision,
      objects: [] as ObjectRecord[],
      records: claims.records,
      released: [] as number[],
      lapsed: [] as number[],
      claimed: [] as number[],
      departures: [] as Departure[],
      previous: [] as (ObjectRecord | undefined)[],
      replaced: [] as [number, number][],
    };
    for (const step of steps) {
      if (step.kind === 'objects') {
        for (const { record } of step.changes) commit.objects.push(record);
        for (const { previous } of step.changes) commit.previous.push(previous);
        continue;
      }
      if (step.kind === 'claimed') commit.claimed.push(step.added);
      else commit[step.kind].push(step.removed);
      if (step.removed === NO_SLOT) continue;
      noteDepartures(commit.departures, claims.records, step.removed, step.added);
      if (step.kind === 'claimed') commit.replaced.push([commit.claimed.length - 1, step.removed]);
    }
    try {
      listener(commit);
    } finally {
      for (const step of steps)
        if (step.kind !== 'objects' && step.removed !== NO_SLOT) claims.free(step.removed);
    }
  }

  /** Makes and commits the changes that another engine decided. */
  *replay({ revision, objects, released, lapsed, claims }: Entry): Steps {
    if (revision !== this.nextRevision) {
      throw new Error(`the journal has a gap: revision ${revision} follows ${this.revision}`);
    }
    const { ledger } = this.state;
    // Claims go first, since one revision may free a provider and then remove it.
    for (const id of released.concat(lapsed)) {
      this.remove(ledger.claims.slotOf(id), 'released');
      if (this.steps.length % ITEMS_PER_STEP === 0) yield MIDWAY;
    }
    if (objects.length > 0) yield* this.state.put(objects);
    for (const claim of claims) {
      this.put(claim);
      // Only adoption can put a guest at odds with its host, and it sets this.
      if (claim.details?.hasRun) ledger.suspect(ledger.rowOf(claim.instance)!);
      if (this.steps.length % ITEMS_PER_STEP === 0) yield MIDWAY;
    }
    this.commit(() => {});
    this.revision = revision;
  }
}
