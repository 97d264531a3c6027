// The transport on uWebSockets.js. Its buffers and requests die when a handler returns, and its sockets and
// responses throw if they are used after they have closed.
import { once } from 'node:events';
import { STATUS_CODES } from 'node:http';
import { createServer } from 'node:net';
import type { TlsFiles } from './tls.js';
import { CLOSE_GRACE_MS, LARGEST_FRAME_READ, SOCKET_PATH } from './transport.js';
import type { Connect, Endpoint, Handlers, HttpResponse } from './transport.js';
import type { Socket, SocketHandler, Transport } from './transport.js';
import type { App, Behavior, Request, Response, Uws, WebSocket } from './uws.js';

export function uwsTransport(uws: Uws, name: string): Transport {
  return {
    name,

    async listen(endpoint, handlers) {
      const appWith = (tls: TlsFiles | undefined) => {
        const app = tls ? uws.SSLApp({ cert_file_name: tls.cert, key_file_name: tls.key }) : uws.App();
        app.ws(SOCKET_PATH, behavior(handlers));
        app.any('/*', (response, request) => serveRequest(response, request, handlers));
        return app;
      };
      const apps = [appWith(endpoint.tls)];
      let { port } = endpoint;
      let socket: object | undefined;
      const unbind = () => {
        if (socket) uws.us_listen_socket_close(socket);
        socket = undefined;
      };
      const bind = (app: App) => {
        unbind();
        // Without this flag a second daemon would share the port unnoticed. The callback is called at once.
        app.listen(
          endpoint.address,
          port,
          uws.LIBUS_LISTEN_EXCLUSIVE_PORT,
          (bound) => (socket = bound || undefined),
        );
        if (socket) port = uws.us_socket_local_port(socket);
        return socket !== undefined;
      };

      // Only a port that was asked for by number can be bound again while it has connections.
      const bindsTwice = endpoint.tls !== undefined && port === 0;
      if (!bind(apps[0]!) || (bindsTwice && !bind(apps[0]!))) return explainFailure(endpoint);
      return {
        port,
        // An app keeps its certificate for good, except by server name, which a caller by address does not send.
        // So a new app takes over the port, and the old ones keep their connections.
        async renewCertificate(tls) {
          if (!socket) return;
          const app = appWith(tls);
          if (bind(app)) return void apps.push(app);
          bind(apps.at(-1)!);
          throw new Error(`port ${port} could not be bound again`);
        },
        stopAccepting: unbind,
        destroy: () => apps.forEach((app) => app.close()),
      };
    },
  };
}

/** The library gives no cause for a failed listen, so ask the system again through Node. */
async function explainFailure({ address, port }: Endpoint): Promise<never> {
  const probe = createServer().listen(port, address);
  await once(probe, 'listening');
  probe.close();
  throw new Error('uWebSockets.js refused the address');
}

interface Attached {
  connect: Connect;
  link: Link;
}

function behavior(handlers: Handlers): Behavior<Attached> {
  return {
    maxPayloadLength: LARGEST_FRAME_READ,
    maxBackpressure: 0, // No limit: past one, the library discards frames. `SocketPeer` keeps the budget.
    idleTimeout: 0,
    sendPingsAutomatically: false,
    upgrade(response, request, context) {
      const connect = handlers.upgrade(headersOf(request));
      if (typeof connect !== 'function') {
        writeHead(response, connect);
        return response.end(connect.body);
      }
      const offered = (name: string) => request.getHeader(`sec-websocket-${name}`);
      response.upgrade({ connect }, offered('key'), offered('protocol'), offered('extensions'), context);
    },
    open: (socket) => (socket.getUserData().link = new Link(socket)),
    message: (socket, frame, isBinary) =>
      socket.getUserData().link.handler.message(Buffer.from(frame), isBinary),
    drain: (socket) => socket.getUserData().link.handler.drained(),
    ping: (socket) => socket.getUserData().link.pinged(),
    pong: (socket, payload) => socket.getUserData().link.pong(Buffer.from(payload)),
    close: (socket) => socket.getUserData().link.closed(),
  };
}

