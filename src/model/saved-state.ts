import { KINDS, type Kind } from './fleet.js';
import type { Claim, Entry, ObjectRecord, Records } from './records.js';

/** The most ids that can be expected at once. */
export const MOST_EXPECTED = 64;

/** What folding needs of a Map. */
export interface ClaimsById {
  readonly size: number;
  set(id: string, claim: Claim): unknown;
  delete(id: string): unknown;
  values(): Iterable<Claim>;
  /** A hint that these ids come next, in this order. */
  expect?(ids: readonly string[]): unknown;
}

/**
 * Folds a snapshot and the journal after it into the last record of each key. A snapshot is written while
 * the state changes, so its parts may disagree; only the folded whole is fit to start an engine from.
 */
export class SavedState<Claims extends ClaimsById = Map<string, Claim>> {
  readonly objects = new Map<Kind, Map<string, ObjectRecord>>(KINDS.map((kind) => [kind, new Map()]));

  /** `revision` is the one at which the snapshot began. */
  constructor(
    public revision = 0,
    readonly claims = new Map() as unknown as Claims,
  ) {}

  add({ objects, released, lapsed, claims }: Records): void {
    for (const record of objects) {
      const ofKind = this.objects.get(record.kind)!;
      if (record.value) ofKind.set(record.key, record);
      else ofKind.delete(record.key);
    }
    this.eachExpected(released.concat(lapsed), (id) => this.claims.delete(id));
    this.eachExpected(
      claims.map(({ instance }) => instance),
      (id, at) => this.claims.set(id, claims[at]!),
    );
  }

  replay(entry: Entry): void {
    if (entry.revision !== this.revision + 1) {
      throw new Error(`the journal has a gap: revision ${entry.revision} follows ${this.revision}`);
    }
    this.add(entry);
    this.revision = entry.revision;
  }

  private eachExpected(ids: readonly string[], visit: (id: string, at: number) => unknown): void {
    for (let at = 0; at < ids.length; at++) {
      if (at % MOST_EXPECTED === 0) this.claims.expect?.(ids.slice(at, at + MOST_EXPECTED));
      visit(ids[at]!, at);
    }
  }
}
