import { setImmediate as turn } from 'node:timers/promises';
import type { Change, Shelf, Store } from '../../src/store/index.js';

/** A store whose writes can be held back, failed, and copied as a crash would leave them. */
export class MemoryStore implements Store {
  readonly name = 'memory';
  readonly shelves = { meta: new Map(), snapshot: new Map(), journal: new Map() };
  /** Every write that was begun. */
  readonly writes: (readonly Change[])[] = [];
  onWritten = () => {};
  private gate: Promise<void> | undefined;

  /** Holds writes until they are released; with an error, those that were held fail. */
  hold() {
    let release;
    this.gate = new Promise((resolve, reject) => {
      release = (error?: Error) => {
        this.gate = undefined;
        if (error) reject(error);
        else resolve();
      };
    });
    return release;
  }

  copy() {
    const copy = new MemoryStore();
    for (const [shelf, rows] of Object.entries(this.shelves)) {
      for (const [key, bytes] of rows) copy.shelves[shelf].set(key, Buffer.from(bytes));
    }
    return copy;
  }

  async keys(shelf: Shelf, from = 0, limit = Infinity) {
    const keys = [...this.shelves[shelf].keys()].filter((key) => key >= from);
    return keys.sort((a, b) => a - b).slice(0, limit);
  }

  async read(shelf: Shelf, from: number, enoughBytes: number) {
    const rows = [];
    let total = 0;
    for (const key of await this.keys(shelf, from)) {
      const bytes = this.shelves[shelf].get(key);
      if (!bytes || total >= enoughBytes) continue;
      rows.push({ key, bytes });
      total += bytes.length;
    }
    return rows;
  }

  async write(changes: readonly Change[]) {
    this.writes.push(changes);
    await Promise.all([this.gate, turn()]);
    for (const { shelf, key, bytes } of changes) {
      if (bytes) this.shelves[shelf].set(key, bytes);
      else this.shelves[shelf].delete(key);
    }
    this.onWritten();
  }

  async close() {}
}
