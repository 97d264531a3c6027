// Bounds the HTTP bodies and replies that are on their way, in bytes and in time. When room runs out, the
// transfer that began first is ended, not the newest refused: so a peer that stalls loses its own, and cannot
// shut others out.

export interface Transfer {
  /** It has lost its room, and must let go of its bytes. */
  abandon(cause: 'too_slow' | 'out_of_room'): void;
}

/** What a request costs beside its body, so that empty ones are bounded in number. */
const OVERHEAD_BYTES = 8 * 1024;

export class TransferBudget {
  /** Oldest first. */
  readonly #held = new Map<Transfer, { bytes: number; deadline: NodeJS.Timeout }>();
  #bytes = 0;

  constructor(
    private readonly maxBytes: number,
    readonly deadlineMs: number,
  ) {}

  /** Begins a transfer, or says how large it has become. One that is alone may have any size. */
  hold(transfer: Transfer, bytes: number): void {
    const held = this.#held.get(transfer) ?? {
      bytes: 0,
      deadline: setTimeout(() => this.#end(transfer, 'too_slow'), this.deadlineMs).unref(),
    };
    this.#bytes += OVERHEAD_BYTES + bytes - held.bytes;
    held.bytes = OVERHEAD_BYTES + bytes;
    this.#held.set(transfer, held);
    while (this.#bytes > this.maxBytes && this.#held.size > 1) {
      this.#end(this.#held.keys().next().value!, 'out_of_room');
    }
  }

  release(transfer: Transfer): void {
    const held = this.#held.get(transfer);
    if (!held) return;
    clearTimeout(held.deadline);
    this.#bytes -= held.bytes;
    this.#held.delete(transfer);
  }

  #end(transfer: Transfer, cause: Parameters<Transfer['abandon']>[0]): void {
    this.release(transfer);
    transfer.abandon(cause);
  }
}
