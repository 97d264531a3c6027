import type { Job } from './job.js';

const MIB = 1024 * 1024;

/** Limits on calls that have been received and not yet answered. `hello` reports them. */
export const QUEUE_LIMITS = {
  queued_calls_per_connection: 131_072,
  queued_bytes_per_connection: 128 * MIB,
  queued_calls: 524_288,
  queued_bytes: 512 * MIB,
  watches_per_connection: 64,
};
export type QueueLimits = typeof QUEUE_LIMITS;

/** The unanswered calls of one connection, or of all. */
export class Backlog {
  calls = 0;
  bytes = 0;
  /** Refusals that wait for their turn to be sent. They keep their id and nothing else. */
  refusals = 0;

  constructor(
    private readonly maxCalls: number,
    private readonly maxBytes: number,
  ) {}

  get isEmpty(): boolean {
    return this.calls + this.refusals === 0;
  }

  get isFlooded(): boolean {
    return this.refusals >= this.maxCalls;
  }

  hasRoomFor({ bytes }: Job): boolean {
    return this.calls < this.maxCalls && this.bytes + bytes <= this.maxBytes;
  }

  count({ admitted, bytes }: Job, change: 1 | -1): void {
    if (admitted) {
      this.calls += change;
      this.bytes += change * bytes;
    } else {
      this.refusals += change;
    }
  }
}
