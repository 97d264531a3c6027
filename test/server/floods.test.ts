// Peers that send too much, too slowly, or never read. The limits are lowered, so each test is small.
import assert from 'node:assert/strict';
import { once } from 'node:events';
import { get } from 'node:http';
import { describe, test } from 'node:test';
import { LIMITS } from '../../src/model/limits.js';
import { Backlog } from '../../src/service/backlog.js';
import { bearer, daemonFor, daemonWithTokens } from './in-process.js';
import { ask, askUpgrade, FLEET, guests, openRequest, rawSocket, TRANSPORTS, until } from './support.js';

const MIB = 1024 * 1024;
/** More than the kernel's buffers take, so that a peer which does not read leaves some with the daemon. */
const LARGE = 'x'.repeat(24 * MIB);
const routes = () => [
  { method: 'GET', path: '/large', handle: () => ({ status: 200, headers: {}, body: LARGE }) },
];
const bulky = { ...FLEET, hosts: [...FLEET.hosts, { name: 'c', labels: { note: 'x'.repeat(MIB) } }] };
const verdict = ({ status, error }) => [status, error?.reason].join(' ').trim();

/** A POST of which the daemon has the head, and is sent `bytes` of the body. */
async function stalledBody(t, url, bytes, headers = {}) {
  const { outgoing, answer } = openRequest(url, { headers: { ...headers, expect: '100-continue' } });
  t.after(() => outgoing.destroy());
  answer.catch(() => {});
  outgoing.flushHeaders();
  await once(outgoing, 'continue');
  await new Promise((resolve) => outgoing.write(Buffer.alloc(bytes, ' '), resolve));
  return { outgoing, answer };
}

/** A GET whose response is left unread. Gives a function that reads it, and says how many bytes came. */
async function unreadReply(url, headers = {}) {
  const [response] = await once(get(url, { agent: false, headers }), 'response');
  const closed = new Promise((resolve) => response.on('error', () => {}).once('close', resolve));
  return async () => {
    let bytes = 0;
    response.on('data', (chunk) => (bytes += chunk.length));
    await closed;
    return bytes;
  };
}

/** A client that reads nothing, and has asked for more than the buffers on the way can hold. */
async function deafClient(url) {
  const client = await rawSocket(url);
  client.socket.pause();
  for (let id = 0; id < 32; id++) client.send({ id, op: 'list', kind: 'hosts' });
  return client;
}

