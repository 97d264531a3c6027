import { spawnSync } from 'node:child_process';
import { closeSync, fstatSync, fsyncSync, mkdirSync, openSync, statSync } from 'node:fs';
import { createRequire } from 'node:module';
import { dirname, join, resolve } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { tryLock } from 'fs-native-extensions';
import { open, type RootDatabase } from 'lmdb';
import { damaged, messageOf, noStore, tableNumber, StoreError } from './store.js';
import type { Change, Row, Table, Store, StoreReader } from './store.js';

const FILE_NAME = 'billet.mdb';

const OPTIONS = {
  encoding: 'binary',
  keyEncoding: 'binary',
  // With this on, a write resolves before it is synced.
  overlappingSync: false,
  // The journal forms its own groups, so a write starts at once.
  eventTurnBatching: false,
  txnStartThreshold: -1,
  // Address space only. A map that has to grow leaves its old mappings resident.
  mapSize: 2 ** 34,
} as const;

type Database = RootDatabase<Buffer, Buffer>;

/** Opens the store in `directory`, making it if need be. Other files there are left alone. */
export async function openLmdbStore(directory: string): Promise<Store> {
  const path = join(resolve(directory), FILE_NAME);
  const lock = lockFile(path);
  try {
    return new LmdbStore(path, await openDatabase(path, false), lock);
  } catch (error) {
    closeSync(lock);
    throw error;
  }
}

/** Takes no lock, since lmdb lets other processes read beside the writer. */
export async function readLmdbStore(directory: string): Promise<StoreReader> {
  const path = join(resolve(directory), FILE_NAME);
  if (!statSync(path, { throwIfNoEntry: false })?.size) throw noStore(path);
  return new LmdbStore(path, await openDatabase(path, true));
}

async function openDatabase(path: string, readOnly: boolean): Promise<Database> {
  let database: Database | undefined;
  try {
    database = open<Buffer, Buffer>({ path, ...OPTIONS, readOnly });
    checkLength(database, path);
    return database;
  } catch (error) {
    await database?.close();
    throw unopenable(path, error);
  }
}

function unopenable(path: string, cause: unknown): StoreError {
  if (cause instanceof StoreError) return cause;
  return new StoreError(`cannot open the store at ${path}: ${messageOf(cause)}`);
}

/** lmdb lets many processes write. This lock does not, and the kernel drops it however its holder ends. */
function lockFile(path: string): number {
  let file: number | undefined;
  try {
    const firstMade = mkdirSync(dirname(path), { recursive: true });
    file = openSync(path, 'a', 0o600);
    if (!tryLock(file)) throw new StoreError(`the store at ${path} is in use by another billet daemon`);
    if (fstatSync(file).size === 0) syncDirectories(dirname(path), dirname(firstMade ?? path));
    return file;
  } catch (error) {
    if (file !== undefined) closeSync(file);
    throw unopenable(path, error);
  }
}

/** A new file survives a power cut only if the entries that lead to it do. */
export function syncDirectories(innermost: string, outermost = innermost): void {
  const directory = openSync(innermost, 'r');
  try {
    fsyncSync(directory);
  } finally {
    closeSync(directory);
  }
  if (innermost !== outermost) syncDirectories(dirname(innermost), outermost);
}

const READ_EVERYTHING = `
  const [lmdb, options] = process.argv.slice(1);
  require(lmdb).open(JSON.parse(options)).getRange().forEach(() => {});`;

/**
 * Reading a page past the end of a cut file kills the process with SIGBUS. A sound file may be short too,
 * if its last pages are free, so a child process finds out which this is.
 */
function checkLength(database: Database, path: string): void {
  const { lastPageNumber, pageSize } = database.getStats() as { lastPageNumber: number; pageSize: number };
  const expected = (lastPageNumber + 1) * pageSize;
  const bytes = statSync(path).size;
  if (bytes >= expected) return;
  const lmdb = createRequire(import.meta.url).resolve('lmdb');
  const options = JSON.stringify({ path, ...OPTIONS, readOnly: true });
  const { signal } = spawnSync(process.execPath, ['-e', READ_EVERYTHING, lmdb, options], { stdio: 'ignore' });
  if (signal !== null) throw damaged(path, `the file is cut short, at ${bytes} of ${expected} bytes`);
}

function keyOf(table: Table, key: number): Buffer {
  const bytes = Buffer.allocUnsafe(9);
  bytes[0] = tableNumber(table);
  bytes.writeBigUInt64BE(BigInt(key), 1);
  return bytes;
}

const numberOf = (key: Buffer) => Number(key.readBigUInt64BE(1));

const rangeOf = (table: Table, from: number) => ({ start: keyOf(table, from), end: keyOf(table, 2 ** 53) });

class LmdbStore implements Store {
  private failure: StoreError | undefined;
  private closing: Promise<void> | undefined;

  constructor(
    readonly name: string,
    private readonly database: Database,
    private readonly lock?: number,
  ) {}

  async read(table: Table, from: number, enoughBytes: number): Promise<Row[]> {
    const rows: Row[] = [];
    let total = 0;
    for (const { key, value } of this.database.getRange(rangeOf(table, from))) {
      rows.push({ key: numberOf(key), bytes: value });
      total += value.length;
      if (total >= enoughBytes) break;
    }
    return rows;
  }

  async keys(table: Table, from: number, limit: number): Promise<number[]> {
    return [...this.database.getKeys({ ...rangeOf(table, from), limit }).map(numberOf)];
  }

  async write(changes: readonly Change[]): Promise<void> {
    // lmdb would commit it, and leave a hole where the failed write was.
    if (this.failure) throw this.failure;
    try {
      await this.database.batch(() => {
        for (const { table, key, bytes } of changes) {
          if (bytes) void this.database.put(keyOf(table, key), bytes);
          else void this.database.remove(keyOf(table, key));
        }
      });
    } catch (error) {
      this.failure = new StoreError(`cannot write to the store at ${this.name}: ${await causeOf(error)}`);
      throw this.failure;
    }
  }

  close(): Promise<void> {
    return (this.closing ??= this.database.close().finally(() => {
      if (this.lock !== undefined) closeSync(this.lock);
    }));
  }
}

const CAUSE_WAIT_MS = 100;

/** lmdb gives the cause of a failed commit as a second promise, which must not be left unhandled. */
async function causeOf(error: unknown): Promise<string> {
  const { commitError } = error as { commitError?: Promise<never> };
  if (!commitError) return messageOf(error);
  return Promise.race([commitError.catch(messageOf), sleep(CAUSE_WAIT_MS, messageOf(error))]);
}
