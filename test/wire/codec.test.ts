import assert from 'node:assert/strict';
import { test } from 'node:test';
import fc from 'fast-check';
import { pack, unpack } from 'msgpackr';
import { decode, encode } from '../../src/wire/codec.js';

const encodings = [
  { name: '2^32 - 1 stays 32 bits', value: 2 ** 32 - 1, hex: 'ceffffffff' },
  { name: '2^32 is an integer', value: 2 ** 32, hex: 'd30000000100000000' },
  { name: '2^53 is an integer', value: 2 ** 53, hex: 'd30020000000000000' },
  { name: 'a large negative is an integer', value: -(2 ** 32), hex: 'd3ffffffff00000000' },
  { name: 'the largest bigint is unsigned', value: 2n ** 64n - 1n, hex: 'cfffffffffffffffff' },
  { name: 'a fraction stays a float', value: 1.5, hex: 'cb3ff8000000000000' },
  { name: 'a float past 2^53 stays one', value: 2 ** 64, hex: 'cb43f0000000000000' },
  {
    name: 'binary data that looks like a float is left alone',
    value: Buffer.from('cb41f0000000000000', 'hex'),
    hex: 'c409cb41f0000000000000',
  },
  { name: 'an undefined field is left out', value: { a: undefined }, hex: '80' },
  { name: 'an undefined item is nil', value: [undefined], hex: '91c0' },
];

for (const { name, value, hex } of encodings) {
  test(`encode: ${name}`, () => assert.equal(encode([value]).toString('hex'), `91${hex}`));
}

test('keys that JavaScript gives a meaning are only keys', () => {
  const labels = { constructor: 'a', toJSON: 'b', hasOwnProperty: 'c' };
  assert.deepEqual(decode(encode({ labels })), { labels });
});

test('a map may have more than 65,535 keys', () => {
  const wide = Object.fromEntries(Array.from({ length: 70_000 }, (_, at) => [`k${at}`, at]));
  assert.deepEqual(decode(encode(wide)), wide);
});

test('decoded binary data outlives its frame', () => {
  const frame = encode([Buffer.from('abc')]);
  const [data] = decode(frame);
  frame.fill(0);
  assert.equal(Buffer.from(data).toString(), 'abc');
});

test('any value comes back the same', () => {
  const key = fc.string({ unit: 'grapheme' }).filter((text) => text !== '__proto__');
  const { value } = fc.letrec((tie) => ({
    value: fc.oneof(
      { maxDepth: 3 },
      fc.maxSafeInteger(),
      fc.double().filter((number) => !Object.is(number, -0)),
      fc.string({ unit: 'grapheme', size: 'medium' }),
      fc.array(tie('value'), { maxLength: 20 }),
      fc.dictionary(key, tie('value'), { noNullPrototype: true }),
    ),
  }));
  const survives = fc.property(value, (each) => assert.deepEqual(decode(encode([each])), [each]));
  fc.assert(survives, { seed: 1, numRuns: 300 });
});

test("a program's own use of msgpackr keeps its extensions", () => {
  assert.deepEqual(unpack(pack([new Date(0), undefined])), [new Date(0), undefined]);
});
