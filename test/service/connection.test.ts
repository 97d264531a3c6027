import assert from 'node:assert/strict';
import { test } from 'node:test';
import { CLOSE_CODES } from '../../src/service/index.js';
import { turns, until } from '../store/fixtures.js';
import { hurriedRuntime, ids, placed, placing, serve } from './fixtures.js';

const BIG = 8000;
const outcomes = (client) => client.messages.map(({ error }) => error?.reason ?? 'ok');

test('connection: no reply comes before the sync, be it a write, a read or an error', async (t) => {
  const { service, store, connect } = await serve(t);
  const [writer, reader, refused] = [connect(), connect(), connect()];
  const release = store.hold();
  writer.post('schedule', placing('a'));
  await until(() => service.engine.revision === 2);
  reader.post('allocations');
  refused.post('remove', { hosts: ['h1', 'h2', 'h3'] });
  const overHttp = [];
  void service.call('schedule', placing('a')).then((reply) => overHttp.push(reply));
  await turns();
  const early = [writer.messages, reader.messages, refused.messages, overHttp].flat();
  release();
  assert.deepEqual(early, []);
  assert.equal((await reader.reply(1)).result.allocations[0].instance, 'a');
  assert.equal((await refused.reply(1)).error.code, 'conflict');
  assert.equal((await writer.reply(1)).revision, service.durableRevision);
});

test('connection: calls run while earlier ones await their commit, and are answered in order', async (t) => {
  const { service, store, connect } = await serve(t);
  const client = connect();
  const before = store.writes.length;
  const release = store.hold();
  for (const id of ids('vm', 10)) client.post('schedule', placing(id));
  client.post('nonsense');
  const last = client.post('release', { instances: ids('vm', 10) });
  await until(() => service.engine.revision === 12);
  release();
  assert.equal((await client.reply(last)).result.released, 10);
  assert.deepEqual(
    client.messages.map(({ id }) => id),
    ids('', 12).map((_, at) => at + 1),
  );
  assert.ok(store.writes.length - before <= 2);
  assert.equal(service.queueDepth, 0);
});

test('connection: an idle daemon answers a read without a turn of the event loop', async (t) => {
  const client = (await serve(t, { runtime: { ...hurriedRuntime(), now: () => 0 } })).connect();
  client.post('release', { instances: ['a'] });
  assert.equal(client.messages.length, 1);
});

const hogs = [
  { name: 'one big batch', calls: [placing(...ids('big', BIG))] },
  { name: 'many small calls', calls: ids('big', 500).map((id) => placing(id)) },
];

for (const { name, calls } of hogs) {
  test(`connection: ${name} holds up neither the event loop nor another connection`, async (t) => {
    const { service, connect } = await serve(t, { runtime: hurriedRuntime() });
    const [hog, other] = [connect(), connect()];
    for (const call of calls) hog.post('schedule', call);
    await turns(1);
    const { revision } = await other.call('schedule', placing('small'));
    await hog.reply(calls.length);
    assert.ok(revision < service.engine.revision, 'the small call was decided before the rest');
  });
}

test('connection: once it has closed, its unstarted calls are dropped', async (t) => {
  const { service, connect } = await serve(t, { runtime: hurriedRuntime() });
  const client = connect();
  client.post('hello');
  client.post('schedule', placing('a'));
  client.session.closed();
  client.post('schedule', placing('b'));
  await turns();
  assert.deepEqual(await placed(service), []);
  assert.deepEqual([service.connections, service.queueDepth], [0, 0]);
});

