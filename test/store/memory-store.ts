import { setImmediate as turn } from 'node:timers/promises';
import type { Change, Table, Store } from '../../src/store/index.js';

/** A store whose writes can be held back, failed, and copied as a crash would leave them. */
export class MemoryStore implements Store {
  readonly name = 'memory';
  readonly tables = {
    meta: new Map(),
    snapshot: new Map(),
    journal: new Map(),
    history: new Map(),
    archive: new Map(),
  };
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
    for (const [table, rows] of Object.entries(this.tables)) {
      for (const [key, bytes] of rows) copy.tables[table].set(key, Buffer.from(bytes));
    }
    return copy;
  }

  async keys(table: Table, from = 0, limit = Infinity) {
    const keys = [...this.tables[table].keys()].filter((key) => key >= from);
    return keys.sort((a, b) => a - b).slice(0, limit);
  }

  async read(table: Table, from: number, enoughBytes: number) {
    const rows = [];
    let total = 0;
    for (const key of await this.keys(table, from)) {
      const bytes = this.tables[table].get(key);
      if (!bytes || total >= enoughBytes) continue;
      rows.push({ key, bytes });
      total += bytes.length;
    }
    return rows;
  }

  async write(changes: readonly Change[]) {
    this.writes.push(changes);
    await Promise.all([this.gate, turn()]);
    for (const { table, key, bytes } of changes) {
      if (bytes) this.tables[table].set(key, bytes);
      else this.tables[table].delete(key);
    }
    this.onWritten();
  }

  async close() {}
}
