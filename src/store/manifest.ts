// The `meta` table: which format the store has, and which snapshot is the current one.
import { seal, verify } from './checksum.js';
import { STATE_TABLES, StoreError, type Change, type StoreReader } from './store.js';
import { CHECKSUM_BYTES, FORMAT_VERSION } from './record.js';

const FORMAT_KEY = 0;
const MANIFEST_KEY = 1;

export interface Manifest {
  /** The snapshot is the pieces with keys from `firstPiece` up to, but not including, `endPiece`. */
  readonly firstPiece: number;
  readonly endPiece: number;
  /** The snapshot's revision. One of format 1 was read while the state changed, and needs the journal up to `ended`. */
  readonly began: number;
  readonly ended: number;
  /** Every revision after this one is in the journal. */
  readonly floor: number;
}

export const NO_SNAPSHOT: Manifest = { firstPiece: 0, endPiece: 0, began: 0, ended: 0, floor: 0 };

export function manifestChange({ firstPiece, endPiece, began, ended, floor }: Manifest): Change {
  const text = JSON.stringify([firstPiece, endPiece, began, ended, floor]);
  const bytes = Buffer.concat([Buffer.alloc(CHECKSUM_BYTES), Buffer.from(text)]);
  return { table: 'meta', ...seal({ key: MANIFEST_KEY, bytes }) };
}

/**
 * The first write to a store, and all that it takes to convert one: each record says its own format, so the old ones
 * stay until a snapshot replaces them. The format is plain text, so that every version can read every other's.
 */
export function formatChanges(manifest = NO_SNAPSHOT): Change[] {
  const bytes = Buffer.from(`billet store ${FORMAT_VERSION}`);
  return [{ table: 'meta', key: FORMAT_KEY, bytes }, manifestChange(manifest)];
}

export function checkFormat(what: string, version: number): void {
  if (version <= FORMAT_VERSION) return;
  const known = `this billet reads only up to format ${FORMAT_VERSION}`;
  throw new StoreError(`${what} has format ${version}, and ${known}: run a newer billet`);
}

/** Undefined for a store that has never been written to. */
export async function readManifest(store: StoreReader): Promise<(Manifest & { format: number }) | undefined> {
  let meta = await store.read('meta', 0, Infinity);
  if (meta.length === 0) {
    const firstKeys = await Promise.all(STATE_TABLES.map((table) => store.keys(table, 0, 1)));
    if (firstKeys.flat().length === 0) return undefined;
    meta = await store.read('meta', 0, Infinity); // Another process may have just begun the store.
  }

  const [format, manifest] = meta;
  const version =
    format?.key === FORMAT_KEY && /^billet store ([1-9]\d*)$/.exec(format.bytes.toString())?.[1];
  if (!version) throw new Error('it does not say which format it has');
  checkFormat(`the store at ${store.name}`, Number(version));
  if (manifest?.key !== MANIFEST_KEY) throw new Error('its manifest is missing');
  const text = verify('meta', manifest).toString('utf8', CHECKSUM_BYTES);
  const [firstPiece, endPiece, began, ended, floor] = JSON.parse(text) as [
    number,
    number,
    number,
    number,
    number,
  ];
  return { firstPiece, endPiece, began, ended, floor, format: Number(version) };
}
