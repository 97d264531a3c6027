// Runs assembly/words.ts, on the main thread or in the pool. Each user borrows a workspace in the ranking's memory,
// since a memory of its own would reserve gigabytes more of address space.
import { WORD_BITS, type Bitmap } from '../../fleet/bitmap.js';
import type { WordTest } from '../../filters/filter.js';
import { instantiate, type Address, type Kernel } from './kernel.js';
import type { Memory } from './webassembly.js';

/** So many hosts' words stay in the nearest cache. */
const HOSTS_AT_ONCE = 4096;
const WORDS_AT_ONCE = HOSTS_AT_ONCE / WORD_BITS;

/** It can be sent to another thread. */
export interface Workspace {
  readonly memory: Memory;
  readonly address: Address;
}

export class WordKernel {
  private readonly run: ReturnType<typeof instantiate>;
  private readonly values: Int32Array;
  private readonly bits: Bitmap;

  constructor({ memory, address }: Workspace) {
    this.run = instantiate(memory, () => false);
    this.values = new Int32Array(memory.buffer, address, HOSTS_AT_ONCE);
    this.bits = new Int32Array(memory.buffer, address + this.values.byteLength, WORDS_AT_ONCE);
  }

  /** Sets the words of `answers` from `from` up to `to`, with a bit for each host that passes every test. */
  match(tests: readonly WordTest[], answers: Bitmap, from: number, to: number): void {
    const { run, values, bits } = this;
    for (let first = from; first < to; first += WORDS_AT_ONCE) {
      const words = Math.min(WORDS_AT_ONCE, to - first);
      bits.fill(-1);
      for (const { column, mask, wanted } of tests) {
        values.set(column.subarray(first * WORD_BITS, (first + words) * WORD_BITS));
        run.keepMatching(bits.byteOffset, words, values.byteOffset, mask, wanted);
      }
      answers.set(bits.subarray(0, words), first);
    }
  }
}

export class Workspaces {
  readonly spare: Workspace[] = [];
  private own: WordKernel | undefined;

  constructor(private readonly kernel: Kernel) {}

  /** The main thread's. */
  get here(): WordKernel {
    return (this.own ??= new WordKernel(this.take()));
  }

  take(): Workspace {
    const { kernel } = this;
    return (
      this.spare.pop() ?? {
        memory: kernel.memory,
        address: kernel.allocate(4 * (HOSTS_AT_ONCE + WORDS_AT_ONCE)),
      }
    );
  }
}
