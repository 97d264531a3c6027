// Each transport under the server, with a service that the test controls.
import assert from 'node:assert/strict';
import { once } from 'node:events';
import * as http from 'node:http';
import * as https from 'node:https';
import { connect } from 'node:net';
import { text } from 'node:stream/consumers';
import { describe, test } from 'node:test';
import { pack } from 'msgpackr';
import { LIMITS, SOCKET_LIMITS } from '../../src/model/limits.js';
import { Access } from '../../src/server/access.js';
import { jsonResponse } from '../../src/server/json.js';
import { loadTransport } from '../../src/server/load-transport.js';
import { Router } from '../../src/server/router.js';
import { startServer } from '../../src/server/server.js';
import { certificate, httpOf, LOOPBACK, quiet, rawSocket, TRANSPORTS, until } from './support.js';

const MIB = 1024 * 1024;
const pad = Buffer.alloc(MIB);
const range = (length) => Array.from({ length }, (_, at) => at);

/** Echoes each call's id and size, and records what it is told. */
function echoService() {
  const sessions = [];
  const connect = (peer) => {
    const session = {
      peer,
      drains: 0,
      closes: 0,
      receive: ({ id }, bytes) => peer.send({ id, bytes }),
      reject: ({ body }) => peer.send({ id: null, error: body }),
      drained: () => session.drains++,
      closed: () => session.closes++,
    };
    sessions.push(session);
    return session;
  };
  return { sessions, connect, close: async () => {} };
}

const echoRoute = {
  method: 'POST',
  path: '/echo',
  handle: ({ body, headers }) => jsonResponse({ body: body.toString(), note: headers['x-note'] }),
};

