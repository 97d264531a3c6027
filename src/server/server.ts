// Serves one service on one port, whatever the transport.
import { lookup } from 'node:dns/promises';
import { isIPv6 } from 'node:net';
import { getSystemErrorMap } from 'node:util';
import { BilletError } from '../model/errors.js';
import type { Service } from '../service/index.js';
import { Connection } from './connection.js';
import { Body, type Router } from './router.js';
import type { TlsFiles } from './tls.js';
import { CLOSE_GRACE_MS, SOCKET_PATH, type Handlers, type Listener, type Transport } from './transport.js';

export interface Address {
  host: string;
  port: number;
}

export interface ServerOptions {
  transport: Transport;
  listen: Address;
  tls?: TlsFiles;
  service: Pick<Service, 'connect' | 'close'>;
  router: Router;
}

export interface Server {
  readonly url: string;
  /** Stops listening, closes the service, sends the replies that are due and disconnects. Call it once. */
  close(): Promise<void>;
}

const PING_INTERVAL_MS = 30_000;
const GOING_AWAY = 1001;

export async function startServer(options: ServerOptions): Promise<Server> {
  const { service, router } = options;
  const connections = new Set<Connection>();
  const responses = new Set<Promise<void>>();

  const listener = await listen(options, {
    connect(socket) {
      const connection = new Connection(socket, service);
      connections.add(connection);
      void connection.ended.then(() => connections.delete(connection));
      return connection;
    },
    request(head, respond) {
      const body = new Body();
      return {
        data: (chunk) => body.add(chunk),
        end() {
          const sent = router.answer(head, body).then(respond);
          responses.add(sent);
          void sent.then(() => responses.delete(sent));
        },
      };
    },
  });
  const pings = setInterval(() => connections.forEach((each) => each.ping()), PING_INTERVAL_MS);

  return {
    url: `${options.tls ? 'wss' : 'ws'}://${format({ ...options.listen, port: listener.port })}${SOCKET_PATH}`,
    async close() {
      clearInterval(pings);
      listener.stopAccepting();
      try {
        await service.close();
      } finally {
        for (const connection of connections) connection.close(GOING_AWAY, 'the daemon is stopping');
        const ends = [...connections].map((connection) => connection.ended);
        await Promise.all([...ends, atMost(CLOSE_GRACE_MS, Promise.all(responses))]);
        listener.destroy();
      }
    },
  };
}

async function listen({ transport, listen, tls }: ServerOptions, handlers: Handlers): Promise<Listener> {
  try {
    // Resolved here, so that a name means the same address on every transport.
    const { address } = await lookup(listen.host);
    return await transport.listen({ address, port: listen.port, tls }, handlers);
  } catch (error) {
    const { errno = 0, message } = error as NodeJS.ErrnoException;
    const cause = getSystemErrorMap().get(errno)?.[1] ?? message;
    const failure = `cannot listen on ${format(listen)}: ${cause}`;
    throw new BilletError({ code: 'unavailable', reason: 'cannot_listen', message: failure });
  }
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
