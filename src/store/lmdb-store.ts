import { closeSync, existsSync, fstatSync, mkdirSync, openSync, statSync } from 'node:fs';
import { dirname, join, resolve } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { tryLock } from 'fs-native-extensions';
import { open, type RootDatabase } from 'lmdb';
import { syncDirectories } from './files.js';
import { lastRevisionAfter } from './last-revision.js';
import { ArchiveFiles } from './lmdb/archive-files.js';
import { checkLmdbFile, type Extent } from './lmdb/file-check.js';
import { NoteFile } from './lmdb/note-file.js';
import { damaged, messageOf, noStore, tableNumber, StoreError } from './store.js';
import type { Change, Row, Table, Store, StoreReader } from './store.js';

const FILE_NAME = 'billet.mdb';
const NOTE_NAME = 'billet.last';
const ARCHIVE_NAME = 'billet.history';

const OPTIONS = {
  encoding: 'binary',
  keyEncoding: 'binary',
  // With this on, a write resolves before it is synced.
  overlappingSync: false,
  // The journal forms its own groups, so a write starts at once.
  eventTurnBatching: false,
  txnStartThreshold: -1,
  // Of a new store. With small pages, deleting old rows leaves so long a free list that every commit is slow.
  pageSize: 16_384,
  // Address space only. A map that has to grow leaves its old mappings resident.
  mapSize: 2 ** 34,
} as const;

type Database = RootDatabase<Buffer, Buffer>;

/** Opens the store in `directory`, making it if need be. Other files there are left alone. */
export async function openLmdbStore(directory: string): Promise<Store> {
  const path = join(resolve(directory), FILE_NAME);
  // Before the lock too, which would make an empty file in place of one that has gone.
  if (!existsSync(path)) readNote(path);
  const lock = lockFile(path);
  try {
    const note = readNote(path);
    if (sizeOf(path) > 0) checkFile(path, 'all');
    return new LmdbStore(path, openDatabase(path, false), note, lock);
  } catch (error) {
    closeSync(lock);
    throw error;
  }
}

/** Takes no lock, since lmdb lets other processes read beside the writer. */
export async function readLmdbStore(directory: string, extent: Extent): Promise<StoreReader> {
  const path = join(resolve(directory), FILE_NAME);
  const note = readNote(path);
  if (sizeOf(path) === 0) throw noStore(path);
  checkFile(path, 'header');
  const database = openDatabase(path, true);
  try {
    // It keeps a daemon from reusing the pages that are being checked.
    const reading = database.useReadTransaction();
    try {
      checkFile(path, extent);
    } finally {
      reading.done();
    }
    return new LmdbStore(path, database, note);
  } catch (error) {
    await database.close();
    throw unopenable(path, error);
  }
}

const sizeOf = (path: string) => statSync(path, { throwIfNoEntry: false })?.size ?? 0;

function readNote(path: string): NoteFile {
  const note = inspecting(path, () => new NoteFile(join(dirname(path), NOTE_NAME)));
  if (note.revision === undefined || sizeOf(path) > 0) return note;
  const state = existsSync(path) ? 'is empty' : 'is missing';
  throw damaged(
    path,
    `the file ${state}, though ${NOTE_NAME} says that it reached revision ${note.revision}`,
  );
}

const checkFile = (path: string, extent: Extent) => inspecting(path, () => checkLmdbFile(path, extent));

/** What the system refuses, such as a file without permission, is not damage. */
function inspecting<T>(path: string, inspect: () => T): T {
  try {
    return inspect();
  } catch (error) {
    throw ((error as NodeJS.ErrnoException).syscall ? unopenable : damaged)(path, error);
  }
}

function openDatabase(path: string, readOnly: boolean): Database {
  try {
    return open<Buffer, Buffer>({ path, ...OPTIONS, readOnly });
  } catch (error) {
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
  private readonly archive: ArchiveFiles;

  constructor(
    readonly name: string,
    private readonly database: Database,
    private readonly note: NoteFile,
    private readonly lock?: number,
  ) {
    this.archive = new ArchiveFiles(join(dirname(name), ARCHIVE_NAME));
  }

  async lastRevision(): Promise<number | undefined> {
    return this.note.revision;
  }

  async read(table: Table, from: number, enoughBytes: number): Promise<Row[]> {
    if (table === 'archive') return this.archive.read(from, enoughBytes);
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
    if (table === 'archive') return this.archive.keys(from, limit);
    if (this.lock === undefined) this.database.resetReadTxn(); // Another process may have written since.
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
      this.note.write(lastRevisionAfter(this.note.revision ?? this.endOfJournal(), changes));
    } catch (error) {
      this.failure = new StoreError(`cannot write to the store at ${this.name}: ${await causeOf(error)}`);
      throw this.failure;
    }
  }

  async writeArchive(changes: readonly Change[]): Promise<void> {
    await this.archive.write(changes).catch((error: unknown) => {
      throw new StoreError(`cannot write to the store at ${this.name}: ${messageOf(error)}`);
    });
  }

  close(): Promise<void> {
    return (this.closing ??= this.database.close().finally(() => {
      if (this.lock !== undefined) closeSync(this.lock);
      this.note.close();
    }));
  }

  private endOfJournal(): number {
    const { start: end, end: start } = rangeOf('journal', 0);
    const [last] = this.database.getKeys({ start, end, reverse: true, limit: 1 });
    return last ? numberOf(last) : 0;
  }
}

const CAUSE_WAIT_MS = 100;

/** lmdb gives the cause of a failed commit as a second promise, which must not be left unhandled. */
async function causeOf(error: unknown): Promise<string> {
  const { commitError } = error as { commitError?: Promise<never> };
  if (!commitError) return messageOf(error);
  return Promise.race([commitError.catch(messageOf), sleep(CAUSE_WAIT_MS, messageOf(error))]);
}
