import { LEASE_MS, StoreOutage } from '../../src/store/index.js';
import { MemoryStore } from './memory-store.js';

/** What several daemons share in place of a database: the rows, and a lease on a clock of the test's. */
export class SharedDatabase {
  readonly rows = new MemoryStore();
  epoch = 0;
  holder: SharedStore | undefined;
  address = '';
  expiresAt = 0;

  constructor(readonly now = () => 0) {}

  /** One daemon's store. */
  connect() {
    return new SharedStore(this);
  }
}

export class SharedStore {
  readonly name = 'shared memory';
  readonly lease = this;
  /** Awaited before an operation reaches the database, and after it. They may delay it, or throw an outage. */
  before: (op: string, detail?: unknown) => unknown = () => {};
  after: (op: string, detail?: unknown) => unknown = () => {};
  private epoch: number | undefined;

  constructor(private readonly database: SharedDatabase) {}

  read(table, from, enoughBytes) {
    return this.trip('read', table, () => this.database.rows.read(table, from, enoughBytes));
  }

  keys(table, from, limit) {
    return this.trip('keys', table, () => this.database.rows.keys(table, from, limit));
  }

  write(changes) {
    const { database, epoch } = this;
    return this.trip('write', changes, () => {
      if (epoch !== database.epoch) throw new StoreOutage('the lease has been lost');
      database.expiresAt = database.now() + LEASE_MS;
      for (const { table, key, bytes } of changes) {
        if (bytes) database.rows.tables[table].set(key, bytes);
        else database.rows.tables[table].delete(key);
      }
    });
  }

  claim(address) {
    const { database } = this;
    return this.trip('claim', address, () => {
      if (database.holder && database.expiresAt > database.now())
        return { won: false, leader: database.address };
      Object.assign(database, { holder: this, address, expiresAt: database.now() + LEASE_MS });
      this.epoch = ++database.epoch;
      return { won: true };
    });
  }

  resign() {
    this.epoch = undefined;
    if (this.database.holder === this) this.database.holder = undefined;
  }

  async close() {
    this.resign();
  }

  private async trip(op, detail, act) {
    await this.before(op, detail);
    const result = await act();
    await this.after(op, detail);
    return result;
  }
}
