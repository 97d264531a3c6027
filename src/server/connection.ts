// Joins one WebSocket to the service, and keeps its send buffer within bounds. Above the low-water mark the
// service is told to hold back. A peer that still falls a whole budget behind is closed with a code, so
// what it has received is always an unbroken run of replies.
import { encode } from '../client/wire.js';
import type { BilletError } from '../model/errors.js';
import type { Peer, Session } from '../service/index.js';
import { readFrame } from './frame.js';
import type { Socket, SocketHandler } from './transport.js';

export const LOW_WATER_BYTES = 1024 * 1024;
export const SEND_BUDGET_BYTES = 64 * 1024 * 1024;
const POLICY_VIOLATION = 1008;

export class Connection implements Peer, SocketHandler {
  /** Resolves when the socket has closed. */
  readonly ended: Promise<void>;
  #end = () => {};
  readonly #session: Session;
  #isOpen = true;
  #isHeldBack = false;
  /** The frames of this turn, which leave in one write. */
  #queue: Buffer[] = [];
  #queuedBytes = 0;

  constructor(
    private readonly socket: Socket,
    service: { connect(peer: Peer): Session },
  ) {
    this.ended = new Promise((resolve) => (this.#end = resolve));
    this.#session = service.connect(this);
  }

  get congested(): boolean {
    return this.#isHeldBack;
  }

  send(message: object): void {
    if (!this.#isOpen) return;
    const unsent = this.socket.buffered + this.#queuedBytes;
    if (unsent > SEND_BUDGET_BYTES) {
      return this.close(POLICY_VIOLATION, `over ${SEND_BUDGET_BYTES} bytes of replies are unread`);
    }
    const frame = encode(message);
    if (this.#queue.push(frame) === 1) queueMicrotask(() => this.#flush());
    this.#queuedBytes += frame.length;
    this.#isHeldBack ||= unsent + frame.length > LOW_WATER_BYTES;
  }

  close(code: number, reason: string): void {
    if (!this.#isOpen) return;
    this.#write();
    if (this.#retire()) this.socket.close(code, reason);
  }

  /** No answer is awaited: a quiet client may stay for ever, and TCP gives up on one that has vanished. */
  ping(): void {
    if (this.#isOpen) this.socket.ping();
  }

  message(frame: Buffer, isBinary: boolean): void {
    if (!this.#isOpen) return;
    let call: unknown;
    try {
      call = readFrame(frame, isBinary);
    } catch (error) {
      return this.#session.reject(error as BilletError);
    }
    this.#session.receive(call, frame.length);
  }

  drained(): void {
    if (!this.#isOpen || !this.#isHeldBack) return;
    if (this.socket.buffered + this.#queuedBytes > LOW_WATER_BYTES) return;
    this.#isHeldBack = false;
    this.#session.drained();
  }

  closed(): void {
    this.#retire();
    this.#end();
  }

  #flush(): void {
    if (!this.#isOpen) return;
    this.#write();
    this.drained(); // The kernel may have taken it all, and then the transport has nothing to report.
  }

  #write(): void {
    const frames = this.#queue;
    this.#queue = [];
    this.#queuedBytes = 0;
    this.socket.send(frames);
  }

  /** Returns whether the connection was open until now. */
  #retire(): boolean {
    if (!this.#isOpen) return false;
    this.#isOpen = false;
    // Later, because the service may be the caller, in the middle of sending.
    queueMicrotask(() => this.#session.closed());
    return true;
  }
}
