import type { Observer } from './deadline.js';

const [CANCELLED, MILLIONTHS] = [0, 1];

/** Two words that both threads see. The main thread writes only the first, and the search only the second. */
export class SharedObserver implements Observer {
  private readonly words: Int32Array;

  constructor(readonly buffer = new SharedArrayBuffer(8)) {
    this.words = new Int32Array(buffer);
  }

  get share(): number {
    return Atomics.load(this.words, MILLIONTHS) / 1e6;
  }

  progress(share: number): void {
    Atomics.store(this.words, MILLIONTHS, share * 1e6);
  }

  cancel(): void {
    Atomics.store(this.words, CANCELLED, 1);
  }

  isCancelled(): boolean {
    return Atomics.load(this.words, CANCELLED) === 1;
  }
}
