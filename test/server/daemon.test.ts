// The whole daemon, over each transport.
import assert from 'node:assert/strict';
import { once } from 'node:events';
import { request } from 'node:http';
import { json as readJson } from 'node:stream/consumers';
import { describe, test } from 'node:test';
import { WebSocket } from 'ws';
import { LIMITS } from '../../src/model/limits.js';
import { errorResponse, jsonResponse } from '../../src/server/json.js';
import { scratchFolder } from '../support/daemon.js';
import { daemonFor } from './in-process.js';
import { FLEET, guests, LOOPBACK, rawSocket, TRANSPORTS, until } from './support.js';

const json = JSON.stringify;
const nested = (depth) => `${'['.repeat(depth)}0${']'.repeat(depth)}`;

const failures = [
  { name: 'malformed JSON', path: '/v1/list', body: '{"kind": ', status: 400, reason: 'bad_json' },
  {
    name: 'bytes that are not UTF-8',
    path: '/v1/release',
    body: Buffer.from('{"instances": ["é"]}', 'latin1'),
    status: 400,
    reason: 'bad_json',
  },
  {
    name: 'half a surrogate pair',
    path: '/v1/release',
    body: '{"instances": ["\\ud800"]}',
    status: 400,
    reason: 'bad_json',
    at: 'instances[0]',
  },
  {
    name: 'half a pair in a key',
    path: '/v1/list',
    body: '{"kind": "hosts", "selector": {"\\udc00": "a"}}',
    status: 400,
    reason: 'bad_json',
    at: 'selector',
  },
  { name: 'a list as the body', path: '/v1/hello', body: '[]', status: 400, code: 'invalid' },
  {
    name: 'an unknown field',
    path: '/v1/list',
    body: '{"kind": "hosts", "limt": 1}',
    status: 400,
    reason: 'unknown_field',
    at: 'limt',
  },
  {
    name: 'an unknown flavor',
    path: '/v1/capacity',
    body: '{"request": {"flavor": "none"}}',
    status: 404,
    code: 'not_found',
  },
  {
    name: 'a stale generation',
    path: '/v1/patch',
    body: '{"kind": "hosts", "name": "a", "if_generation": 999, "enabled": false}',
    status: 409,
    code: 'conflict',
  },
  { name: 'endless nesting', path: '/v1/apply', body: nested(100_000), status: 413, code: 'too_large' },
  {
    name: 'a body over the limit',
    path: '/v1/hello',
    body: ' '.repeat(LIMITS.frame_bytes + 1),
    status: 413,
    code: 'too_large',
  },
  {
    name: 'a mistyped op',
    path: '/v1/shedule',
    status: 404,
    reason: 'unknown_path',
    message: /did you mean "\/v1\/schedule"/,
  },
  {
    name: 'an op named like a method of Object',
    path: '/v1/constructor',
    status: 404,
    reason: 'unknown_path',
  },
  {
    name: 'GET for an op',
    method: 'GET',
    path: '/v1/list',
    status: 405,
    reason: 'wrong_method',
    allow: 'POST',
  },
  {
    name: 'DELETE for a probe',
    method: 'DELETE',
    path: '/healthz',
    status: 405,
    reason: 'wrong_method',
    allow: 'GET, HEAD',
  },
  {
    name: "plain HTTP at the socket's path",
    method: 'GET',
    path: '/v1',
    status: 426,
    reason: 'upgrade_required',
  },
];

const emptyBodies = [
  { name: 'no body', body: undefined },
  { name: 'a blank line', body: '\r\n' },
  { name: 'a byte-order mark', body: '\uFEFF{}' },
  {
    name: "curl's default content type",
    body: '{}',
    headers: { 'content-type': 'application/x-www-form-urlencoded' },
  },
];

// These are only headers: every request goes to the test's own daemon.
const origins = [
  { name: 'none', host: 'billet.test:7000', passes: true },
  { name: 'the same', origin: 'http://billet.test:7000', host: 'billet.test:7000', passes: true },
  { name: 'the same, spelt otherwise', origin: 'https://billet.test', host: 'Billet.test:443', passes: true },
  { name: 'the same IPv6 address', origin: 'http://[::1]:7000', host: '[::1]:7000', passes: true },
  { name: 'another host', origin: 'http://other.test:7000', host: 'billet.test:7000' },
  { name: 'another port', origin: 'http://billet.test', host: 'billet.test:7000' },
  { name: 'a sandboxed page', origin: 'null', host: 'billet.test:7000' },
];

const post = (url, args, headers) => request(url, { method: 'POST', headers, agent: false }).end(json(args));

