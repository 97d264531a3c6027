// The transport that runs on any Node: `ws` over node:http.
import { once, setMaxListeners } from 'node:events';
import { readFile } from 'node:fs/promises';
import * as http from 'node:http';
import * as https from 'node:https';
import { Server as NetServer, type AddressInfo } from 'node:net';
import type { Duplex } from 'node:stream';
import { WebSocketServer, type WebSocket } from 'ws';
import { LIMITS } from '../model/limits.js';
import type { TlsFiles } from './tls.js';
import {
  CLOSE_GRACE_MS,
  LARGEST_FRAME_READ,
  SOCKET_PATH,
  type Connect,
  type Handlers,
  type HttpResponse,
  type Transport,
} from './transport.js';

const TIMEOUTS = {
  handshakeTimeout: LIMITS.idle_ms,
  headersTimeout: LIMITS.idle_ms,
  requestTimeout: LIMITS.idle_ms + LIMITS.transfer_ms, // For the body of a request that was refused.
  connectionsCheckingInterval: 1000,
};

const pemsOf = async ({ cert, key }: TlsFiles) => ({ cert: await readFile(cert), key: await readFile(key) });

export const wsTransport: Transport = {
  name: 'ws',

  async listen({ address, port, tls }, handlers) {
    const options = { IncomingMessage: Request, ...TIMEOUTS };
    const server = tls
      ? https.createServer({ ...options, ...(await pemsOf(tls)) })
      : http.createServer(options);
    const socketOptions = {
      noServer: true,
      maxPayload: LARGEST_FRAME_READ,
      closeTimeout: CLOSE_GRACE_MS,
      autoPong: false, // The library's own would cut a peer that sends many pings, with no code.
    };
    const sockets = new WebSocketServer(socketOptions);
    // Node's own list leaves out upgraded connections, and those in a TLS handshake.
    const streams = new Set<Duplex>();

    server.on('connection', (stream: Duplex) => {
      streams.add(stream);
      stream.once('close', () => streams.delete(stream));
    });
    server.on('request', (request: Request, response) => serveRequest(request, response, handlers));
    server.on('upgrade', (request: Request, stream: Duplex, head: Buffer) => {
      const connect = handlers.upgrade(request.headers);
      if (typeof connect !== 'function') return refuseUpgrade(stream, connect);
      sockets.handleUpgrade(request, stream, head, (socket) => serveSocket(socket, stream, connect));
    });
    await once(server.listen(port, address), 'listening');

    return {
      port: (server.address() as AddressInfo).port,
      renewCertificate: async (files) => (server as https.Server).setSecureContext(await pemsOf(files)),
      // An HTTP server's own `close` would also cut idle connections, on which a call may be on its way.
      stopAccepting: () => NetServer.prototype.close.call(server),
      destroy() {
        server.close();
        for (const stream of streams) stream.destroy();
      },
    };
  },
};

/**
 * Node takes any request with an Upgrade header away from the HTTP handler, and Java's client offers `h2c`
 * on every call. Before Node 22.21, this property is the only way to decline.
 */
class Request extends http.IncomingMessage {
  declare private offersUpgrade: boolean | null;

  get path(): string {
    return this.url!.split('?', 1)[0]!;
  }

  set upgrade(offered: boolean | null) {
    this.offersUpgrade = offered;
  }

  get upgrade(): boolean {
    const isOurs = this.method === 'GET' && this.path === SOCKET_PATH;
    if (!this.offersUpgrade || !isOurs) return false;
    return this.headers.upgrade?.toLowerCase() === 'websocket';
  }
}

/** Node has let go of the stream by now, so the response is written by hand. */
function refuseUpgrade(stream: Duplex, { status, headers, body }: HttpResponse): void {
  const all = { ...headers, 'content-length': Buffer.byteLength(body), connection: 'close' };
  const lines = Object.entries(all).map(([name, value]) => `${name}: ${value}\r\n`);
  stream.on('error', () => {}); // The peer has gone, so there is nobody to tell.
  stream.end(`HTTP/1.1 ${status} ${http.STATUS_CODES[status]}\r\n${lines.join('')}\r\n${body}`, () =>
    stream.destroy(),
  );
}

const closings = new WeakMap<Duplex, AbortSignal>();

/** One signal for a connection, since a response that waits behind another is not told of the close. */
function closingOf(stream: Duplex): AbortSignal {
  const known = closings.get(stream);
  if (known) return known;
  const closing = new AbortController();
  setMaxListeners(0, closing.signal); // Each pipelined call listens.
  stream.once('close', () => closing.abort());
  closings.set(stream, closing.signal);
  return closing.signal;
}

function serveRequest(request: Request, response: http.ServerResponse, handlers: Handlers): void {
  const gone = closingOf(request.socket);
  const { path, headers } = request;
  const head = { method: request.method!, path, query: request.url!.slice(path.length + 1), headers, gone };
  const reader = handlers.request(head, {
    send: ({ status, headers, body }) =>
      new Promise((resolve) => {
        const bytes = Buffer.from(body);
        response.writeHead(status, { ...headers, 'content-length': bytes.length }).end(bytes, resolve);
      }),
    cut: () => request.socket.destroy(),
  });
  if (!reader) return void request.resume();
  request.on('data', (chunk: Buffer) => reader.data(chunk));
  request.on('end', () => reader.end());
}

function serveSocket(socket: WebSocket, stream: Duplex, connect: Connect): void {
  const handler = connect({
    get buffered() {
      return socket.bufferedAmount;
    },
    send(frames) {
      stream.cork();
      for (const frame of frames) socket.send(frame);
      stream.uncork();
    },
    ping: () => socket.ping(),
    close: (code, reason) => socket.close(code, reason),
  });
  socket.on('message', (frame: Buffer, isBinary) => handler.message(frame, isBinary));
  socket.on('ping', (payload) => {
    socket.pong(payload);
    handler.pinged();
  });
  socket.on('error', () => {}); // The peer broke the protocol, and `ws` closes with the fitting code.
  socket.on('close', () => handler.closed());
  stream.on('drain', () => handler.drained());
}