for (const name of TRANSPORTS) {
  const transport = await loadTransport(name);

  async function serve(t, { routes = [echoRoute], limits = {}, ...options } = {}) {
    const service = echoService();
    const address = LOOPBACK.host;
    const router = new Router(routes, new Access({ ...LOOPBACK, address }, {}), quiet);
    const server = await startServer({
      transport,
      listen: LOOPBACK,
      address,
      service,
      router,
      limits: { ...SOCKET_LIMITS, ...limits },
      ...options,
    });
    let closing;
    const close = () => (closing ??= server.close());
    t.after(close);
    const { url } = server;
    return { url, close, service, origin: httpOf(url), port: Number(new URL(url).port) };
  }

  describe(`server on ${name}`, () => {
    test('pipelined frames are answered in order, bad ones too', async (t) => {
      const client = await rawSocket(`${(await serve(t)).url}?any=query`);
      client.send({ id: 1 });
      client.socket.send('{"id": 2}');
      client.socket.send(Buffer.of(0xc1));
      client.send({ id: 4 });
      const replies = [];
      while (replies.length < 4) replies.push(await client.next());
      assert.deepEqual(
        replies.map(({ id, error }) => id ?? error.reason),
        [1, 'bad_frame', 'bad_frame', 4],
      );
    });

    test('a frame of 16 MiB is read, and one byte more is too large', async (t) => {
      const client = await rawSocket((await serve(t)).url);
      const room = LIMITS.frame_bytes - (pack({ id: 1, pad }).length - MIB);
      client.send({ id: 1, pad: Buffer.alloc(room + 1) });
      client.send({ id: 2, pad: Buffer.alloc(room) });
      assert.equal((await client.next()).error.code, 'too_large');
      assert.deepEqual(await client.next(), { id: 2, bytes: LIMITS.frame_bytes });
    });

    test('a slow reader holds the service back, then gets every reply', async (t) => {
      const { url, service } = await serve(t);
      const client = await rawSocket(url);
      const [session] = service.sessions;
      client.socket.pause();
      for (const id of range(24)) session.peer.send({ id, pad });
      await new Promise(setImmediate);
      assert.deepEqual([session.peer.congested, session.drains], [true, 0]);

      client.socket.resume();
      for (const id of range(24)) assert.equal((await client.next()).id, id);
      await until(() => session.drains === 1);
      assert.equal(session.peer.congested, false);
    });

    test('past the budget a reader gets an unbroken run of replies, then code 1008', async (t) => {
      const { url, service } = await serve(t);
      const client = await rawSocket(url);
      const [session] = service.sessions;
      client.socket.pause();
      for (let id = 0; session.closes === 0 && id < 128; id++) {
        session.peer.send({ id, pad });
        await new Promise(setImmediate);
      }
      assert.equal(session.closes, 1);

      client.socket.resume();
      const ids = (await client.rest()).map(({ id }) => id);
      assert.ok(ids.length >= LIMITS.unread_bytes_per_connection / MIB);
      assert.deepEqual(ids, range(ids.length));
      assert.deepEqual(await client.closed, {
        code: 1008,
        reason: 'over 67108864 bytes of replies are unread',
      });
    });

    test('a reply for a client that has gone does no harm', async (t) => {
      const { url, service } = await serve(t);
      (await rawSocket(url)).socket.terminate();
      const [session] = service.sessions;
      await until(() => session.closes > 0);
      session.peer.send({ id: 1 });
      session.peer.close(4000, 'again');
      await new Promise(setImmediate);
      assert.equal(session.closes, 1);
    });

    test("the service's close follows its last reply", async (t) => {
      const { url, service } = await serve(t);
      const client = await rawSocket(url);
      service.sessions[0].peer.send({ id: 1 });
      service.sessions[0].peer.close(4000, 'replaced');
      assert.deepEqual(await client.rest(), [{ id: 1 }]);
      assert.deepEqual(await client.closed, { code: 4000, reason: 'replaced' });
    });

    test('closing stops listening, sends all that is due, and says 1001', async (t) => {
      let answer;
      const slow = {
        method: 'GET',
        path: '/slow',
        handle: () => new Promise((resolve) => (answer = resolve)),
      };
      const { url, origin, port, service, close } = await serve(t, { routes: [slow] });
      const client = await rawSocket(url);
      const fetched = fetch(`${origin}/slow`).then((response) => response.text());
      await until(() => answer);

      service.close = async () => {
        await assert.rejects(once(connect(port, LOOPBACK.host), 'connect'), { code: 'ECONNREFUSED' });
        for (const id of range(16)) service.sessions[0].peer.send({ id, pad });
        answer({ status: 200, headers: {}, body: 'x'.repeat(16 * MIB) });
      };
      await close();
      assert.deepEqual(
        (await client.rest()).map(({ id }) => id),
        range(16),
      );
      assert.equal((await client.closed).code, 1001);
      assert.equal((await fetched).length, 16 * MIB);
    });

    test('a port is not shared, and is free again at once', async (t) => {
      // Not port 0 itself: uWebSockets.js sets SO_REUSEADDR only for a port that is named.
      const finder = await serve(t);
      await finder.close();
      const listen = { ...LOOPBACK, port: finder.port };
      const first = await serve(t, { listen });
      await rawSocket(first.url);
      const message = `cannot listen on 127.0.0.1:${first.port}: address already in use`;
      await assert.rejects(serve(t, { listen }), { code: 'unavailable', message });
      await first.close();
      assert.equal((await serve(t, { listen })).url, first.url);
    });

    test('a route gets its headers and whole body, whatever the query', async (t) => {
      const body = range(200_000).join('é');
      const { origin } = await serve(t);
      const response = await fetch(`${origin}/echo?timeout=10s`, {
        method: 'POST',
        headers: { 'X-Note': 'hi' },
        body,
      });
      assert.deepEqual(await response.json(), { body, note: 'hi' });
    });

    test('a request that offers HTTP/2 is served as it is', async (t) => {
      const headers = { connection: 'Upgrade', upgrade: 'h2c' };
      const request = http.request(`${(await serve(t)).origin}/echo`, { method: 'POST', headers }).end('abc');
      assert.deepEqual(JSON.parse(await text((await once(request, 'response'))[0])), { body: 'abc' });
    });

    test('a WebSocket at another path is 404', async (t) => {
      await assert.rejects(rawSocket((await serve(t)).url.replace('/v1', '/v2')), /404/);
    });

    test('a caller that hangs up, or a route that throws, does no harm', async (t) => {
      let answer;
      const routes = [
        { method: 'GET', path: '/slow', handle: () => new Promise((resolve) => (answer = resolve)) },
        { method: 'GET', path: '/bug', handle: () => Promise.reject(new Error('private')) },
      ];
      const { origin } = await serve(t, { routes });
      const request = http.get(`${origin}/slow`).on('error', () => {});
      await until(() => answer);
      request.destroy();
      const response = await fetch(`${origin}/bug`);
      answer(jsonResponse({}));
      assert.equal(response.status, 500);
      assert.doesNotMatch(await response.text(), /private/);
    });

    test('TLS serves both the socket and HTTP', async (t) => {
      const { ca, ...tls } = await certificate();
      const { url, origin } = await serve(t, { tls });
      assert.match(url, /^wss:/);
      const client = await rawSocket(url, { ca });
      client.send({ id: 1 });
      assert.equal((await client.next()).id, 1);
      const request = https.request(`${origin}/echo`, { method: 'POST', ca }).end('abc');
      assert.deepEqual(JSON.parse(await text((await once(request, 'response'))[0])), { body: 'abc' });
    });
  });
}
