import {
  RECORD_KINDS,
  type Claim,
  type Entry,
  type ObjectRecord,
  type RecordKind,
  type Records,
} from './records.js';

/** What folding needs of a Map. */
export interface ClaimsById {
  readonly size: number;
  set(id: string, claim: Claim): unknown;
  delete(id: string): unknown;
  values(): Iterable<Claim>;
}

/**
 * Folds a snapshot and the journal after it into the last record of each key. A snapshot is written while
 * the state changes, so its parts may disagree; only the folded whole is fit to start an engine from.
 */
export class SavedState<Claims extends ClaimsById = Map<string, Claim>> {
  readonly objects = new Map<RecordKind, Map<string, ObjectRecord>>(
    RECORD_KINDS.map((kind) => [kind, new Map()]),
  );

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
    for (const id of released.concat(lapsed)) this.claims.delete(id);
    for (const claim of claims) this.claims.set(claim.instance, claim);
  }

  replay(entry: Entry): void {
    this.advanceTo(entry.revision);
    this.add(entry);
  }

  /** Throws unless `revision` is the next. */
  advanceTo(revision: number): void {
    if (revision !== this.revision + 1) {
      throw new Error(`the journal has a gap: revision ${revision} follows ${this.revision}`);
    }
    this.revision = revision;
  }
}
