// Daemons on one shared store in memory, each behind a port whose traffic a test can lose or hold up.
import { once } from 'node:events';
import { connect, createServer } from 'node:net';
import { Client } from '../../src/client/index.js';
import { SOCKET_LIMITS } from '../../src/model/limits.js';
import { Access } from '../../src/server/access.js';
import { loadTransport } from '../../src/server/load-transport.js';
import { Router } from '../../src/server/router.js';
import { startServer } from '../../src/server/server.js';
import { LOOPBACK, quiet } from '../server/support.js';
import { eventually, serve } from '../service/fixtures.js';
import { SharedDatabase } from '../store/shared-store.js';

async function member(t, database, address) {
  const { service, store } = await serve(t, { store: database.connect(), address });
  const transport = await loadTransport('ws');
  const bound = { listen: LOOPBACK, address: LOOPBACK.host };
  const router = new Router([], new Access({ ...LOOPBACK, ...bound }, {}), quiet);
  const server = await startServer({ ...bound, transport, service, router, limits: SOCKET_LIMITS });
  const sockets = new Set();
  const relay = createServer((near) => {
    const far = connect(Number(new URL(server.url).port), LOOPBACK.host);
    for (const [from, to, way] of [
      [near, far, 'calls'],
      [far, near, 'replies'],
    ]) {
      sockets.add(from.setNoDelay());
      from.on('data', (bytes) => daemon.loses.has(way) || to.write(bytes));
      from.on('error', () => {}).on('close', () => to.end());
    }
  }).listen(0, LOOPBACK.host);
  await once(relay, 'listening');
  const daemon = {
    service,
    store,
    url: `127.0.0.1:${relay.address().port}`,
    loses: new Set<'calls' | 'replies'>(),
    cut: () => sockets.forEach((socket) => socket.destroy()),
    async kill() {
      relay.close();
      daemon.cut();
      await service.close();
    },
  };
  t.after(() => daemon.kill().then(() => server.close()));
  return daemon;
}

export async function cluster(t, options = {}) {
  const database = new SharedDatabase();
  const first = await member(t, database, 'ws://first');
  const second = await member(t, database, 'ws://second');
  const client = await Client.connect([second.url, first.url], options);
  t.after(() => client.close());

  /** Makes calls that take effect on the first daemon, which then dies without their replies getting out. */
  async function cutOff(makeCalls, meanwhile = async () => {}) {
    let answered = 0;
    first.service.observer = { call: () => answered++, stage() {}, batch() {} };
    first.loses.add('replies');
    const calls = makeCalls();
    const outcomes = Promise.all(calls.map((call) => call.catch(({ body }) => body)));
    await eventually(() => answered >= calls.length);
    await meanwhile();
    await first.kill();
    return outcomes;
  }
  return { database, first, second, client, cutOff };
}
