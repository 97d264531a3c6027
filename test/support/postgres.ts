// A real PostgreSQL server, from Debian's `postgresql` package, on a scratch folder and a free loopback port.
import { execFile, execFileSync } from 'node:child_process';
import { once } from 'node:events';
import { appendFileSync, chownSync, existsSync, mkdtempSync, readdirSync, rmSync } from 'node:fs';
import { createServer } from 'node:net';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { promisify } from 'node:util';
import pg from 'pg';

const VERSIONS = '/usr/lib/postgresql';

function program(name: string) {
  if (!existsSync(VERSIONS)) throw new Error("PostgreSQL is not installed: install Debian's postgresql");
  return join(VERSIONS, String(Math.max(...readdirSync(VERSIONS).map(Number))), 'bin', name);
}

/** PostgreSQL refuses to run as root. */
function account() {
  if (process.getuid() !== 0) return {};
  const id = (flag) => Number(execFileSync('id', [flag, 'postgres'], { encoding: 'utf8' }));
  return { uid: id('-u'), gid: id('-g') };
}

export async function freePort() {
  const server = createServer().listen(0, '127.0.0.1');
  await once(server, 'listening');
  const { port } = server.address();
  await once(server.close(), 'close');
  return port;
}

/** Runs one statement on a connection of its own, and gives its rows. */
export async function query(url: string, text: string, values?: unknown[]) {
  const client = new pg.Client(url);
  await client.connect();
  try {
    return (await client.query(text, values)).rows;
  } finally {
    await client.end();
  }
}

/** `settings` go into postgresql.conf. The caller must `close` it; that is also done when the process exits. */
export async function startPostgres(settings: Record<string, string | number> = {}) {
  const folder = mkdtempSync(join(tmpdir(), 'billet-postgres-'));
  const options = { ...account(), cwd: folder, timeout: 120_000 };
  if (options.uid) chownSync(folder, options.uid, options.gid);
  const run = (name, ...args) => promisify(execFile)(program(name), ['-D', folder, ...args], options);

  const close = () => {
    process.off('exit', close);
    if (existsSync(join(folder, 'postmaster.pid'))) {
      execFileSync(program('pg_ctl'), ['-D', folder, '-s', '-m', 'immediate', 'stop'], options);
    }
    rmSync(folder, { recursive: true, force: true });
  };
  process.once('exit', close);

  await run('initdb', '-U', 'billet', '-A', 'trust', '-E', 'UTF8', '--no-locale', '--no-sync');
  const port = await freePort();
  const all = { listen_addresses: '127.0.0.1', port, unix_socket_directories: '', ...settings };
  const lines = Object.entries(all).map(([name, value]) => `${name} = '${value}'\n`);
  appendFileSync(join(folder, 'postgresql.conf'), lines.join(''));

  const urlOf = (database) => `postgres://billet@127.0.0.1:${port}/${database}`;
  let databases = 0;
  const server = {
    folder,
    port,
    /** The URL of a new, empty database. */
    async database() {
      const name = `store_${++databases}`;
      await query(urlOf('postgres'), `CREATE DATABASE ${name}`);
      return urlOf(name);
    },
    start: () => run('pg_ctl', '-l', join(folder, 'log'), 'start'),
    /** `immediate` is a crash: the next start recovers from the write-ahead log. */
    stop: (mode: 'fast' | 'immediate' = 'fast') => run('pg_ctl', '-m', mode, 'stop'),
    async restart(mode?: 'fast' | 'immediate') {
      await server.stop(mode);
      await server.start();
    },
    close,
  };
  await server.start();
  return server;
}
