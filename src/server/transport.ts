// What the server needs of a socket library. A transport moves bytes, and decides nothing.
import type { IncomingHttpHeaders } from 'node:http';
import { LIMITS } from '../model/limits.js';
import type { TlsFiles } from './tls.js';

export const SOCKET_PATH = '/v1';

/** A frame over billet's limit is still read up to this size, so that it can be answered `too_large`. */
export const LARGEST_FRAME_READ = 2 * LIMITS.frame_bytes;

/** How long a peer has to read what it was sent before it is cut off. */
export const CLOSE_GRACE_MS = 5000;

export interface HttpHead {
  method: string;
  /** Without the query string. */
  path: string;
  /** Without its question mark. */
  query: string;
  headers: IncomingHttpHeaders;
  /** Fires if the client goes before it has been answered. It may outlive the request. */
  gone: AbortSignal;
}

export interface HttpResponse {
  status: number;
  headers: Record<string, string>;
  body: string;
}

/** It may not be used once the request is `gone`. */
export interface Responder {
  /** Resolves once the response is with the kernel. If the peer goes first, it may never. */
  send(response: HttpResponse): Promise<void>;
  /** Ends the connection, with whatever of the response is unsent. */
  cut(): void;
}

export interface BodyReader {
  /** `chunk` is valid only during the call. */
  data(chunk: Buffer): void;
  end(): void;
}

/** A WebSocket. It may not be used after its `close`, nor after its handler's `closed`. */
export interface Socket {
  /** The bytes that were sent but that the kernel has not yet taken. */
  readonly buffered: number;
  /** Sends binary frames in as few writes as it can, and drops none. */
  send(frames: readonly Buffer[]): void;
  ping(): void;
  /** Closes once the peer has read all that was sent, or after `CLOSE_GRACE_MS`. */
  close(code: number, reason: string): void;
}

export interface SocketHandler {
  /** `frame` is valid only during the call. */
  message(frame: Buffer, isBinary: boolean): void;
  /** `buffered` has fallen. */
  drained(): void;
  /** The peer sent a ping, which the transport has answered. */
  pinged(): void;
  closed(): void;
}

export type Connect = (socket: Socket) => SocketHandler;

export interface Handlers {
  /** With no reader, the body is dropped. */
  request(head: HttpHead, responder: Responder): BodyReader | undefined;
  /** What takes the socket once it is open, or the response that refuses it. */
  upgrade(headers: IncomingHttpHeaders): Connect | HttpResponse;
}

export interface Listener {
  readonly port: number;
  /** Serves new connections with these files, and keeps the open ones. */
  renewCertificate(tls: TlsFiles): Promise<void>;
  /** Refuses new connections and keeps the open ones. */
  stopAccepting(): void;
  /** Cuts every connection. */
  destroy(): void;
}

export interface Endpoint {
  /** An IP address. */
  address: string;
  port: number;
  tls: TlsFiles | undefined;
}

export interface Transport {
  /** For the log. */
  readonly name: string;
  listen(endpoint: Endpoint, handlers: Handlers): Promise<Listener>;
}
