import pg from 'pg';
import { postgresName } from './location.js';
import { LEASE_MS, messageOf, StoreOutage } from './store.js';

export interface SessionOptions {
  /** Runs on each new connection, before anything else. */
  prepare?(client: pg.Client): Promise<void>;
  /** Whether a connection that ends while idle is replaced unnoticed. Otherwise the next query fails. */
  mends: boolean;
}

const TICK_MS = 500;

interface Connection {
  readonly client: pg.Client;
  readonly ready: Promise<void>;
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
      const { client, ready, failure } = (this.connection ??= this.connect());
      if (failure) throw failure;
      await ready;
      return (await client.query<R>(query)).rows;
    } catch (error) {
      this.drop();
      // Only the message is kept: the driver's errors may refer to the client, and so to its password.
      throw new StoreOutage(`cannot use the store at ${this.name}: ${describe(error)}`);
    } finally {
      clearInterval(timer);
    }
  }

  private connect(): Connection {
    const client = new pg.Client({
      connectionString: this.url.trim(),
      fallback_application_name: 'billet',
      keepAlive: true,
      keepAliveInitialDelayMillis: 10_000,
    });
    const ready = new Promise<void>((resolve, reject) => {
      // The driver does not settle `connect` if the client is ended meanwhile.
      client.once('end', () => reject(new Error('the connection has ended')));
      client
        .connect()
        .then(() => this.options.prepare?.(client))
        .then(resolve, reject);
    });
    client.on('error', (error) => {
      if (this.connection?.client !== client) return;
      if (this.options.mends) this.drop();
      else this.connection.failure ??= error;
    });
    return { client, ready };
  }
}

/** A name with several addresses fails with an error for each, and no message of its own. */
function describe(error: unknown): string {
  return error instanceof AggregateError ? error.errors.map(messageOf).join('; ') : messageOf(error);
}
