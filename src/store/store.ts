/** `meta` has the format and the manifest, `snapshot` is keyed by piece, and `journal` by revision. */
export const SHELVES = ['meta', 'snapshot', 'journal'] as const;
export type Shelf = (typeof SHELVES)[number];

export interface Row {
  readonly key: number;
  readonly bytes: Buffer;
}

/** A put or, without `bytes`, a delete. */
export interface Change {
  readonly shelf: Shelf;
  readonly key: number;
  readonly bytes?: Buffer;
}

/** Durable rows of bytes under whole-number keys. Whoever opened a store is its only writer. */
export interface Store {
  /** Where it is, for messages and logs; so never with a password. */
  readonly name: string;
  /** Rows from key `from` upwards, until they hold `enoughBytes` or there are no more. */
  read(shelf: Shelf, from: number, enoughBytes: number): Promise<Row[]>;
  /** The first `limit` keys from `from` upwards. */
  keys(shelf: Shelf, from: number, limit: number): Promise<number[]>;
  /**
   * Makes all the changes or none, and resolves once they would survive a power cut. If it rejects, they
   * may or may not have been made. The caller has one write in flight at a time.
   */
  write(changes: readonly Change[]): Promise<void>;
  /** May be called more than once. */
  close(): Promise<void>;
}

/** A store that cannot be used. The message is for the operator. */
export class StoreError extends Error {
  override readonly name = 'StoreError';
}

export function damaged(storeName: string, cause: unknown): StoreError {
  if (cause instanceof StoreError) return cause;
  return new StoreError(`the store at ${storeName} is damaged: ${messageOf(cause)}`);
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}
