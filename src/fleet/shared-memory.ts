import { putBit, WORD_BITS } from './bitmap.js';
import { ABSENT, DictionaryWriter } from './dictionary.js';
import { HostTable } from './host-table.js';
import {
  DOCUMENT_COLUMNS,
  initialLayout,
  resourceBuffers,
  stretched,
  withTwiceTheRows,
  type Documents,
  type Layout,
} from './layout.js';

const SMALLEST_DICTIONARY = 1 << 16;
/** A new dictionary is this many times the size of its live documents, so that it is seldom rewritten. */
const DICTIONARY_HEADROOM = 4;

/** Owns the shared buffers and makes room in them. Any of its methods may replace `table`. */
export class SharedMemory {
  private dictionary = new DictionaryWriter(SMALLEST_DICTIONARY);
  table = new HostTable(initialLayout(this.dictionary.buffer));
  /** One past the highest row ever used. */
  end = 0;
  private readonly freeRows: number[] = [];
  private readonly traitBits = new Map<string, number>();
  private blocksEnd = 0;
  private readonly freeBlocks = new Map<number, number[]>();

  takeRow(): number {
    const row = this.freeRows.pop() ?? this.end++;
    if (row === this.table.layout.rows) this.relay(withTwiceTheRows(this.table.layout));
    return row;
  }

  giveBackRow(row: number): void {
    this.freeRows.push(row);
  }

  /** Swaps a block for one of another size, in 8-byte slots. Its content is left to the caller. */
  resizeBlock(start: number, size: number, newSize: number): number {
    if (size === newSize) return start;
    if (size > 0) {
      if (!this.freeBlocks.has(size)) this.freeBlocks.set(size, []);
      this.freeBlocks.get(size)!.push(start);
    }
    const reused = this.freeBlocks.get(newSize)?.pop();
    if (reused !== undefined) return reused;
    this.blocksEnd += newSize;
    while (this.blocksEnd > this.table.counters.length) {
      this.relay({ blocks: stretched(this.table.layout.blocks, 1, 2) });
    }
    return this.blocksEnd - newSize;
  }

  addClasses(names: readonly string[]): void {
    const { resources, rows } = this.table.layout;
    const added = names.filter((name) => !this.table.resources.has(name));
    if (added.length === 0) return;
    this.relay({ resources: [...resources, ...added.map((name) => resourceBuffers(name, rows))] });
  }

  knowsTrait(name: string): boolean {
    return this.traitBits.has(name);
  }

  putTraits(row: number, names: readonly string[]): void {
    const added = names.filter((name) => !this.knowsTrait(name));
    if (added.length > 0) {
      for (const name of added) this.traitBits.set(name, this.traitBits.size);
      const { rows, traitNames } = this.table.layout;
      this.relay({ traitNames: traitNames.concat(added) });
      while (this.traitBits.size > this.table.traitWords * WORD_BITS) {
        this.relay({ traitBits: stretched(this.table.layout.traitBits, rows, 2) });
      }
    }
    const { traitBits, traitWords } = this.table;
    traitBits.fill(0, row * traitWords, (row + 1) * traitWords);
    for (const name of names) putBit(traitBits, this.traitBits.get(name)!, true, row * traitWords);
  }

  /** Returns whether the host's document changed. */
  putDocument<D extends keyof Documents>(column: D, row: number, value: Documents[D] | undefined): boolean {
    const id = value === undefined ? ABSENT : this.intern(JSON.stringify(value));
    const ids = this.table.words[column];
    if (ids[row] === id) return false;
    ids[row] = id;
    return true;
  }

  private intern(text: string): number {
    const id = this.dictionary.intern(text);
    if (id !== undefined) return id;
    this.rewriteDictionary(DictionaryWriter.sizeOf(text));
    return this.dictionary.intern(text)!;
  }

  /** Copies the documents still in use into a new dictionary, so that changing reports do not pile up. */
  private rewriteDictionary(neededBytes: number): void {
    const columns = DOCUMENT_COLUMNS.map((name) => this.table.words[name].subarray(0, this.end));
    const live = new Map<number, string>();
    for (const ids of columns) {
      for (const id of ids) if (id !== ABSENT && !live.has(id)) live.set(id, this.table.dictionary.text(id));
    }
    for (const text of live.values()) neededBytes += DictionaryWriter.sizeOf(text);
    this.dictionary = new DictionaryWriter(Math.max(SMALLEST_DICTIONARY, neededBytes * DICTIONARY_HEADROOM));
    const newIds = new Map([...live].map(([id, text]) => [id, this.dictionary.intern(text)!]));
    for (const ids of columns) ids.forEach((id, row) => (ids[row] = newIds.get(id) ?? ABSENT));
    this.relay({ dictionary: this.dictionary.buffer });
  }

  private relay(changes: Partial<Layout>): void {
    const { layout } = this.table;
    this.table = new HostTable({ ...layout, ...changes, epoch: layout.epoch + 1 }, this.table);
  }
}
