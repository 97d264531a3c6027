// One instance of the kernel in assembly/, and the memory that it works in. assembly/tree.ts describes its layout.
import { Buffer } from 'node:buffer';
import { KERNEL_BASE64 } from './kernel-bytes.js';
import type { Memory, WebAssemblyApi } from './webassembly.js';

/** A place in the kernel's memory, in bytes. */
export type Address = number;

/** Each is described where assembly/ defines it. A boolean comes back as 0 or 1. */
interface Exports {
  readonly TERM_BYTES: { readonly value: number };
  readonly HINT_BYTES: { readonly value: number };
  readonly ESTIMATE_BYTES: { readonly value: number };
  shapeTree(firstBlock: number, slots: number, lowsBefore: number): void;
  placeTerms(terms: Address): void;
  placeReference(column: Address, hostTerms: number): void;
  placeCandidates(needs: Address, needCount: number, verdicts: Address, visits: Address): void;
  placeUsage(columns: Address, values: Address, count: number): void;
  placeSearch(ranks: Address, estimates: Address, tied: Address): void;

  put(column: Address, slot: number, value: number): void;
  summarise(column: Address, start: number, end: number): void;
  putUsage(slot: number): void;
  rewriteReference(): void;
  putBit(mask: Address, slot: number, isSet: boolean): void;
  gather(mask: Address, bitmap: Address, rowOfSlot: Address, start: number, end: number): void;

  setTerm(
    index: number,
    values: Address,
    multipliers: Address,
    multiplier: number,
    scale: number,
    isInReference: boolean,
  ): void;
  setNeed(index: number, free: Address, amount: number): void;
  measure(mask: Address, hasOtherChecks: boolean, terms: number): number;
  findBest(): number;
  isTied(slot: number): number;
  listTied(): number;
  weightAt(slot: number): number;
  lowOfTerm(index: number): number;
  rangeOfTerm(index: number): number;

  keepMatching(bitmap: Address, words: number, values: Address, mask: number, wanted: number): void;
}

/** As in assembly/terms.ts. */
export const SCALES = { range: 0, fromZero: 1, raw: 2 };

const LANES = 32;
/** The slots below one node of blocks. */
export const SECTION_SLOTS = LANES * LANES;
const PAGE_BYTES = 65_536;
/** Addresses stay positive as 32-bit integers. This is only address space until it is used. */
const MOST_PAGES = 2 ** 31 / PAGE_BYTES;
const CACHE_LINE_BYTES = 64;

declare const WebAssembly: WebAssemblyApi;

let compiled: object | undefined;

/** `passes` answers for the checks that the kernel cannot make. */
export function instantiate(memory: Memory, passes: (slot: number) => boolean): Exports {
  compiled ??= new WebAssembly.Module(Buffer.from(KERNEL_BASE64, 'base64'));
  return new WebAssembly.Instance(compiled, { env: { memory }, candidates: { passes } }).exports as Exports;
}

export class Kernel {
  readonly run: Exports;
  /** The size of a column with its summaries. */
  readonly columnBytes: number;
  readonly memory = new WebAssembly.Memory({ initial: 1, maximum: MOST_PAGES, shared: true });
  private readonly columns: Address[] = [];
  private readonly firstBlock: number;
  private readonly lowsBefore: number;
  /** Address 0 stands for none. */
  private top = CACHE_LINE_BYTES;

  /** `slots` is a multiple of 32. */
  constructor(
    readonly slots: number,
    passes: (slot: number) => boolean,
  ) {
    this.run = instantiate(this.memory, passes);
    let firstBlock = 1;
    for (let reach = LANES * LANES; reach < slots; reach *= LANES) firstBlock = firstBlock * LANES + 1;
    this.firstBlock = firstBlock;
    this.lowsBefore = CACHE_LINE_BYTES + firstBlock * LANES * 8;
    this.columnBytes = 2 * this.lowsBefore + slots * 8;
    this.run.shapeTree(firstBlock, slots, this.lowsBefore);
  }

  /** Zeroed, and never freed. A shared memory grows in place, so views of it stay good. */
  allocate(bytes: number): Address {
    const address = this.top;
    this.top += Math.ceil(bytes / CACHE_LINE_BYTES) * CACHE_LINE_BYTES;
    const pages = this.memory.buffer.byteLength / PAGE_BYTES;
    const lacking = Math.ceil(this.top / PAGE_BYTES) - pages;
    if (lacking > 0) this.memory.grow(Math.max(lacking, Math.min(pages, MOST_PAGES - pages)));
    return address;
  }

  wordsAt(address: Address, length: number): Int32Array {
    return new Int32Array(this.memory.buffer, address, length);
  }

  floatsAt(address: Address, length: number): Float64Array {
    return new Float64Array(this.memory.buffer, address, length);
  }

  /** Every value and summary is `initial`. */
  newColumn(initial: number): Address {
    const start = this.allocate(this.columnBytes);
    if (initial !== 0) this.floatsAt(start, this.columnBytes / 8).fill(initial);
    this.columns.push(start + this.lowsBefore + CACHE_LINE_BYTES);
    return this.columns.at(-1)!;
  }

  /** In every column, the slots from `start` on take the values of the slots in `sources`. */
  rearrange(start: number, sources: Int32Array): void {
    const moved = new Float64Array(sources.length);
    for (const column of this.columns) {
      const values = this.valuesOf(column);
      for (let at = 0; at < moved.length; at++) moved[at] = values[sources[at]!]!;
      values.set(moved, start);
      this.run.summarise(column, start, start + moved.length);
    }
  }

  /** A column's values by slot. After writing these, `summarise` it. */
  valuesOf(column: Address): Float64Array {
    return this.floatsAt(column + this.firstBlock * LANES * 8, this.slots);
  }

  wordsOf(mask: Address): Int32Array {
    return this.wordsAt(mask, this.firstBlock + this.slots / LANES);
  }

  /** It has no host in it. */
  newMask(): Address {
    const hints = this.run.HINT_BYTES.value;
    return this.allocate(hints + (this.firstBlock + this.slots / LANES) * 4) + hints;
  }
}
