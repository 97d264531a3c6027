import type { Steps } from '../model/steps.js';
import { WORD_BITS } from './bitmap.js';
import { ABSENT, DictionaryWriter, jsonOf } from './dictionary.js';
import { HostTable } from './host-table.js';
import {
  DOCUMENT_COLUMNS,
  isStandardClass,
  layoutLike,
  newLayout,
  resourceBuffers,
  stretched,
  withMoreRows,
  type Documents,
  type Layout,
} from './layout.js';

const SMALLEST_DICTIONARY = 1 << 16;
/** A new dictionary is this many times the size of its live documents, so that it is seldom rewritten. */
const DICTIONARY_HEADROOM = 4;

/** Unused traits and classes are looked for whenever the names have doubled, and grown by this many. */
const SPARE_NAMES = 32;

/** A copy of the hosts' descriptions, with no usage. Plain data, which is only to be read. */
export interface HostsImage {
  readonly layout: Layout;
  readonly end: number;
  readonly blocksEnd: number;
  readonly dictionaryEnd: number;
}

/** Owns the shared buffers and makes room in them. Any of its methods may replace `table`. */
export class SharedMemory {
  private dictionary: DictionaryWriter;
  table: HostTable;
  /** One past the highest row ever used. */
  end = 0;
  private readonly freeRows: number[] = [];
  private traitBits = new Map<string, number>();
  private sweepAtNames = SPARE_NAMES;
  private blocksEnd = 0;
  private readonly freeBlocks = new Map<number, number[]>();

  constructor(image?: HostsImage) {
    if (image === undefined) {
      this.dictionary = new DictionaryWriter(SMALLEST_DICTIONARY);
      this.table = new HostTable(newLayout(this.dictionary.buffer));
      return;
    }
    const { layout, end, blocksEnd, dictionaryEnd } = image;
    // The thread that made the image goes on appending to its dictionary.
    const documents = new Uint8Array(layout.dictionary, 0, dictionaryEnd);
    this.dictionary = new DictionaryWriter(layout.dictionary.byteLength, documents);
    this.table = new HostTable({ ...layoutLike(layout, ArrayBuffer), dictionary: this.dictionary.buffer });
    const sources = new HostTable(layout).descriptionColumns();
    for (const [at, column] of this.table.descriptionColumns().entries())
      column.set(sources[at]!.subarray(0, end));
    [this.end, this.blocksEnd] = [end, blocksEnd];
    this.indexTraits();
  }

  /** `layout` must hold a copy of the descriptions as they are now. */
  imageWith(layout: Layout): HostsImage {
    return { layout, end: this.end, blocksEnd: this.blocksEnd, dictionaryEnd: this.dictionary.end };
  }

  /** For so many calls of `takeRow`. */
  *makeRoomFor(hosts: number): Steps {
    const { layout } = this.table;
    const factor = 2 ** Math.ceil(Math.log2((this.end + hosts - this.freeRows.length) / layout.rows));
    if (factor > 1) this.replaceLayout(yield* withMoreRows(layout, factor));
  }

  /** Spares rewriting the dictionary again and again as so many bytes are added. */
  makeRoomForDocuments(bytes: number): void {
    if (this.dictionary.end + bytes > this.dictionary.buffer.byteLength) this.rewriteDictionary(bytes);
  }

  takeRow(): number {
    return this.freeRows.pop() ?? this.end++;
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
      this.replaceLayout({ blocks: stretched(this.table.layout.blocks, 1, 2) });
    }
    return this.blocksEnd - newSize;
  }

  /** Makes sure that each key is a class with columns. The caller must then use them, or they may be freed. */
  addClasses(amounts: Readonly<Record<string, unknown>>): void {
    let isKnown = true;
    for (const name in amounts) isKnown &&= this.table.columnsOf(name) !== undefined;
    if (isKnown) return;
    this.sweepIfDue();
    const { resources, rows } = this.table.layout;
    const added = Object.keys(amounts).filter((name) => !this.table.resources.has(name));
    this.rename({ resources: [...resources, ...added.map((name) => resourceBuffers(name, rows))] });
  }

  get traitCount(): number {
    return this.traitBits.size;
  }

  knowsTrait(name: string): boolean {
    return this.traitBits.has(name);
  }

  putTraits(row: number, names: readonly string[]): void {
    const { traitBits } = this.table;
    for (const column of traitBits) column[row] = 0;
    for (const name of names) {
      const bit = this.traitBits.get(name);
      if (bit === undefined) {
        this.addTraits(names);
        return this.putTraits(row, names);
      }
      traitBits[bit >>> 5]![row]! |= 1 << bit;
    }
  }

  /** Frees the traits that no host has, and the classes that none offers or is charged for. */
  sweepNames(): void {
    const { table, end } = this;
    const isUsed = (column: Float64Array) => column.subarray(0, end).some((value) => value !== 0);
    const resources = table.layout.resources.filter(({ name }) => {
      const { stepSize, used } = table.resources.get(name)!;
      return isStandardClass(name) || isUsed(stepSize) || isUsed(used);
    });
    const had = table.traitBits.map((column) => column.subarray(0, end).reduce((all, word) => all | word, 0));
    const traitNames = table.layout.traitNames.map((name, bit) => (had[bit >>> 5]! & (1 << bit) ? name : ''));
    this.rename({ resources, traitNames });
    this.indexTraits();
    this.sweepAtNames = 2 * (resources.length + this.traitCount) + SPARE_NAMES;
  }

  private sweepIfDue(): void {
    if (this.table.resources.size + this.traitCount >= this.sweepAtNames) this.sweepNames();
  }

  private addTraits(names: readonly string[]): void {
    this.sweepIfDue();
    const { layout } = this.table;
    const [traitNames, traitBits] = [[...layout.traitNames], [...layout.traitBits]];
    let free = 0;
    for (const name of names) {
      if (this.knowsTrait(name)) continue;
      while (traitNames[free]) free++;
      this.traitBits.set((traitNames[free] = name), free);
    }
    while (traitBits.length * WORD_BITS < traitNames.length)
      traitBits.push(new SharedArrayBuffer(layout.rows * 4));
    this.rename({ traitNames, traitBits });
  }

  private indexTraits(): void {
    this.traitBits = new Map(
      this.table.layout.traitNames.flatMap((name, bit) => (name ? [[name, bit]] : [])),
    );
  }

  private rename(changes: Partial<Layout>): void {
    const { layout } = this.table;
    this.table.rename({ ...layout, ...changes, namesVersion: layout.namesVersion + 1 });
  }

  /** Returns whether the host's document changed. */
  putDocument<D extends keyof Documents>(column: D, row: number, value: Documents[D] | undefined): boolean {
    return this.putJson(column, row, value && jsonOf(value));
  }

  putJson(column: keyof Documents, row: number, json: string | undefined): boolean {
    const id = json === undefined ? ABSENT : this.intern(json);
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
    this.replaceLayout({ dictionary: this.dictionary.buffer });
  }

  private replaceLayout(changes: Partial<Layout>): void {
    const { layout } = this.table;
    this.table = new HostTable({ ...layout, ...changes, epoch: layout.epoch + 1 }, this.table);
  }
}
