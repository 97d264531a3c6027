import assert from 'node:assert/strict';
import { test } from 'node:test';
import { hasBit, putBit, setBits } from '../../src/fleet/bitmap.js';
import { MultiMap } from '../../src/fleet/multi-map.js';
import { parseTopology } from '../../src/fleet/topology.js';
import { ChangeLog, UNSEEN } from '../../src/fleet/change-log.js';
import { ABSENT, DictionaryReader, DictionaryWriter } from '../../src/fleet/dictionary.js';

test('a bitmap keeps the bits at the edges of its words apart', () => {
  const words = new Int32Array(4);
  for (const bit of [0, 31, 32, 63, 64]) putBit(words, bit, true, 1);
  putBit(words, 32, false, 1);
  assert.deepEqual(setBits(words), [32, 63, 95, 96]);
  assert.deepEqual(
    [30, 31, 32].map((bit) => hasBit(words, bit, 1)),
    [false, true, false],
  );
});

function changeLog() {
  const stamps = new Float64Array(8);
  return new ChangeLog(() => stamps);
}

test('the change log lists each changed host once', () => {
  const log = changeLog();
  for (const row of [1, 2, 3, 2]) log.touch(row);
  assert.deepEqual([log.since(0), log.since(1), log.since(4)], [[1, 3, 2], [3, 2], []]);
});

test('the change log reaches exactly as far back as it can list', () => {
  const log = changeLog();
  assert.equal(log.reaches(UNSEEN), false);
  log.touch(7);
  while (log.generation < 65_536) log.touch(0);
  assert.deepEqual([log.reaches(0), log.since(0)], [true, [7, 0]]);
  log.touch(1);
  assert.deepEqual([log.reaches(0), log.reaches(1), log.since(1)], [false, true, [0, 1]]);
});

test('the dictionary shares equal documents, frozen, and says when it is full', () => {
  const writer = new DictionaryWriter(32);
  const reader = new DictionaryReader(writer.buffer);
  const id = writer.intern('{"é":[1]}');
  assert.equal(writer.intern('{"é":[1]}'), id);
  assert.deepEqual(reader.get(id), { é: [1] });
  assert.ok(Object.isFrozen(reader.get(id).é));
  assert.equal(reader.get(ABSENT), undefined);
  assert.equal(writer.intern('"123456789"'), undefined);
  assert.equal(reader.get(writer.intern('"12345678"')), '12345678');
});

test('a reader that looks too early throws, and later reads the document', () => {
  const writer = new DictionaryWriter(32);
  const reader = new DictionaryReader(writer.buffer);
  assert.throws(() => reader.get(4), SyntaxError);
  assert.equal(writer.intern('"late"'), 4);
  assert.equal(reader.get(4), 'late');
});

test('a key of a MultiMap keeps each of its values once and in order, however many', () => {
  for (const count of [3, 16, 17, 100]) {
    const values = [...Array(count).keys()];
    const map = new MultiMap();
    for (const value of [...values, ...values]) map.add('key', value);
    map.delete('key', 1);
    assert.deepEqual(map.get('key'), values.toSpliced(1, 1));
    for (const value of values) map.delete('key', value);
    assert.equal(map.size, 0);
  }
});

test('siblings may be repeated freely, but not respelled without end', () => {
  const node = (spell) => [{ id: 0, dedicated_cpus: '0-8191', siblings: Array.from({ length: 50 }, spell) }];
  assert.equal(parseTopology(node(() => '0-8191')).nodes[0].cores.length, 1);
  assert.throws(() => parseTopology(node((_, at) => `0-8191,${at}`)), { code: 'too_large' });
});
