import assert from 'node:assert/strict';
import { execFile } from 'node:child_process';
import { once } from 'node:events';
import { createServer } from 'node:net';
import { test } from 'node:test';
import { promisify } from 'node:util';
import { pack, unpack } from 'msgpackr';
import { WebSocketServer } from 'ws';
import { BilletError, Client } from '../../src/client/index.js';
import { OPS } from '../../src/model/ops.js';
import { LIMITS } from '../../src/model/limits.js';
import { daemonFor } from '../server/in-process.js';
import { certificate, guests, until } from '../server/support.js';

const connected = async (t, options?) => Client.connect((await daemonFor(t)).url, options);

/** A server that handles each call as the test says. */
async function scripted(t, onCall) {
  const server = new WebSocketServer({ host: '127.0.0.1', port: 0 });
  server.on('connection', (socket) => socket.on('message', (frame) => onCall(unpack(frame), socket)));
  t.after(() => server.close());
  await once(server, 'listening');
  return `127.0.0.1:${server.address().port}`;
}

const echo = ({ id, ...call }, socket) => socket.send(pack({ id, revision: 1, result: call }));

test('every op has a method that sends it', async (t) => {
  const client = await Client.connect(await scripted(t, echo));
  for (const op of Object.keys(OPS).filter((op) => op !== 'watch')) {
    assert.deepEqual(await client[op]({ some: 'field' }), { op, some: 'field' });
  }
  await client.close();
});

test("a call's budget wins over the client's", async (t) => {
  const client = await Client.connect(await scripted(t, echo), { budgetMs: 50 });
  assert.equal((await client.hello()).budget_ms, 50);
  assert.equal((await client.hello({}, { budgetMs: 7 })).budget_ms, 7);
  await client.close();
});

test('a call times out alone, and its late reply is not taken for the next', async (t) => {
  const held = [];
  const client = await Client.connect(await scripted(t, (...call) => held.push(call)), { timeoutMs: 20 });
  const { body } = await client.release({ instances: ['a'] }).catch((error) => error);
  assert.deepEqual([body.reason, body.outcome_unknown], ['timed_out', true]);
  const next = client.hello({}, { timeoutMs: Infinity });
  await until(() => held.length === 2);
  for (const call of held) echo(...call);
  assert.equal((await next).op, 'hello');
  await Promise.all([
    assert.rejects(client.list({ kind: 'hosts' }), { reason: 'timed_out' }),
    client.close(),
  ]);
});

test('a frozen daemon is left, and one that only takes its time is not', async (t) => {
  const slow = await scripted(t, (call, socket) => setTimeout(echo, 500, call, socket));
  const frozen = await scripted(t, (_, socket) => {
    socket.pause();
    t.after(() => socket.terminate());
  });
  const [patient, left] = await Promise.all(
    [slow, frozen].map((url) => Client.connect(url, { silenceMs: 200 })),
  );
  const silent = { reason: 'connection_lost', message: /silent for 200 ms/ };
  await Promise.all([
    patient.hello(),
    assert.rejects(left.hello(), silent),
    assert.rejects(left.watch()[Symbol.asyncIterator]().next(), silent),
  ]);
  await patient.close();
});

test('pipelined calls take effect in order, each with its own revision', async (t) => {
  const client = await connected(t);
  const [placed, released, left] = await Promise.all([
    client.exchange('schedule', guests('vm-1', 'vm-2')),
    client.exchange('release', { instances: ['vm-1'] }),
    client.allocations({ host: undefined }),
  ]);
  assert.deepEqual(released.result, { released: 1 });
  assert.deepEqual(
    left.allocations.map(({ instance }) => instance),
    ['vm-2'],
  );
  assert.ok(placed.revision < released.revision);
  assert.equal(client.revision, released.revision);
});

const badCalls = [
  {
    name: 'an unknown field',
    args: { instances: ['a'], force: true },
    expected: { code: 'invalid', reason: 'unknown_field' },
  },
  {
    name: 'a value that the daemon cannot read',
    args: { instances: [new Date()] },
    expected: { reason: 'bad_frame' },
  },
  {
    name: 'a call over the limit',
    args: { instances: ['x'.repeat(LIMITS.frame_bytes)] },
    expected: { code: 'too_large' },
  },
];

