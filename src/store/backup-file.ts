// A backup is one snapshot, at one revision, in the store's own records. docs/storage.md has the layout.
import { createHash, randomUUID } from 'node:crypto';
import { createReadStream, statSync } from 'node:fs';
import { readFile, rename, rm, writeFile } from 'node:fs/promises';
import { dirname } from 'node:path';
import { text } from 'node:stream/consumers';
import { syncDirectories } from './files.js';
import { checkFormat } from './manifest.js';
import { FORMAT_VERSION } from './record.js';
import { messageOf, StoreError, type Row } from './store.js';

export interface Backup {
  readonly revision: number;
  /** Milliseconds since 1970, from before the store was read. */
  readonly takenAt: number;
  /** Keyed from 0. */
  readonly pieces: readonly Row[];
}

type Header = [revision: number, takenAt: number, pieceBytes: number[]];

const TITLE = 'billet backup';
const DIGEST_BYTES = 32;
const NEWLINE = 0x0a;

function digestOf(parts: readonly Buffer[]): Buffer {
  return parts.reduce((hash, part) => hash.update(part), createHash('sha256')).digest();
}

/** `path` is replaced whole or not at all, also through a power cut. */
export async function writeBackup(path: string, { revision, takenAt, pieces }: Backup): Promise<void> {
  const values = pieces.map(({ bytes }) => bytes);
  const header: Header = [revision, takenAt, values.map(({ length }) => length)];
  const parts = [Buffer.from(`${TITLE} ${FORMAT_VERSION}\n${JSON.stringify(header)}\n`), ...values];
  const partial = `${path}.${randomUUID()}.partial`;
  try {
    await checkIsReplaceable(path);
    await writeFile(partial, [...parts, digestOf(parts)], { flag: 'wx', mode: 0o600, flush: true });
    await rename(partial, path);
    syncDirectories(dirname(path));
  } catch (error) {
    await rm(partial, { force: true }).catch(() => {});
    throw new StoreError(`cannot write the backup at ${path}: ${messageOf(error)}`);
  }
}

/** A slip of the hand must not put a backup in place of the store itself, or of a device. */
async function checkIsReplaceable(path: string): Promise<void> {
  const found = statSync(path, { throwIfNoEntry: false });
  if (!found) return;
  if (!found.isFile() || !TITLE.startsWith(await text(createReadStream(path, { end: TITLE.length - 1 })))) {
    throw new Error('something that is not a backup is there already');
  }
}

export async function readBackup(path: string): Promise<Backup> {
  const file = await readFile(path).catch((error: unknown) => {
    throw new StoreError(`cannot read the backup at ${path}: ${messageOf(error)}`);
  });
  const [firstLine, version] = /^billet backup ([1-9]\d*)\r?\n/.exec(file.toString('latin1', 0, 32)) ?? [];
  if (!firstLine) throw new StoreError(`${path} is not a backup: it does not begin with "${TITLE}"`);
  checkFormat(`the backup at ${path}`, Number(version));
  if (!digestOf([file.subarray(0, -DIGEST_BYTES)]).equals(file.subarray(-DIGEST_BYTES))) {
    throw new StoreError(`the backup at ${path} is damaged: it fails its checksum, so it was cut or changed`);
  }
  let at = file.indexOf(NEWLINE, firstLine.length) + 1;
  const [revision, takenAt, pieceBytes] = JSON.parse(file.toString('utf8', firstLine.length, at)) as Header;
  const pieces = pieceBytes.map((length, key) => ({ key, bytes: file.subarray(at, (at += length)) }));
  return { revision, takenAt, pieces };
}
