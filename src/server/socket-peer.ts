// Joins one WebSocket to the service, and keeps its send buffer within bounds. Above the low-water mark the
// service is told to hold back. A peer that still falls a whole budget behind, or stays behind for too long,
// is closed with a code, so what it has received is always an unbroken run of replies.
import type { BilletError } from '../model/errors.js';
import type { SocketLimits } from '../model/limits.js';
import type { Peer, Session } from '../service/index.js';
import { encodeFrame, prepareResult } from './encoded-messages.js';
import type { Principal } from './principal.js';
import { readFrame } from './frame.js';
import type { Socket, SocketHandler } from './transport.js';

const LOW_WATER_BYTES = 1024 * 1024;
const MOST_UNREAD_PONGS = 10_000;
const POLICY_VIOLATION = 1008;
const TOKEN_REVOKED = 4401;

export class SocketPeer implements Peer, SocketHandler {
  /** Resolves when the socket has closed. */
  readonly ended: Promise<void>;
  #end = () => {};
  readonly #session: Session;
  #isOpen = true;
  /** Runs while the service is held back, since the calls that wait meanwhile take room from other peers. */
  #stall: NodeJS.Timeout | undefined;
  #unreadPongs = 0;
  /** The frames of this turn, which leave in one write. */
  #queue: Buffer[] = [];
  #queuedBytes = 0;

  constructor(
    private readonly socket: Socket,
    service: { connect(peer: Peer): Session },
    private readonly limits: SocketLimits,
    readonly gate: Principal | undefined,
  ) {
    this.ended = new Promise((resolve) => (this.#end = resolve));
    this.#session = service.connect(this);
    gate?.onRevoked.add(this.#revoke);
  }

  get congested(): boolean {
    return this.#stall !== undefined;
  }

  readonly prepare = prepareResult;

  send(message: object): void {
    if (!this.#isOpen) return;
    const unsent = this.socket.buffered + this.#queuedBytes;
    const { unread_bytes_per_connection: budget, transfer_ms } = this.limits;
    if (unsent > budget) return this.close(POLICY_VIOLATION, `over ${budget} bytes of replies are unread`);
    const frame = encodeFrame(message);
    if (this.#queue.push(frame) === 1) queueMicrotask(() => this.#flush());
    this.#queuedBytes += frame.length;
    if (unsent + frame.length > LOW_WATER_BYTES) this.#stall ??= setTimeout(this.#stalled, transfer_ms);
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
    if (!this.#isOpen || !this.congested) return;
    if (this.socket.buffered + this.#queuedBytes > LOW_WATER_BYTES) return;
    clearTimeout(this.#stall);
    this.#stall = undefined;
    this.#unreadPongs = 0;
    this.#session.drained();
  }

  /** Pongs join the send buffer without passing through `send`. */
  pinged(): void {
    if (!this.#isOpen) return;
    if (this.socket.buffered === 0) this.#unreadPongs = 0;
    else if (++this.#unreadPongs > MOST_UNREAD_PONGS) {
      this.close(POLICY_VIOLATION, `over ${MOST_UNREAD_PONGS} pongs are unread`);
    }
  }

  closed(): void {
    this.#retire();
    this.#end();
  }

  readonly #revoke = () => this.close(TOKEN_REVOKED, 'the token was revoked or changed');

  readonly #stalled = () =>
    this.close(POLICY_VIOLATION, `replies have been unread for ${this.limits.transfer_ms} ms`);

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
    clearTimeout(this.#stall);
    this.gate?.onRevoked.delete(this.#revoke);
    // Later, because the service may be the caller, in the middle of sending.
    queueMicrotask(() => this.#session.closed());
    return true;
  }
}