test('connection: a new one under the same name ends the old before its own calls run', async (t) => {
  const { service, connect } = await serve(t, { runtime: hurriedRuntime() });
  const [old, bystander, fresh] = [connect(), connect(), connect()];
  await old.call('hello', { client: 'conductor' });
  await old.call('hello', { client: 'conductor' });
  await bystander.call('hello', { client: 'other' });
  old.post('schedule', placing(...ids('vm', BIG)));
  old.post('schedule', placing('late'));
  await until(() => service.engine.revision > 1);
  fresh.post('hello', { client: 'conductor' });
  const { result } = await fresh.call('release', { instances: [...ids('vm', BIG), 'late'] });
  assert.ok(result.released > 0 && result.released < BIG, 'the batch was half done');
  await turns(100);
  assert.deepEqual(await placed(service), []);
  assert.deepEqual([old.closedWith, bystander.closedWith], [CLOSE_CODES.replaced, undefined]);

  old.session.closed(); // The transport says so late; the name stays with the new connection.
  await connect().call('hello', { client: 'conductor' });
  assert.equal(fresh.closedWith, CLOSE_CODES.replaced);
});

test('connection: nothing is started for a congested peer until it drains', async (t) => {
  const { service, connect } = await serve(t);
  const client = connect();
  client.congested = true;
  client.post('schedule', placing('a'));
  await turns();
  assert.deepEqual(await placed(service), []);
  client.drain();
  assert.equal((await client.reply(1)).revision, 2);
});

const budgets = [
  { queued_calls_per_connection: 2 },
  { queued_bytes_per_connection: 250 },
  { queued_calls: 2 },
  { queued_bytes: 250 },
];

for (const limits of budgets) {
  test(`connection: past ${Object.keys(limits)} a call is overloaded, in its turn`, async (t) => {
    const { service, store, connect } = await serve(t, { limits });
    const [client, modest] = [connect(), connect()];
    const release = store.hold();
    for (const id of ['a', 'b', 'c']) client.post('schedule', placing(id));
    modest.post('schedule', placing('m'));
    release();
    assert.ok((await client.reply(3)).error.retry_after_ms > 0);
    await client.call('schedule', placing('d'));
    assert.deepEqual(outcomes(client), ['ok', 'ok', 'queue_full', 'ok']);
    assert.deepEqual(await placed(service), ['a', 'b', 'd', 'm']);
  });
}

test('connection: a peer that floods without reading is closed, and forgotten', async (t) => {
  const { service, connect } = await serve(t, { limits: { queued_calls_per_connection: 5 } });
  const client = connect();
  client.congested = true;
  for (let sent = 0; sent < 10; sent++) client.post('hello');
  assert.equal(client.closedWith, undefined);
  client.post('hello');
  assert.deepEqual([client.closedWith, service.queueDepth], [CLOSE_CODES.flooded, 0]);
});

test('connection: a reply that cannot be sent ends that connection alone', async (t) => {
  const { service, connect } = await serve(t);
  const client = connect();
  client.send = () => assert.fail('cannot encode');
  client.post('schedule', placing('a'));
  await until(() => client.closedWith === CLOSE_CODES.unsendable);
  assert.deepEqual(await placed(service), ['a']);
});

for (const { name, op, args, isCommitting, rests } of [
  { name: 'a scan rests while a commit is pending', op: 'capacity', isCommitting: true, rests: true },
  { name: 'a scan does not rest otherwise', op: 'capacity', isCommitting: false, rests: false },
  { name: 'another read never rests', op: 'allocations', args: {}, isCommitting: true, rests: false },
]) {
  test(`connection: ${name}`, async (t) => {
    // No timer ever fires, so a rest does not end.
    const runtime = { ...hurriedRuntime(), after: () => () => {} };
    const { service, store, connect } = await serve(t, { runtime });
    const [writer, reader] = [connect(), connect()];
    const release = store.hold();
    if (isCommitting) writer.post('schedule', placing('a'));
    await turns();
    for (let count = 0; count < 20; count++) reader.post(op, args ?? { request: { flavor: 'small' } });
    await turns(200);
    release();
    await until(() => service.durableRevision === service.engine.revision);
    await turns(200);
    const answered = reader.messages.length;
    reader.session.closed();
    assert.equal(answered < 20, rests, `${answered} calls were answered`);
  });
}
