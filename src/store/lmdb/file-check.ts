// lmdb trusts its own pages, which have no checksums. A flipped bit in one can hide rows, make a later write land on
// a page that is in use, or kill the process with SIGBUS. So the file is first gone through with plain reads, which
// cannot crash. Values are skipped, since they have checksums. The layout is lmdb's data version 2, on 64 bits.
import { closeSync, fstatSync, openSync, readSync } from 'node:fs';

const MAGIC = 0xbeefc0de;
const DATA_VERSION = 2;
const METAS = 2;
const NO_PAGE = -1;
/** Pages that were freed before they were ever written lie past the file's end. There are never this many. */
const MOST_UNWRITTEN_PAGES = 2 ** 18;

// Where each field lies: in a page, a meta page, a tree's description, a node, and a node's link to a large value.
const PAGE = { number: 0, transaction: 8, flags: 18, lower: 20, upper: 22, run: 20, end: 24 };
const META = {
  magic: 24,
  version: 28,
  pageBytes: 48,
  free: 48,
  rows: 96,
  lastPage: 144,
  transaction: 152,
  end: 168,
};
const TREE = { flags: 4, depth: 6, entries: 32, root: 40 };
const NODE = { flags: 4, keyBytes: 6, end: 8 };
const LINK = { page: 0, transaction: 8, run: 16, end: 24 };

const [BRANCH, LEAF, OVERFLOW] = [1, 2, 4];
const HAS_LINK = 1;

interface TreeKind {
  readonly at: number;
  readonly flags: number;
  readonly keyBytes: number;
  /** A key as a number that sorts as lmdb sorts it. */
  readonly keyAt: (page: Buffer, at: number) => bigint;
}

const ROWS: TreeKind = {
  at: META.rows,
  flags: 0,
  keyBytes: 9,
  keyAt: (page, at) => (BigInt(page[at]!) << 64n) | page.readBigUInt64BE(at + 1),
};
/** Lists of free pages, by the transaction that freed them. Its flags say "integer keys" and "no subfolder". */
const FREE_LISTS: TreeKind = {
  at: META.free,
  flags: 0x4008,
  keyBytes: 8,
  keyAt: (page, at) => page.readBigUInt64LE(at),
};

const int64 = (bytes: Buffer, at: number) => bytes.readUInt32LE(at) + bytes.readInt32LE(at + 4) * 2 ** 32;

/** How much to check: what opening needs, what reading needs too, or what writing needs as well. */
export type Extent = 'header' | 'rows' | 'all';

/** Throws what is wrong. If another process may be writing, hold a read transaction for more than the header. */
export function checkLmdbFile(path: string, extent: Extent): void {
  const file = openSync(path, 'r');
  try {
    const meta = newestMeta(file);
    if (extent === 'header') return;
    const walk = new Walk(file, meta);
    walk.tree(ROWS);
    if (extent === 'all') walk.tree(FREE_LISTS);
  } finally {
    closeSync(file);
  }
}

function readAt(file: number, position: number, into: Buffer): Buffer {
  if (readSync(file, into, 0, into.length, position) === into.length) return into;
  throw new Error(
    `the file is cut short, at ${fstatSync(file).size} of at least ${position + into.length} bytes`,
  );
}

function newestMeta(file: number): Buffer {
  const read = (position: number) => readAt(file, position, Buffer.alloc(META.end));
  const first = read(0);
  if (first.readUInt32LE(META.magic) !== MAGIC) throw new Error('it is not an LMDB file');
  const pageBytes = first.readUInt32LE(META.pageBytes);
  const metas = [first, read(pageBytes)];
  if (!first.equals(read(0)) || !metas[1]!.equals(read(pageBytes))) return newestMeta(file); // A commit came between.

  // Commits take turns between the two, and lmdb starts from the later.
  const [even, odd] = metas.map((meta) => int64(meta, META.transaction)) as [number, number];
  const isSound = (meta: Buffer) =>
    meta.readUInt32LE(META.magic) === MAGIC &&
    meta.readUInt32LE(META.version) === DATA_VERSION &&
    meta.readUInt32LE(META.pageBytes) === pageBytes &&
    [ROWS, FREE_LISTS].every(({ at, flags }) => meta.readUInt16LE(at + TREE.flags) === flags) &&
    int64(meta, META.lastPage) >= METAS - 1 &&
    int64(meta, META.lastPage) < fstatSync(file).size / pageBytes + MOST_UNWRITTEN_PAGES;
  const takeTurns = even % 2 === 0 && (Math.abs(even - odd) === 1 || (even === 0 && odd === 0));
  if (!takeTurns || !metas.every(isSound))
    throw new Error("lmdb's two header pages do not agree with the file");
  return metas[odd > even ? 1 : 0]!;
}

class Walk {
  private readonly pageBytes: number;
  private readonly fileBytes: number;
  private readonly transaction: number;
  /** By page: whether it has been met, in use or as free. None may be met twice. */
  private readonly isMet: Uint8Array;
  private readonly header = Buffer.alloc(PAGE.end);
  /** One buffer for each level of the tree. */
  private readonly pages: Buffer[] = [];

  constructor(
    private readonly file: number,
    private readonly meta: Buffer,
  ) {
    this.pageBytes = meta.readUInt32LE(META.pageBytes);
    this.fileBytes = fstatSync(file).size;
    this.transaction = int64(meta, META.transaction);
    this.isMet = new Uint8Array(int64(meta, META.lastPage) + 1).fill(1, 0, METAS);
  }

