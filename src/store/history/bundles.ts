// The archive's rows. A bundle is the outlines of consecutive records, under the last revision that it covers. The
// `history` table lists the bundles under the same keys, so that one can be chosen or dropped without being read.
import { seal, verify } from '../checksum.js';
import { CHECKSUM_BYTES, outlineBytesOf } from '../record.js';
import type { Change, Row, StoreReader } from '../store.js';

/** Small enough to be searched between two placements. */
export const BUNDLE_BYTES = 512 * 1024;
const LISTING_PAGE_BYTES = 16 * 1024;

export interface Listing {
  readonly key: number;
  readonly bytes: number;
  /** Milliseconds since 1970. None of its events is later. */
  readonly madeAt: number;
}

const sealed = (key: number, parts: readonly Buffer[]) =>
  seal({ key, bytes: Buffer.concat([Buffer.alloc(CHECKSUM_BYTES), ...parts]) });

export const bundleChange = (key: number, outlines: readonly Buffer[]): Required<Change> => ({
  table: 'archive',
  ...sealed(key, outlines),
});

export const listingChange = ({ key, bytes, madeAt }: Listing): Change => ({
  table: 'history',
  ...sealed(key, [Buffer.from(JSON.stringify([bytes, madeAt]))]),
});

/** A damaged listing still has its key, which is enough to find its bundle. */
function listingOf(row: Row): Listing {
  try {
    const [bytes, madeAt] = JSON.parse(verify('history', row).toString('utf8', CHECKSUM_BYTES)) as number[];
    return { key: row.key, bytes: bytes!, madeAt: madeAt! };
  } catch {
    return { key: row.key, bytes: BUNDLE_BYTES, madeAt: Infinity };
  }
}

/** Some of the listings from a key on. None if there are no more. */
export async function readListings(
  store: StoreReader,
  from: number,
  bytes = LISTING_PAGE_BYTES,
): Promise<Listing[]> {
  return (await store.read('history', from, bytes)).map(listingOf);
}

export async function readAllListings(store: StoreReader): Promise<Listing[]> {
  const all: Listing[] = [];
  for (let some; (some = await readListings(store, (all.at(-1)?.key ?? 0) + 1)).length > 0;)
    all.push(...some);
  return all;
}

/** Its outlines, one after another; none if it has been dropped since it was listed. Or else what is wrong with it. */
export async function readBundle(store: StoreReader, key: number): Promise<Buffer | Error> {
  const [row] = await store.read('archive', key, 1);
  if (row?.key === key) return checked('archive', row, (bytes) => bytes.subarray(CHECKSUM_BYTES));
  const [listed] = await store.keys('history', key, 1);
  return listed === key ? new Error(`archive record ${key} is missing`) : Buffer.alloc(0);
}

/** Damage to history loses only history, so it is reported, not thrown. */
export function checked<T>(table: Change['table'], row: Row, read: (bytes: Buffer) => T): T | Error {
  try {
    return read(verify(table, row));
  } catch (error) {
    return error as Error;
  }
}

export function* outlinesIn(bundle: Buffer): Generator<Buffer, void> {
  for (let at = 0; at < bundle.length;) yield bundle.subarray(at, (at += outlineBytesOf(bundle, at)));
}
