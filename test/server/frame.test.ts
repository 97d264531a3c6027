import assert from 'node:assert/strict';
import { test } from 'node:test';
import fc from 'fast-check';
import { pack, Packr } from 'msgpackr';
import { BilletError } from '../../src/model/errors.js';
import { LIMITS } from '../../src/model/limits.js';
import { BINARY_DATA } from '../../src/model/validate.js';
import { readFrame } from '../../src/server/frame.js';

const hex = (text) => Buffer.from(text.replaceAll(' ', ''), 'hex');
const nested = (depth) => hex(`${'91'.repeat(depth)} 00`);

const readable = [
  ...['05', 'cc05', 'cd0005', 'ce00000005', 'cf0000000000000005'].map((bytes) => [bytes, 5]),
  ...['fb', 'd0fb', 'd1fffb', 'd2fffffffb', 'd3fffffffffffffffb'].map((bytes) => [bytes, -5]),
  ...['ca3fc00000', 'cb3ff8000000000000'].map((bytes) => [bytes, 1.5]),
  ...['a2c3a9', 'd902c3a9', 'da0002c3a9', 'db00000002c3a9'].map((bytes) => [bytes, 'é']),
  ...['c401d4', 'c50001d4', 'c600000001d4'].map((bytes) => [bytes, BINARY_DATA]),
  ...['91c0', 'dc0001c0', 'dd00000001c0'].map((bytes) => [bytes, [null]]),
  ...['81a161c3', 'de0001a161c3', 'df00000001a161c3'].map((bytes) => [bytes, { a: true }]),
  ['93 90 80 9190', [[], {}, [[]]]],
  ['cfffffffffffffffff', 2n ** 64n - 1n],
];

for (const [bytes, value] of readable) {
  test(`frame: reads ${bytes}`, () => assert.deepEqual(readFrame(hex(bytes), true), value));
}

const unreadable = [
  { name: 'nothing', frame: hex(''), message: /is empty/ },
  { name: 'a date', frame: pack({ at: new Date(0) }), message: /extension type at byte 6/ },
  { name: 'undefined', frame: pack({ id: undefined }), message: /extension type/ },
  { name: "msgpackr's records", frame: new Packr().pack({ id: 1 }), message: /extension type at byte 0/ },
  { name: 'an unknown extension', frame: hex('c7 01 05 00'), message: /extension type/ },
  { name: 'the unused byte', frame: hex('91 c1'), message: /not MessagePack at byte 1/ },
  { name: 'two values', frame: hex('80 80'), message: /goes on after its value ends at byte 1/ },
  { name: 'a missing value', frame: hex('81 a161'), message: /ends in the middle/ },
  { name: 'a cut length', frame: hex('da 00'), message: /ends in the middle/ },
  { name: 'cut text', frame: hex('a3 61'), message: /ends in the middle/ },
  { name: 'a list that claims 2^32 - 1 items', frame: hex('dd ffffffff'), message: /ends in the middle/ },
  { name: 'Latin-1 text', frame: hex('91 a1e9'), message: /not UTF-8 at byte 1/ },
  { name: 'an encoded surrogate', frame: hex('a3 eda080'), message: /not UTF-8/ },
  { name: 'a list as a key', frame: hex('81 90 00'), message: /key that is not text/ },
];

for (const { name, frame, message } of unreadable) {
  test(`frame: refuses ${name}`, () => {
    assert.throws(() => readFrame(frame, true), { code: 'invalid', reason: 'bad_frame', message });
  });
}

test('frame: a text frame is told where JSON goes', () => {
  assert.throws(() => readFrame(Buffer.from('{}'), false), { code: 'invalid', message: /POST JSON/ });
});

test('frame: nesting is read up to the limit', () => {
  assert.deepEqual(readFrame(nested(LIMITS.nesting), true).flat(Infinity), [0]);
  assert.throws(() => readFrame(nested(LIMITS.nesting + 1), true), { code: 'too_large' });
});

test('frame: a damaged call is read, or refused with a true cause', () => {
  const call = pack({ id: 70_000, op: 'schedule', requests: [{ instances: ['é', 'vm'], hold_ms: 1.5 }] });
  const damage = fc.array(fc.tuple(fc.nat(call.length - 1), fc.nat(255)), { minLength: 1, maxLength: 3 });
  const isHandled = fc.property(damage, (changes) => {
    const frame = Buffer.from(call);
    for (const [at, byte] of changes) frame[at] = byte;
    try {
      readFrame(frame, true);
    } catch (error) {
      assert.ok(error instanceof BilletError, error);
      // With keys of any type allowed, nothing else is wrong with such a frame.
      if (/key that is not text/.test(error.message)) new Packr({ mapsAsObjects: false }).unpack(frame);
    }
  });
  fc.assert(isHandled, { seed: 1, numRuns: 3000 });
});