for (const transport of TRANSPORTS) {
  describe(`floods on ${transport}`, () => {
    test('past `connections` a socket is overloaded, until another has closed', async (t) => {
      const { url, http } = await daemonFor(t, { transport, limits: { connections: 2 } });
      const [first] = [await rawSocket(url), await rawSocket(url)];
      const refused = await askUpgrade(url);
      assert.deepEqual([verdict(refused), refused.headers['retry-after']], ['429 too_many_connections', '1']);
      assert.equal((await ask(`${http}/v1/hello`)).result.limits.connections, 2);
      first.socket.close();
      await until(async () => (await askUpgrade(url)).status === 101);
    });

    for (const limit of ['queued_calls_per_connection', 'queued_calls']) {
      test(`a client that floods past \`${limit}\` unread is closed, while another is served`, async (t) => {
        const { url, service } = await daemonFor(t, { transport, seed: bulky, limits: { [limit]: 50 } });
        const other = await rawSocket(url);
        const flooder = await deafClient(url);
        const flood = (from, to) => {
          for (let id = from; id < to; id++) flooder.send({ id, op: 'schedule', ...guests(`vm-${id}`) });
        };
        flood(32, 90);
        await until(() => service.hub.backlog.refusals > 0);
        assert.equal((await other.call('schedule', guests('other'))).result[0].placements.length, 1);

        flood(90, 300);
        await until(() => service.connections === 1);
        assert.equal(service.queueDepth, 0);
        flooder.socket.resume();
        const ids = (await flooder.rest()).map(({ id }) => id);
        assert.deepEqual(ids, [...ids.keys()]);
        assert.equal((await flooder.closed).code, 1008);
        assert.deepEqual((await other.call('allocations', { instances: ['vm-299'] })).result.allocations, []);
      });
    }

    for (const limit of ['queued_bytes_per_connection', 'queued_bytes']) {
      test(`past \`${limit}\` a call is overloaded, and no reply is lost`, async (t) => {
        const { url, service } = await daemonFor(t, { transport, seed: bulky, limits: { [limit]: 10_000 } });
        const client = await deafClient(url);
        const names = ['x'.repeat(6000)];
        for (const id of [32, 33]) client.send({ id, op: 'list', kind: 'images', names });
        await until(() => service.hub.backlog.refusals === 1);
        client.socket.resume();
        const reasons = [];
        while (reasons.length < 34) reasons.push((await client.next()).error?.reason);
        assert.deepEqual(reasons, [...Array(33).fill(undefined), 'queue_full']);
      });
    }

    test('a client that leaves replies unread for `transfer_ms` is closed, and its calls are dropped', async (t) => {
      const { url, service } = await daemonFor(t, { transport, seed: bulky, limits: { transfer_ms: 50 } });
      const client = await deafClient(url);
      await until(() => service.connections === 0 && service.queueDepth === 0);
      client.socket.resume();
      assert.deepEqual(await client.closed, { code: 1008, reason: 'replies have been unread for 50 ms' });
    });

    test('a client that pings and never reads is closed, and one that reads is not', async (t) => {
      const { url, service } = await daemonFor(t, { transport, seed: bulky });
      const reader = await rawSocket(url);
      const pingRound = async ({ socket }) => {
        for (let count = 0; count < 1000; count++) socket.ping();
        assert.ok((await reader.call('hello')).result);
      };
      for (let round = 0; round < 11; round++) await pingRound(reader);

      const client = await deafClient(url);
      for (let round = 0; round < 50 && service.connections > 1; round++) await pingRound(client);
      await until(() => service.connections === 1);
      client.socket.resume();
      assert.deepEqual(await client.closed, { code: 1008, reason: 'over 10000 pongs are unread' });
    });

    test('a body past `frame_bytes` is refused, and at once if it states its length', async (t) => {
      const { http } = await daemonFor(t, { transport });
      const stated = await stalledBody(t, `${http}/v1/hello`, 1, {
        'content-length': LIMITS.frame_bytes + 1,
      });
      const chunked = await stalledBody(t, `${http}/v1/hello`, LIMITS.frame_bytes + 1);
      chunked.outgoing.end();
      for (const { answer } of [stated, chunked]) assert.equal(verdict(await answer), '413 over_limit');
      assert.equal(
        verdict(await ask(`${http}/v1/hello`, { body: Buffer.alloc(LIMITS.frame_bytes, ' ') })),
        '200',
      );
    });

    test('a body that takes longer than `transfer_ms` is refused', async (t) => {
      const { http } = await daemonFor(t, { transport, limits: { transfer_ms: 50 } });
      assert.equal(verdict(await (await stalledBody(t, `${http}/v1/hello`, 1)).answer), '429 too_slow');
    });

    test('a long poll is no transfer', async (t) => {
      const { http } = await daemonFor(t, { transport, limits: { transfer_ms: 50 } });
      assert.equal(verdict(await ask(`${http}/v1/watch`, { body: { wait_ms: 100 } })), '200');
    });

    test('past `http_bytes` the oldest body gives way to a new one', async (t) => {
      const { http } = await daemonFor(t, { transport, limits: { http_bytes: MIB } });
      const stalled = await stalledBody(t, `${http}/v1/hello`, 600_000);
      const fresh = await stalledBody(t, `${http}/v1/hello`, 600_000);
      assert.equal(verdict(await stalled.answer), '429 out_of_room');
      fresh.outgoing.end();
      assert.equal(verdict(await fresh.answer), '200');
    });

    test('past `public_http_bytes` requests with no token give way to each other, and no others do', async (t) => {
      const limits = { http_bytes: 20_000, public_http_bytes: 20_000 };
      const { http } = await daemonWithTokens(t, { transport, limits });
      const known = await stalledBody(t, `${http}/v1/hello`, 1, bearer('read'));
      const strangers = [];
      while (strangers.length < 3) strangers.push(await stalledBody(t, `${http}/kubernetes/mutate`, 1));
      assert.equal(verdict(await strangers[0].answer), '429 out_of_room');
      known.outgoing.end();
      assert.equal(verdict(await known.answer), '200');
    });

    test("a reply of Placement's API does not give way to requests with no token", async (t) => {
      const limits = { public_http_bytes: MIB };
      const { http, service } = await daemonFor(t, { transport, limits, placement: { mode: 'noauth2' } });
      const body = JSON.stringify(LARGE);
      t.mock.method(service, 'perform', async () => ({ result: { body } }));
      const read = await unreadReply(`${http}/placement/resource_providers`, { 'x-auth-token': 'admin' });
      assert.equal((await ask(`${http}/healthz`, { method: 'GET' })).status, 200);
      assert.equal(await read(), body.length);
    });

    test('past `http_bytes` the oldest unread reply is cut', async (t) => {
      const { http } = await daemonFor(t, { transport, routes, limits: { http_bytes: 32 * MIB } });
      const [first, second] = [await unreadReply(`${http}/large`), await unreadReply(`${http}/large`)];
      assert.ok((await first()) < LARGE.length);
      assert.equal(await second(), LARGE.length);
    });
  });
}

test('a queue counts a call of many small values by the memory that it takes', () => {
  const backlog = new Backlog(100, 8 * MIB);
  const jobOf = (args) => ({ admitted: true, bytes: 3 * MIB, args });
  const [first, second] = [1, 2].map(() => jobOf(Array(300_000).fill({})));
  assert.ok(backlog.hasRoomFor(first), 'an empty queue takes any call');
  backlog.count(first, 1);
  assert.ok(!backlog.hasRoomFor(jobOf('text')));
  backlog.count(first, -1);
  backlog.count(jobOf('text'), 1);
  assert.deepEqual(
    [backlog.bytes, backlog.hasRoomFor(second), backlog.hasRoomFor(jobOf('text'))],
    [3 * MIB, false, true],
  );
});
