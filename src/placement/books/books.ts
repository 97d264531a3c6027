// One request's hold on the engine. Others may run while a request that only reads pauses. One that writes keeps the
// state to itself through its pauses, so all that it writes is one revision, or is rolled back.
import type { Core } from '../../engine/core.js';
import { hasBit } from '../../fleet/bitmap.js';
import type { FleetState } from '../../fleet/state.js';
import { compact } from '../../model/values.js';
import { providerGeneration, type ObjectRecord } from '../../model/records.js';
import { MIDWAY } from '../../model/steps.js';
import { SLICE_MS, type OpWork } from '../../scheduler/work.js';
import { Directory } from './directory.js';
import type { ResourceProvider } from './resource-provider.js';

type OwnKind = 'provider_generations' | 'custom_classes' | 'custom_traits';

const SLOTS_PER_LOOK_AT_CLOCK = 256;

const directories = new WeakMap<Core, Directory>();

export class Books {
  readonly state: FleetState;
  readonly directory: Directory;
  private pauseAt = performance.now() + SLICE_MS;

  private keepsState = false;

  static *open(core: Core, isWrite: boolean): OpWork<Books> {
    const books = new Books(core);
    if (!books.directory.catchUp(() => books.mustPause)) yield* books.pause();
    books.keepsState = isWrite;
    return books;
  }

  private constructor(readonly core: Core) {
    this.state = core.state;
    this.directory = directories.get(core) ?? new Directory(core.state);
    directories.set(core, this.directory);
  }

  get mustPause(): boolean {
    return performance.now() > this.pauseAt;
  }

  /** Gives up the thread. The directory is current again when it returns. */
  *pause(): OpWork<void> {
    do {
      yield this.keepsState ? MIDWAY : undefined;
      this.pauseAt = performance.now() + SLICE_MS;
    } while (!this.directory.catchUp(() => this.mustPause));
  }

  /** Visits the slot of each claim that there is now, however they change during its pauses. */
  *eachClaim(visit: (slot: number) => void): OpWork<void> {
    const { claims } = this.state.ledger;
    const pinned = claims.pin();
    try {
      for (let slot = 0; slot < pinned.live.length * 32; slot++) {
        if (slot % SLOTS_PER_LOOK_AT_CLOCK === 0 && this.mustPause) yield* this.pause();
        if (hasBit(pinned.live, slot)) visit(slot);
      }
    } finally {
      claims.unpin(pinned);
    }
  }

  generationOf({ name, listing }: ResourceProvider): number {
    return providerGeneration(this.state.catalog.provider_generations.get(name), listing.revision);
  }

  /** Adds 1 to the generation of each. */
  advance(providers: Iterable<ResourceProvider>): void {
    for (const each of providers)
      this.put('provider_generations', each.name, { generation: this.generationOf(each) + 1 });
  }

  /** Without `value`, it deletes. */
  put<K extends OwnKind>(kind: K, key: string, value: ObjectRecord<K>['value']): void {
    const { transaction } = this.core;
    const record = compact({ kind, key, generation: transaction.nextRevision, value }) as ObjectRecord;
    transaction.putObjects([{ record, previous: this.state.catalog[kind as OwnKind].get(key) }]);
  }
}
