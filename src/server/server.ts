// Serves one service on one port, whatever the transport.
import { lookup } from 'node:dns/promises';
import { isIPv6 } from 'node:net';
import { getSystemErrorMap } from 'node:util';
import { BilletError } from '../model/errors.js';
import type { SocketLimits } from '../model/limits.js';
import type { Service } from '../service/index.js';
import { SocketPeer } from './socket-peer.js';
import { Exchange } from './exchange.js';
import { errorResponse } from './json.js';
import type { Router } from './router.js';
import type { TlsFiles } from './tls.js';
import { TransferBudget } from './transfer-budget.js';
import { CLOSE_GRACE_MS, SOCKET_PATH } from './transport.js';
import type { Handlers, HttpResponse, Listener, Transport } from './transport.js';

export interface Address {
  host: string;
  port: number;
}

export interface ServerOptions {
  transport: Transport;
  listen: Address;
  /** What `addressOf` gave for `listen`. */
  address: string;
  tls?: TlsFiles;
  service: Pick<Service, 'connect' | 'close'>;
  router: Router;
  limits: SocketLimits;
}

export interface Server {
  readonly url: string;
  renewCertificate(tls: TlsFiles): Promise<void>;
  /** Stops listening, closes the service, sends the replies that are due and disconnects. Call it once. */
  close(): Promise<void>;
}

const PING_INTERVAL_MS = 30_000;
const GOING_AWAY = 1001;

export async function startServer(options: ServerOptions): Promise<Server> {
  const { service, router, limits } = options;
  const connections = new Set<SocketPeer>();
  const exchanges = new Set<Exchange>();
  const budget = new TransferBudget(limits.http_bytes, limits.transfer_ms);
  const publicBudget = new TransferBudget(limits.public_http_bytes, limits.transfer_ms);

  const listener = await listen(options, {
    upgrade(headers) {
      const admission = router.admitSocket(headers);
      if ('refusal' in admission) return admission.refusal;
      if (connections.size >= limits.connections) return tooManyConnections(limits.connections);
      return (socket) => {
        const connection = new SocketPeer(socket, service, limits, admission.caller);
        connections.add(connection);
        void connection.ended.then(() => connections.delete(connection));
        return connection;
      };
    },
    request(head, responder) {
      const admission = router.admit(head);
      const budgetNow = () => ('refusal' in admission || admission.isPublic ? publicBudget : budget);
      const exchange = new Exchange(head, responder, admission, budgetNow);
      exchanges.add(exchange);
      void exchange.ended.then(() => exchanges.delete(exchange));
      return exchange.isAnswering ? undefined : exchange;
    },
  });
  const pings = setInterval(() => connections.forEach((each) => each.ping()), PING_INTERVAL_MS);

  return {
    url: `${options.tls ? 'wss' : 'ws'}://${format({ ...options.listen, port: listener.port })}${SOCKET_PATH}`,
    renewCertificate: (tls) => listener.renewCertificate(tls),
    async close() {
      clearInterval(pings);
      listener.stopAccepting();
      try {
        await service.close();
      } finally {
        for (const connection of connections) connection.close(GOING_AWAY, 'the daemon is stopping');
        const ends = [...connections].map((connection) => connection.ended);
        const responses = [...exchanges].filter((each) => each.isAnswering).map((each) => each.ended);
        await Promise.all([...ends, atMost(CLOSE_GRACE_MS, Promise.all(responses))]);
        listener.destroy();
      }
    },
  };
}

function tooManyConnections(most: number): HttpResponse {
  const message = `the daemon has ${most} connections, which is its limit`;
  return errorResponse({ code: 'overloaded', reason: 'too_many_connections', message, retry_after_ms: 1000 });
}

/** The IP address to listen on. It is resolved once, so that the address which is judged is the one bound. */
export async function addressOf(listen: Address): Promise<string> {
  return (await lookup(listen.host).catch(cannotListen(listen))).address;
}

function listen({ transport, listen, address, tls }: ServerOptions, handlers: Handlers): Promise<Listener> {
  return transport.listen({ address, port: listen.port, tls }, handlers).catch(cannotListen(listen));
}

function cannotListen(listen: Address): (error: NodeJS.ErrnoException) => never {
  return ({ errno = 0, message }) => {
    const cause = getSystemErrorMap().get(errno)?.[1] ?? message;
    const failure = `cannot listen on ${format(listen)}: ${cause}`;
    throw new BilletError({ code: 'unavailable', reason: 'cannot_listen', message: failure });
  };
}

function format({ host, port }: Address): string {
  return `${isIPv6(host) ? `[${host}]` : host}:${port}`;
}

function atMost(ms: number, work: Promise<unknown>): Promise<unknown> {
  return new Promise((resolve) => {
    const deadline = setTimeout(resolve, ms);
    void work.then(resolve).finally(() => clearTimeout(deadline));
  });
}
