import assert from 'node:assert/strict';
import { test } from 'node:test';
import { invalid } from '../../src/model/errors.js';
import { placed, placing, serve } from './fixtures.js';

const refused = [
  { name: 'a list', frame: [1], id: null, path: '', message: /must be a map/ },
  { name: 'nil', frame: null, id: null, path: '', message: /must be a map/ },
  { name: 'binary data', frame: Buffer.from('a'), id: null, path: '', message: /must be a map/ },
  { name: 'no id', frame: { id: null, op: 'hello' }, id: null, path: 'id', message: /id is required/ },
  {
    name: 'a fraction as id',
    frame: { id: 1.5, op: 'hello' },
    id: null,
    path: 'id',
    message: /whole number/,
  },
  {
    name: 'a long id',
    frame: { id: 'é'.repeat(128), op: 'hello' },
    id: null,
    path: 'id',
    message: /255 bytes/,
  },
  { name: 'no op', frame: { id: 1 }, id: 1, path: 'op', message: /op is required/ },
  { name: 'a number as op', frame: { id: 1, op: 5 }, id: 1, path: 'op', message: /must be text/ },
  {
    name: 'a mistyped op',
    frame: { id: 1, op: 'shedule' },
    id: 1,
    path: 'op',
    message: /did you mean "schedule"/,
  },
  { name: 'an inherited op', frame: { id: 1, op: 'constructor' }, id: 1, path: 'op', message: /unknown op/ },
  {
    name: 'a bad budget',
    frame: { id: 1, op: 'hello', budget_ms: -1 },
    id: 1,
    path: 'budget_ms',
    message: /-1/,
  },
  {
    name: 'an unknown field',
    frame: { id: 1, op: 'hello', clent: 'a' },
    id: 1,
    path: 'clent',
    message: /"client"/,
  },
  { name: 'bad arguments', frame: { id: 1, op: 'release' }, id: 1, path: 'instances', message: /required/ },
];

for (const { name, frame, id, path, message } of refused) {
  test(`envelope: ${name} is invalid, and the connection goes on`, async (t) => {
    const client = (await serve(t)).connect();
    client.session.receive(frame, 10);
    const { error } = await client.reply(id);
    assert.deepEqual([error.code, error.path], ['invalid', path]);
    assert.match(error.message, message);
    client.session.receive({ id: 'next', op: 'hello' }, 10);
    assert.equal((await client.reply('next')).result.version, '1.2.3');
  });
}

for (const id of [0, -1, 2 ** 40, 2n ** 64n - 1n, 'text']) {
  test(`envelope: the id ${id} comes back, and nil is absent`, async (t) => {
    const client = (await serve(t)).connect();
    client.session.receive(
      { id, op: 'release', instances: ['a'], budget_ms: null, up_to_revision: null },
      10,
    );
    assert.deepEqual(await client.reply(id), { id, revision: 1, result: { released: 0 } });
  });
}

test('envelope: an undecodable frame is answered in its turn', async (t) => {
  const client = (await serve(t)).connect();
  client.post('schedule', placing('a'));
  client.session.reject(invalid('', 'not MessagePack'));
  await client.call('hello');
  assert.deepEqual(
    client.messages.map(({ id }) => id),
    [1, null, 2],
  );
});

test('envelope: a call that has not started within its budget claims nothing', async (t) => {
  const { service, connect } = await serve(t);
  const client = connect();
  client.congested = true;
  client.post('schedule', { ...placing('late'), budget_ms: 1 });
  client.post('schedule', { ...placing('patient'), budget_ms: 600_000 });
  await new Promise((resolve) => setTimeout(resolve, 5));
  client.drain();
  const { error } = await client.reply(1);
  assert.deepEqual([error.code, error.reason], ['overloaded', 'budget_spent']);
  await client.reply(2);
  assert.deepEqual(await placed(service), ['patient']);
});

const withoutConnection = [
  { op: 'nonsense', args: {}, reason: 'unknown_op' },
  { op: 'hello', args: [], reason: 'bad_value' },
  { op: 'hello', args: { budget_ms: 0 }, reason: 'budget_spent' },
  { op: 'hello', args: { client: 'me' }, reason: 'needs_connection' },
  { op: 'unwatch', args: { watch: 1 }, reason: 'needs_connection' },
  { op: 'hello', args: undefined, reason: undefined },
];

for (const { op, args, reason } of withoutConnection) {
  test(`envelope: with no connection, ${op} ${JSON.stringify(args)} gives ${reason ?? 'a result'}`, async (t) => {
    const reply = await (await serve(t)).service.call(op, args);
    assert.deepEqual(Object.keys(reply), reason ? ['error'] : ['revision', 'result']);
    assert.equal(reply.error?.reason, reason);
  });
}
