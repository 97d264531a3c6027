import assert from 'node:assert/strict';
import { test } from 'node:test';
import { decode, encode } from '../../src/wire/codec.js';
import { eventually, ids, placing, serve } from '../service/fixtures.js';
import { preparedFrame } from './support.js';

const items = (length) => ids('vm', length).map((id, at) => ({ id, size: at * 2 ** 30, none: undefined }));

for (const [name, result] of Object.entries({
  'a list': items(4097),
  'a map of lists': { goal: 'drain', moves: items(5000), none: undefined, few: [1], stranded: items(4100) },
})) {
  test(`${name} that is encoded in steps is the same reply`, () => {
    const reply = { id: 7, revision: 2 ** 40, result };
    const { frame, steps } = preparedFrame('plan', reply);
    assert.ok(steps > 16);
    assert.deepEqual(decode(frame), decode(encode(reply)));
  });
}

test('other calls run while a reply is prepared, and it keeps its own revision', async (t) => {
  const { service } = await serve(t);
  const sent = [];
  let other;
  const session = service.connect({
    send: (message) => sent.push(message),
    close() {},
    *prepare(_, result) {
      void service.call('schedule', placing('other')).then((reply) => (other = reply));
      while (!other) yield;
      return result;
    },
  });
  session.receive({ id: 1, op: 'allocations' }, 0);
  await eventually(() => sent.length > 0);
  assert.deepEqual([sent, other.revision], [[{ id: 1, revision: 1, result: { allocations: [] } }], 2]);
});
