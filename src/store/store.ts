import type { DaemonStatus } from '../model/results.js';

/** `meta` has the format and the manifest, `snapshot` is keyed by piece, and `journal` by revision. */
export const STATE_TABLES = ['meta', 'snapshot', 'journal'] as const;
/** `archive` has bundles of old events, and `history` lists them. A daemon starts without either. */
export const TABLES = [...STATE_TABLES, 'history', 'archive'] as const;
export type Table = (typeof TABLES)[number];

/** How a table is known on disk. */
export const tableNumber = (table: Table) => TABLES.indexOf(table) + 1;

export interface Row {
  readonly key: number;
  readonly bytes: Buffer;
}

/** A put or, without `bytes`, a delete. */
export interface Change {
  readonly table: Table;
  readonly key: number;
  readonly bytes?: Buffer;
}

/** Durable rows of bytes under whole-number keys. */
export interface StoreReader {
  /** Where it is, for messages and logs; so never with a password. */
  readonly name: string;
  /** Rows from key `from` upwards, until they hold `enoughBytes` or there are no more. */
  read(table: Table, from: number, enoughBytes: number): Promise<Row[]>;
  /** The first `limit` keys from `from` upwards. */
  keys(table: Table, from: number, limit: number): Promise<number[]>;
  /** A revision that the journal is known to have reached. Undefined if the store has no such note. */
  lastRevision?(): Promise<number | undefined>;
  /** May be called more than once. */
  close(): Promise<void>;
}

/** Whoever opened a store is its only writer, unless it has a lease: then whoever claimed that last is. */
export interface Store extends StoreReader {
  readonly lease?: Lease;
  readonly roll?: Roll;
  /**
   * Makes all the changes or none, and resolves once they would survive a power cut. If it rejects, they
   * may or may not have been made. The caller has one write in flight at a time.
   *
   * Under a lease, it rejects and changes nothing if another has claimed the lease since, even if there are no
   * changes. Otherwise it renews the lease, though maybe not within `RENEW_MS` of the last renewal.
   */
  write(changes: readonly Change[]): Promise<void>;
  /** If the store has this, `archive` is written by it alone: one row after another, and beside any `write`. */
  writeArchive?(changes: readonly Change[]): Promise<void>;
}

/** How long a lease lasts from its last renewal, by the store's clock. */
export const LEASE_MS = 5000;
export const RENEW_MS = 500;

export interface Standing {
  readonly won: boolean;
  /** The address of the other daemon that holds the lease, if there is one. */
  readonly leader?: string;
}

/** The right to write to a store that several processes have open. */
export interface Lease {
  /** Takes it if it has run out or its holder has gone. No write of an earlier holder lands after that. */
  claim(address: string): Promise<Standing>;
  /** Gives it up, if it is held, without waiting for the store. */
  resign(): void;
}

export const ROLL_CALL_MS = 1000;

/** The list of the daemons that have a store open. */
export interface Roll {
  /** Puts this daemon on it for as long as a lease lasts, and gives the others. */
  meet(self: DaemonStatus): Promise<DaemonStatus[]>;
}

/** A store that cannot be used. The message is for the operator. */
export class StoreError extends Error {
  override readonly name = 'StoreError';
}

/** A shared store is out of reach, or its lease was lost. Trying again may help. */
export class StoreOutage extends StoreError {}

export function noStore(name: string): StoreError {
  return new StoreError(`there is no store at ${name}`);
}

export function damaged(storeName: string, cause: unknown): StoreError {
  if (cause instanceof StoreError) return cause;
  return new StoreError(`the store at ${storeName} is damaged: ${messageOf(cause)}`);
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}