for (const transport of TRANSPORTS) {
  describe(`daemon on ${transport}`, () => {
    test('a claim made over the socket is seen over HTTP', async (t) => {
      const { url, http } = await daemonFor(t, { transport });
      const client = await rawSocket(url);
      client.send({ id: 'first', op: 'schedule', ...guests('vm-é') });
      const { id, revision, result } = await client.next();
      assert.deepEqual([id, result[0].placements[0].host], ['first', 'a']);

      const response = await fetch(`${http}/v1/schedule`, { method: 'POST', body: json(guests('vm-é')) });
      assert.equal(response.headers.get('content-type'), 'application/json');
      assert.deepEqual([response.status, await response.json()], [200, { revision, result }]);
    });

    test('wide ids come back as integers, in order with unreadable frames', async (t) => {
      const client = await rawSocket((await daemonFor(t, { transport })).url);
      const ids = [2n ** 32n, 2n ** 53n, 2n ** 53n + 1n, 2n ** 64n - 1n, -(2n ** 63n)];
      for (const id of ids) client.send({ id, op: 'schedule', ...guests(`vm-${id}`) });
      client.socket.send('hello');
      for (const id of [...ids, null]) assert.equal((await client.next()).id, id);
    });

    test('HTTP failures', async (t) => {
      const { http } = await daemonFor(t, { transport });
      for (const { name, method = 'POST', path, body, status, allow = null, ...expected } of failures) {
        await t.test(name, async () => {
          const response = await fetch(http + path, { method, body });
          const { error } = await response.json();
          assert.deepEqual([response.status, response.headers.get('allow')], [status, allow]);
          if (expected.code) assert.equal(error.code, expected.code);
          if (expected.reason) assert.equal(error.reason, expected.reason);
          if (expected.at) assert.equal(error.path, expected.at);
          if (expected.message) assert.match(error.message, expected.message);
        });
      }
    });

    test('origins', async (t) => {
      const { url, http, service } = await daemonFor(t, { transport, allowedHosts: ['billet.test'] });
      for (const { name, passes = false, ...headers } of origins) {
        await t.test(name, async () => {
          const before = service.engine.revision;
          const [response] = await once(post(`${http}/v1/schedule`, guests(name), headers), 'response');
          assert.equal(service.engine.revision > before, passes);
          const socket = new WebSocket(url, { headers });
          if (passes) {
            assert.equal(response.resume().statusCode, 200);
            return void (await once(socket, 'open'));
          }
          const [, upgrade] = await once(socket, 'unexpected-response');
          for (const refusal of [response, upgrade]) {
            const { code, reason } = (await readJson(refusal)).error;
            assert.deepEqual([refusal.statusCode, code, reason], [403, 'unauthorized', 'foreign_origin']);
          }
        });
      }
    });

    test('a long poll ends when its client goes', async (t) => {
      const { http, service } = await daemonFor(t, { transport });
      const poll = post(`${http}/v1/watch`, { wait_ms: 60_000 }).on('error', () => {});
      await until(() => service.queueDepth === 1);
      poll.destroy();
      await until(() => service.queueDepth === 0);
    });

    test('a call that has not started is dropped when its client goes', async (t) => {
      const { http, service } = await daemonFor(t, { transport });
      const busy = t.mock.method(service.hub.turns, 'offer', () => {}); // No call gets its turn.
      const call = post(`${http}/v1/schedule`, guests('late')).on('error', () => {});
      await until(() => service.queueDepth === 1);
      call.destroy();
      await until(() => service.queueDepth === 0);
      busy.mock.restore();
      service.hub.turns.offer(busy.mock.calls[0].arguments[0]);
      assert.deepEqual((await service.call('allocations', {})).result.allocations, []);
    });

    test('a daemon that cannot listen leaves its store free and unseeded', async (t) => {
      const data = scratchFolder();
      const listen = { ...LOOPBACK, port: Number(new URL((await daemonFor(t, { transport })).url).port) };
      await assert.rejects(daemonFor(t, { transport, data, listen }), { reason: 'cannot_listen' });
      const { service } = await daemonFor(t, { transport, data, seed: { hosts: FLEET.hosts.slice(1) } });
      const { items } = (await service.call('list', { kind: 'hosts' })).result;
      assert.deepEqual(
        items.map(({ name }) => name),
        ['b'],
      );
    });

    test('a bad seed stops the start, and leaves the store free and empty', async (t) => {
      const data = scratchFolder();
      const seed = { hosts: [{ nam: 'h1' }] };
      await assert.rejects(daemonFor(t, { transport, data, seed }), { name: 'BilletError' });
      assert.equal((await daemonFor(t, { transport, data })).service.durableRevision, 1);
    });

    test('HTTP bodies that mean no arguments', async (t) => {
      const { http } = await daemonFor(t, { transport });
      for (const { name, ...request } of emptyBodies) {
        const response = await fetch(`${http}/v1/hello`, { method: 'POST', ...request });
        assert.equal((await response.json()).result?.protocol, 1, name);
      }
    });

    test('a service that has stopped is healthy but not ready', async (t) => {
      const { http, service } = await daemonFor(t, { transport });
      const ask = async (method, path) => {
        const response = await fetch(http + path, { method });
        await response.text();
        return [response.status, response.headers.has('retry-after')];
      };
      assert.deepEqual(await ask('HEAD', '/readyz'), [200, false]);
      await service.close();
      assert.deepEqual(await ask('GET', '/healthz'), [200, false]);
      assert.deepEqual(await ask('GET', '/readyz'), [503, true]);
      assert.deepEqual(await ask('POST', '/v1/allocations'), [503, true]);
    });
  });
}

test('another layer can add a route', async (t) => {
  const routes = (service) => [
    { method: 'POST', path: '/more', handle: () => jsonResponse({ ready: service.ready }) },
  ];
  const { http } = await daemonFor(t, { routes });
  assert.deepEqual(await (await fetch(`${http}/more`, { method: 'POST' })).json(), { ready: true });
});

test('Retry-After rounds up to whole seconds', () => {
  const { status, headers } = errorResponse({
    code: 'overloaded',
    reason: 'x',
    message: 'x',
    retry_after_ms: 2001,
  });
  assert.deepEqual([status, headers['retry-after']], [429, '3']);
});
