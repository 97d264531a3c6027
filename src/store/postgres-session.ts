import pg from 'pg';
import { postgresName } from './location.js';
import { connectionAttempts, tlsAdvice } from './postgres-tls.js';
import { LEASE_MS, messageOf, StoreOutage } from './store.js';

export interface SessionOptions {
  /** Runs on each new connection, before anything else. */
  prepare?(client: pg.Client): Promise<void>;
  /** Whether a connection that ends while idle is replaced unnoticed. Otherwise the next query fails. */
  reconnects: boolean;
}

const TICK_MS = 500;
const NO_TLS = /does not support SSL/;

interface Connection {
  /** That of the latest attempt. */
  client?: pg.Client;
  ready?: Promise<pg.Client>;
  /** Why it ended while idle. The driver would tell the next query only that it had. */
  failure?: Error;
}

/** One connection at a time, made on demand and dropped at any failure. Queries take turns. */
export class PostgresSession {
  readonly name: string;
  private connection: Connection | undefined;
  private last: Promise<unknown> = Promise.resolve();
  private isClosed = false;

  constructor(
    private readonly url: string,
    private readonly options: SessionOptions,
  ) {
    this.name = postgresName(url);
  }

  /** Rejects with a `StoreOutage`. A query that takes longer than a lease is given up, with its connection. */
  query<R extends object>(query: pg.QueryConfig, extraMs = 0): Promise<R[]> {
    const rows = this.last.then(() => this.run<R>(query, LEASE_MS + extraMs));
    this.last = rows.catch(() => {});
    return rows;
  }

  /** Never waits for the server, which may be out of reach. */
  drop(cause?: Error): void {
    const client = this.connection?.client;
    this.connection = undefined;
    if (!cause) void client?.end();
    client?.connection.stream.destroy(cause);
  }

  close(): void {
    this.isClosed = true;
    this.drop();
  }

  private async run<R extends object>(query: pg.QueryConfig, limitMs: number): Promise<R[]> {
    // Counted in ticks, so that a pause of this process is not held against the server.
    let waitedMs = 0;
    const timer = setInterval(() => {
      if ((waitedMs += TICK_MS) >= limitMs) this.drop(new Error(`no answer in ${limitMs} ms`));
    }, TICK_MS);
    try {
      if (this.isClosed) throw new Error('it has been closed');
      const connection = (this.connection ??= {});
      if (connection.failure) throw connection.failure;
      const client = await (connection.ready ??= this.connect(connection));
      return (await client.query<R>(query)).rows;
    } catch (error) {
      this.drop();
      // Only the message is kept: the driver's errors may refer to the client, and so to its password.
      throw new StoreOutage(`cannot use the store at ${this.name}: ${describe(error)}`);
    } finally {
      clearInterval(timer);
    }
  }

  private async connect(connection: Connection): Promise<pg.Client> {
    const failures: unknown[] = [];
    for (const config of connectionAttempts(this.url)) {
      const client = (connection.client = this.clientOf(config));
      try {
        await new Promise((resolve, reject) => {
          // The driver does not settle `connect` if the client is ended meanwhile.
          client.once('end', () => reject(new Error('the connection has ended')));
          client.connect().then(resolve, reject);
        });
      } catch (error) {
        failures.push(error);
        client.connection.stream.destroy();
        if (this.connection === connection) continue;
        break;
      }
      await this.options.prepare?.(client);
      return client;
    }
    // That the server has no TLS is beside the point if there was another attempt.
    throw new AggregateError(
      failures.filter((error) => failures.length === 1 || !NO_TLS.test(messageOf(error))),
    );
  }

  private clientOf(config: pg.ClientConfig): pg.Client {
    const client = new pg.Client({
      ...config,
      fallback_application_name: 'billet',
      keepAlive: true,
      keepAliveInitialDelayMillis: 10_000,
    });
    client.on('error', (error) => {
      if (this.connection?.client !== client) return;
      if (this.options.reconnects) this.drop();
      else this.connection.failure ??= error;
    });
    return client;
  }
}

/** Each attempt, and each address of a name, fails with an error of its own. */
function describe(error: unknown): string {
  if (error instanceof AggregateError) return [...new Set(error.errors.map(describe))].join('; ');
  return messageOf(error) + tlsAdvice(error);
}
