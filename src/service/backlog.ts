import type { PendingCall } from './pending-call.js';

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

/** A queue this short is small however its calls decode, so they need not be weighed. */
const UNWEIGHED_BYTES = 2 * MIB;

const weights = new WeakMap<PendingCall, number>();

/** About half of the memory that a decoded value takes, apart from the characters of its texts. */
function weigh(value: unknown): number {
  if (typeof value !== 'object' || value === null) return typeof value === 'string' ? 12 : 4;
  let weight = 32;
  if (Array.isArray(value)) for (const each of value) weight += weigh(each);
  else for (const key in value) weight += 16 + weigh((value as Record<string, unknown>)[key]);
  return weight;
}

const sizeOf = (call: PendingCall) => weights.get(call) ?? call.bytes;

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

  /** To be asked before the call is counted anywhere, since it may settle the call's size. */
  hasRoomFor(call: PendingCall): boolean {
    const bytes = this.bytes + call.bytes;
    if (this.calls >= this.maxCalls || bytes > this.maxBytes) return false;
    if (bytes > UNWEIGHED_BYTES && !weights.has(call))
      weights.set(call, Math.max(call.bytes, weigh(call.args)));
    // A call that an empty queue refused could never be made.
    return this.calls === 0 || this.bytes + sizeOf(call) <= this.maxBytes;
  }

  count(call: PendingCall, change: 1 | -1): void {
    if (call.admitted) {
      this.calls += change;
      this.bytes += change * sizeOf(call);
    } else {
      this.refusals += change;
    }
  }
}
