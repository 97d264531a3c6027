import { randomInt } from 'node:crypto';
import { hostname } from 'node:os';
import type pg from 'pg';
import { LAST_REVISION_KEY, lastRevisionAfter, noteOf, revisionIn } from './last-revision.js';
import { PostgresRoll } from './postgres-roll.js';
import { PostgresSession } from './postgres-session.js';
import * as sql from './postgres-sql.js';
import { noStore, RENEW_MS, tableNumber, StoreOutage } from './store.js';
import type { Change, Lease, Row, Table, Standing, Store, StoreReader } from './store.js';

/** A large write, such as a restore, gets a millisecond more for each this many bytes. */
const SLOWEST_BYTES_PER_MS = 1000;

/** Opens the store in the database that `url` names, making its tables if need be. */
export async function openPostgresStore(url: string): Promise<Store> {
  const reads = new PostgresSession(url, { reconnects: true, prepare: prepareForWork });
  if (!(await hasTables(reads))) await reads.query({ text: sql.CREATE_TABLES });
  return new PostgresStore(reads, url);
}

export async function readPostgresStore(url: string): Promise<StoreReader> {
  const reads = new PostgresSession(url, { reconnects: true });
  if (await hasTables(reads)) return new PostgresReader(reads);
  reads.close();
  throw noStore(reads.name);
}

async function hasTables(session: PostgresSession): Promise<boolean> {
  return (await session.query<{ found: boolean }>({ text: sql.HAS_TABLES }))[0]!.found;
}

async function prepareForWork(client: pg.Client): Promise<void> {
  const { rows } = await client.query<{ standby: boolean }>(sql.SETTINGS);
  if (rows[0]!.standby) throw new Error('the server is a standby; give the address of the primary');
}

class PostgresReader implements StoreReader {
  readonly name: string;

  constructor(protected readonly reads: PostgresSession) {
    this.name = reads.name;
  }

  async read(table: Table, from: number, enoughBytes: number): Promise<Row[]> {
    const values = [tableNumber(table), from, enoughBytes];
    const rows = await this.reads.query<{ key: string; bytes: Buffer }>({ text: sql.READ, values });
    return rows.map(({ key, bytes }) => ({ key: Number(key), bytes }));
  }

  async keys(table: Table, from: number, limit: number): Promise<number[]> {
    const values = [tableNumber(table), from, limit];
    const rows = await this.reads.query<{ key: string }>({ text: sql.KEYS, values });
    return rows.map(({ key }) => Number(key));
  }

  async lastRevision(): Promise<number | undefined> {
    const [note] = await this.read('meta', LAST_REVISION_KEY, 1);
    return note?.key === LAST_REVISION_KEY ? revisionIn(note.bytes) : undefined;
  }

  async close(): Promise<void> {
    this.reads.close();
  }
}

/** The lease and the writes have a session of their own, so that a commit never waits for a watcher's read. */
class PostgresStore extends PostgresReader implements Store, Lease {
  readonly lease: Lease = this;
  readonly roll = new PostgresRoll(this.reads, hostname());
  private readonly writes: PostgresSession;
  private sessionMark = 0;
  /** Set from a claim that won until a write fails or it resigns. */
  private epoch: string | undefined;
  private renewedAt = 0;
  /** The last revision written in this term, or 0 once it has been noted. */
  private unnoted = 0;

  constructor(reads: PostgresSession, url: string) {
    super(reads);
    const prepare = async (client: pg.Client) => {
      await prepareForWork(client);
      await client.query(sql.MARK_SESSION, [(this.sessionMark = randomInt(1, 2 ** 48))]);
    };
    this.writes = new PostgresSession(url, { reconnects: false, prepare });
  }

  async claim(address: string): Promise<Standing> {
    const { writes } = this;
    const [holder] = await writes.query<{ address: string }>({ name: 'holder', text: sql.HOLDER });
    if (holder) return { won: false, leader: holder.address || undefined };
    await writes.query({ text: sql.END_STALLED_SESSIONS });
    this.renewedAt = performance.now();
    const values = [this.sessionMark, address];
    const [taken] = await writes.query<{ epoch: string }>({ text: sql.TAKE_LEASE, values });
    this.epoch = taken?.epoch;
    this.unnoted = 0;
    return { won: taken !== undefined };
  }

  resign(): void {
    this.epoch = undefined;
    this.writes.drop();
    // The address may lead to another server by now, and both sessions must be with the same one.
    this.reads.drop();
  }

  async write(changes: readonly Change[]): Promise<void> {
    const { epoch } = this;
    try {
      if (epoch !== undefined && (await this.writeAs(epoch, changes))) return;
      throw new StoreOutage(`the lease on the store at ${this.name} has been lost`);
    } catch (error) {
      this.epoch = undefined;
      throw error;
    }
  }

  override async close(): Promise<void> {
    this.writes.close();
    await super.close();
  }

  private async writeAs(epoch: string, changes: readonly Change[]): Promise<boolean> {
    // Renewing, or noting the revision, with every write would pile up row versions while a long transaction holds back vacuum.
    const now = performance.now();
    const renews = now - this.renewedAt >= RENEW_MS;
    if (renews) this.renewedAt = now;
    else if (changes.length === 0) {
      return (await this.writes.query({ name: 'check', text: sql.CHECK, values: [epoch] })).length > 0;
    }
    this.unnoted = lastRevisionAfter(this.unnoted, changes);
    if (renews && this.unnoted > 0) {
      changes = [...changes, { table: 'meta', ...noteOf(this.unnoted) }];
      this.unnoted = 0;
    }
    let total = 0;
    const values = [
      epoch,
      changes.map(({ table }) => tableNumber(table)),
      changes.map(({ key }) => key),
      changes.map(({ bytes }) => bytes && (total += bytes.length) - bytes.length),
      changes.map(({ bytes }) => bytes?.length),
      Buffer.concat(changes.flatMap(({ bytes }) => bytes ?? [])),
    ];
    const statement = renews
      ? { name: 'renew', text: sql.WRITE_AND_RENEW }
      : { name: 'write', text: sql.WRITE };
    const extraMs = Math.floor(total / SLOWEST_BYTES_PER_MS);
    return (await this.writes.query({ ...statement, values }, extraMs)).length > 0;
  }
}