const LAST_PING = Buffer.from('closing');
const MOST_LATE_PINGS = 100;

class Link implements Socket {
  readonly handler: SocketHandler;
  #closing: { end(): void; deadline: NodeJS.Timeout } | undefined;
  #latePings = 0;

  constructor(private readonly socket: WebSocket<Attached>) {
    this.handler = socket.getUserData().connect(this);
  }

  get buffered(): number {
    return this.socket.getBufferedAmount();
  }

  send(frames: readonly Buffer[]): void {
    this.socket.cork(() => {
      for (const frame of frames) this.socket.send(frame, true);
    });
  }

  ping(): void {
    this.socket.ping();
  }

  // `end` reports the socket closed at once, with its buffer unsent. A pong proves that all has been read.
  close(code: number, reason: string): void {
    const end = () => this.socket.end(code, reason);
    this.#closing = { end, deadline: setTimeout(end, CLOSE_GRACE_MS) };
    this.socket.ping(LAST_PING);
  }

  pinged(): void {
    if (!this.#closing) this.handler.pinged();
    // The library answers each one until `end`, so a flood of them forfeits the grace.
    else if (++this.#latePings === MOST_LATE_PINGS) this.#closing.end();
  }

  pong(payload: Buffer): void {
    if (!this.#closing || !payload.equals(LAST_PING)) return;
    // Not from this handler: it is corked, and a shutdown would cut the socket before the close frame left.
    clearTimeout(this.#closing.deadline);
    this.#closing.deadline = setTimeout(this.#closing.end);
  }

  closed(): void {
    clearTimeout(this.#closing?.deadline);
    this.handler.closed();
  }
}

function headersOf(request: Request): Record<string, string> {
  const headers: Record<string, string> = {};
  request.forEach((name, value) => (headers[name] = value));
  return headers;
}

function serveRequest(response: Response, request: Request, handlers: Handlers): void {
  const method = request.getCaseSensitiveMethod();
  const client = new AbortController();
  const head = {
    method,
    path: request.getUrl(),
    query: request.getQuery() ?? '',
    headers: headersOf(request),
    gone: client.signal,
  };

  response.onAborted(() => client.abort());
  let isReading = false;
  let isSent = false;
  const reader = handlers.request(head, {
    send: (reply) =>
      new Promise((resolve) => {
        const done = () => {
          isSent = true;
          resolve();
        };
        response.cork(() =>
          isReading ? interrupt(response, reply, done) : write(response, reply, method !== 'HEAD', done),
        );
      }),
    cut() {
      if (!isSent) response.close();
    },
  });
  if (!reader) return;
  isReading = true;
  response.onData((chunk, isLast) => {
    isReading = !isLast;
    reader.data(Buffer.from(chunk));
    if (isLast) reader.end();
  });
}

function writeHead(response: Response, { status, headers }: HttpResponse): void {
  response.writeStatus(`${status} ${STATUS_CODES[status]}`);
  for (const [name, value] of Object.entries(headers)) response.writeHeader(name, value);
}

/** The end of a body that is being read stops the idle timer, and only a later response would restart it. */
function interrupt(response: Response, reply: HttpResponse, done: () => void): void {
  writeHead(response, reply);
  response.end(reply.body, true);
  done();
}

function write(response: Response, reply: HttpResponse, withBody: boolean, done: () => void): void {
  const body = Buffer.from(reply.body);
  writeHead(response, reply);
  if (!withBody) {
    response.endWithoutBody(body.length);
    return done();
  }
  // Unlike `end`, `tryEnd` tells when the last byte has left, which a shutdown must know.
  const writeFrom = (offset: number) => {
    const [ok, isDone] = response.tryEnd(body.subarray(offset), body.length);
    if (isDone) done();
    return { ok, isDone };
  };
  if (!writeFrom(0).isDone) response.onWritable((offset) => writeFrom(offset).ok);
}
