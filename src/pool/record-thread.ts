// Encodes the journal's records on a thread of its own, so that no commit waits behind a scan or a plan.
//
// That thread has a copy of the claims' texts, and is sent only those that are new. It is therefore one Worker, not a
// pool. This thread has a copy too, and does the work itself if a record is too small to be worth the trip, if the
// other's copy is far behind, or if the other fails. The bytes are the same either way.
import { once } from 'node:events';
import { createRequire } from 'node:module';
import { availableParallelism } from 'node:os';
import { Worker } from 'node:worker_threads';
import type { NumberedTexts } from '../fleet/claims/text-pool.js';
import type { Draft } from '../store/record-draft.js';
import { RecordEncoder, type Encoder } from '../store/record-encoder.js';
import type { RecordTask } from './record-worker.js';

/** Sending a draft and receiving its bytes costs about as much as encoding this many claims. */
const LEAST_GUESTS = 256;
/** With no core to spare, the other thread takes its time from this one. It is then only there to spare a pause. */
const LEAST_GUESTS_ON_FEW_CORES = 2048;
const MOST_TEXTS_AT_ONCE = 4096;

export class RecordThread implements Encoder {
  /** How many records the other thread has encoded. */
  encoded = 0;
  private readonly here = new RecordEncoder();
  private worker: Worker | undefined;
  private isReady = false;
  private readonly ended = new AbortController();
  /** The other thread has the texts whose numbers are below `sent`, except for those that have `changed`. */
  private sent = 0;
  private readonly changed = new Set<number>();

  constructor(
    private readonly onError: (error: Error) => void,
    private readonly leastGuests = availableParallelism() > 2 ? LEAST_GUESTS : LEAST_GUESTS_ON_FEW_CORES,
  ) {}

  encode(draft: Draft, key: number): Buffer | Promise<Buffer> {
    if (draft.guests < this.leastGuests || this.ended.signal.aborted) return this.encodeHere(draft, key);
    if (!this.worker) this.start();
    if (!this.isReady) return this.encodeHere(draft, key);
    const texts = this.takeUnsent();
    if (texts.numbers.length < MOST_TEXTS_AT_ONCE) return this.encodeThere({ texts, draft, key });
    this.worker!.postMessage({ texts } satisfies RecordTask);
    return this.encodeHere(draft, key);
  }

  async close(): Promise<void> {
    this.ended.abort();
    await this.worker?.terminate();
  }

  private start(): void {
    try {
      this.worker = new Worker(createRequire(import.meta.url).resolve('#record-worker'), {
        resourceLimits: { maxYoungGenerationSizeMb: 3, codeRangeSizeMb: 16 },
      });
    } catch (error) {
      // As under a limit on the number of threads.
      this.ended.abort();
      return this.onError(error as Error);
    }
    this.worker.once('message', () => (this.isReady = true));
    this.worker.on('error', this.onError).on('exit', () => this.ended.abort());
  }

  private encodeHere(draft: Draft, key: number): Buffer {
    for (const { newTexts } of this.sent > 0 ? draft.parts : [])
      for (const number of newTexts.numbers) if (number < this.sent) this.changed.add(number);
    return this.here.encode(draft, key);
  }

  private async encodeThere(task: Required<RecordTask>): Promise<Buffer> {
    const { draft, key } = task;
    this.worker!.postMessage(task);
    const answer = await once(this.worker!, 'message', { signal: this.ended.signal }).catch(() => undefined);
    if (answer === undefined) return this.encodeHere(draft, key);
    for (const { newTexts } of draft.parts) this.here.learn(newTexts);
    this.sent = this.here.texts.length;
    this.encoded++;
    return Buffer.from((answer[0] as Uint8Array).buffer);
  }

  private takeUnsent(): NumberedTexts {
    const { texts } = this.here;
    const numbers: number[] = [];
    for (const number of this.changed) {
      this.changed.delete(number);
      if (numbers.push(number) === MOST_TEXTS_AT_ONCE) break;
    }
    while (this.sent < texts.length && numbers.length < MOST_TEXTS_AT_ONCE) numbers.push(this.sent++);
    return { numbers, texts: numbers.map((number) => texts[number]!) };
  }
}