for (const { name, args, expected } of badCalls) {
  test(`${name} fails its call alone`, async (t) => {
    const client = await connected(t);
    const [before, bad, after] = [client.schedule(guests('vm')), client.release(args), client.allocations()];
    await assert.rejects(bad, BilletError);
    await assert.rejects(bad, expected);
    assert.equal((await before)[0].placements.length, 1);
    assert.equal((await after).allocations.length, 1);
  });
}

const losses = [
  { name: 'a cut connection', onCall: (_, socket) => socket.terminate(), cause: /code 1006/ },
  { name: 'a close', onCall: (_, socket) => socket.close(1001, 'bye'), cause: /code 1001, bye/ },
  { name: 'a frame of another protocol', onCall: (_, socket) => socket.send('hi'), cause: /not of billet's/ },
];

for (const { name, onCall, cause } of losses) {
  test(`after ${name}, only a call that was sent has an unknown outcome`, async (t) => {
    const client = await Client.connect(await scripted(t, onCall));
    const sent = await client.schedule(guests('vm')).catch(({ body }) => body);
    await client.closed;
    const unsent = await client.hello().catch(({ body }) => body);
    assert.match(sent.message, cause);
    assert.deepEqual([sent.code, sent.outcome_unknown], ['unavailable', true]);
    assert.deepEqual([unsent.code, unsent.outcome_unknown], ['unavailable', undefined]);
  });
}

test('close waits for the replies that are due', async (t) => {
  const client = await connected(t);
  const pending = client.schedule(guests('vm'));
  await client.close();
  assert.equal((await pending)[0].placements[0].host, 'a');
  await assert.rejects(client.hello(), { reason: 'client_closed' });
});

test('a second client of one name replaces the first', async (t) => {
  const { url } = await daemonFor(t);
  const first = await Client.connect(url, { name: 'conductor' });
  const second = await Client.connect(url, { name: 'conductor' });
  await first.closed;
  await assert.rejects(first.hello(), { reason: 'connection_lost' });
  assert.equal((await second.hello()).role, 'leader');
});

test('connecting names the cause of a failure', async (t) => {
  const silent = createServer((socket) => socket.resume()).listen(0, '127.0.0.1');
  t.after(() => silent.close());
  await once(silent, 'listening');
  const address = `127.0.0.1:${silent.address().port}`;
  const message = `cannot connect to ws://${address}/v1: no answer in 50 ms`;
  await assert.rejects(Client.connect(address, { connectTimeoutMs: 50 }), { code: 'unavailable', message });
  await once(silent.close(), 'close');
  await assert.rejects(Client.connect(address), { reason: 'cannot_connect', message: /ECONNREFUSED/ });
});

test('a certificate is trusted only through its authority', async (t) => {
  const { ca, ...tls } = await certificate();
  const { http } = await daemonFor(t, { tls });
  await assert.rejects(Client.connect(http), { reason: 'cannot_connect', message: /self-signed/ });
  assert.equal((await (await Client.connect(http, { ca })).hello()).protocol, 1);
});

test("the package's export loads no addon of msgpackr's and none of the daemon", async () => {
  const listModules = `
    import { Session } from 'node:inspector';
    await import('billet/client');
    const session = new Session();
    session.connect();
    session.on('Debugger.scriptParsed', ({ params }) => console.log(params.url));
    session.post('Debugger.enable');`;
  const cwd = new URL('../..', import.meta.url);
  const { stdout } = await promisify(execFile)(process.execPath, ['--input-type=module', '-e', listModules], {
    cwd,
  });
  const layers = new Set(
    stdout
      .split(`${cwd}dist/`)
      .slice(1)
      .map((path) => path.split('/')[0]),
  );
  assert.deepEqual([...layers].sort(), ['client', 'model', 'wire']);
  assert.doesNotMatch(stdout, /msgpackr-extract|node_modules\/lmdb/);
});