  tree(kind: TreeKind): void {
    const { meta } = this;
    const root = int64(meta, kind.at + TREE.root);
    const depth = meta.readUInt16LE(kind.at + TREE.depth);
    const end = kind === ROWS ? 1n << 72n : BigInt(this.transaction + 1);
    const found = root === NO_PAGE && depth === 0 ? 0 : this.entriesUnder(kind, root, depth, 1n, end);
    const stated = int64(meta, kind.at + TREE.entries);
    if (found !== stated)
      throw new Error(`lmdb's index leads to ${found} entries, but its header says ${stated}`);
  }

  /** Their keys must rise, from `least` up to but not including `end`. A leaf has `height` 1. */
  private entriesUnder(kind: TreeKind, number: number, height: number, least: bigint, end: bigint): number {
    const isLeaf = height === 1;
    this.meet(number, 1);
    const page = this.read(
      number,
      isLeaf ? LEAF : BRANCH,
      (this.pages[height] ??= Buffer.alloc(this.pageBytes)),
    );
    const nodes = this.nodesOf(kind, number, page, isLeaf);
    // A branch's first key is implied.
    const keys = nodes.map((node, at) => (isLeaf || at > 0 ? kind.keyAt(page, node + NODE.end) : least));
    ensure(number, keys[0]! >= least && keys.every((key, at) => key < (keys[at + 1] ?? end)));
    if (isLeaf) for (const node of nodes) this.value(kind, number, page, node);
    const under = (node: number, at: number) =>
      this.entriesUnder(kind, page.readUIntLE(node, 6), height - 1, keys[at]!, keys[at + 1] ?? end);
    return isLeaf ? nodes.length : nodes.reduce((sum, node, at) => sum + under(node, at), 0);
  }

  /** Where each begins. Their offsets follow the header, and they fill the page's end exactly. */
  private nodesOf(kind: TreeKind, number: number, page: Buffer, isLeaf: boolean): number[] {
    const lower = PAGE.end + page.readUInt16LE(PAGE.lower);
    const upper = PAGE.end + page.readUInt16LE(PAGE.upper);
    ensure(number, lower > PAGE.end && lower % 2 === 0 && lower <= upper && upper < page.length);
    const nodes: number[] = [];
    let filled = 0;
    for (let at = PAGE.end; at < lower; at += 2) {
      const node = PAGE.end + page.readUInt16LE(at);
      ensure(number, node >= upper && node + NODE.end <= page.length);
      const flags = isLeaf ? page.readUInt16LE(node + NODE.flags) : 0;
      const keyBytes = page.readUInt16LE(node + NODE.keyBytes);
      const bytes =
        NODE.end + keyBytes + (!isLeaf ? 0 : flags === HAS_LINK ? LINK.end : page.readUInt32LE(node));
      const isImplied = !isLeaf && at === PAGE.end;
      ensure(
        number,
        flags <= HAS_LINK && (keyBytes === kind.keyBytes || isImplied) && node + bytes <= page.length,
      );
      filled += bytes + (bytes % 2);
      nodes.push(node);
    }
    ensure(number, filled === page.length - upper);
    return nodes;
  }

  /** A large value has a run of pages to itself. */
  private value(kind: TreeKind, number: number, page: Buffer, node: number): void {
    const bytes = page.readUInt32LE(node);
    const at = node + NODE.end + kind.keyBytes;
    if (page.readUInt16LE(node + NODE.flags) !== HAS_LINK) {
      if (kind === FREE_LISTS) this.freeList(number, page.subarray(at, at + bytes));
      return;
    }
    const [first, run] = [int64(page, at + LINK.page), int64(page, at + LINK.run)];
    ensure(number, PAGE.end + bytes <= run * this.pageBytes && this.isPast(page, at + LINK.transaction));
    this.meet(first, run);
    ensure(first, this.read(first, OVERFLOW, this.header).readUInt32LE(PAGE.run) === run);
    const start = first * this.pageBytes + PAGE.end;
    if (kind === FREE_LISTS) this.freeList(first, readAt(this.file, start, Buffer.alloc(bytes)));
    else if (start + bytes > this.fileBytes) readAt(this.file, start + bytes - 1, Buffer.alloc(1));
  }

  /** A count, and that many words: 0 for nothing, a page, or minus a run's length and then its first page. */
  private freeList(number: number, list: Buffer): void {
    const word = (at: number) => (ensure(number, (at + 1) * 8 <= list.length), int64(list, at * 8));
    const count = word(0);
    ensure(number, count >= 0);
    for (let at = 1; at <= count; at++) {
      const entry = word(at);
      if (entry > 0) this.meet(entry, 1);
      else if (entry < 0) this.meet(word(++at), -entry);
    }
  }

  private meet(first: number, run: number): void {
    const { isMet } = this;
    if (first < 0 || first + run > isMet.length)
      throw new Error(`lmdb's index names page ${first}, which is not there`);
    for (let page = first; page < first + run; page++) {
      if (isMet[page]!++) throw new Error(`lmdb's index names page ${page} twice`);
    }
  }

  private read(number: number, flags: number, into: Buffer): Buffer {
    const page = readAt(this.file, number * this.pageBytes, into);
    ensure(number, int64(page, PAGE.number) === number && page.readUInt16LE(PAGE.flags) === flags);
    ensure(number, this.isPast(page, PAGE.transaction));
    return page;
  }

  /** lmdb would take a page of a later transaction for its own copy, and write to it in place. */
  private isPast(page: Buffer, at: number): boolean {
    return int64(page, at) >= 0 && int64(page, at) <= this.transaction;
  }
}

function ensure(page: number, isSound: boolean): void {
  if (!isSound) throw new Error(`lmdb's page ${page} is malformed`);
}
