// The two fast paths of the wire, held equal to msgpackr.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import fc from 'fast-check';
import { pack, unpack } from 'msgpackr';
import { readAnyFrame } from '../../src/server/frame.js';
import { readBatch } from '../../src/wire/batch-reader.js';
import { encode } from '../../src/wire/codec.js';
import { prepareResult } from '../../src/server/encoded-messages.js';
import { ids } from '../service/fixtures.js';
import { preparedFrame } from './support.js';

const plainText = fc.oneof(
  fc.string({ maxLength: 70, size: 'max' }),
  // These hash alike.
  fc.constantFrom('', 'a-same-end', 'b-same-end', 'constructor', '7'),
);
const anyText = fc.oneof(
  plainText,
  fc.string({ unit: 'binary' }),
  fc.constantFrom('__proto__', 'é', '\ud800', 'x'.repeat(256)),
);
const nestedOf = (text, ...scalars) =>
  fc.letrec((tie) => ({
    value: fc.oneof(
      { maxDepth: 3 },
      fc.oneof(text, fc.boolean(), fc.nat(300), fc.nat(2 ** 31 - 1), ...scalars),
      fc.array(tie('value'), { maxLength: 18, size: 'max' }),
      fc.dictionary(text, tie('value'), { noNullPrototype: true, maxKeys: 4 }),
    ),
  })).value;
const anyNumber = fc.oneof(
  fc.double(),
  fc.maxSafeInteger(),
  fc.integer(),
  fc.constantFrom(2 ** 16, 2 ** 32 - 1, 2 ** 32, -1),
);
const anyValue = nestedOf(anyText, anyNumber, fc.constant(null));

test('the batch reader reads every plain frame, as msgpackr does', () => {
  const isRead = fc.property(nestedOf(plainText.filter((text) => text !== '__proto__')), (value) => {
    assert.deepEqual(readBatch(encode(value)), readAnyFrame(encode(value)));
  });
  fc.assert(isRead, { seed: 1, numRuns: 400 });
});

test('the batch reader leaves any other frame alone, or agrees on it', () => {
  const damage = fc.array(fc.tuple(fc.nat(), fc.nat(255)), { maxLength: 2 });
  let [read, left] = [0, 0];
  const agrees = fc.property(anyValue, damage, fc.nat(8), (value, changes, cut) => {
    const whole = Buffer.from(pack(value, { useRecords: false }));
    for (const [at, byte] of changes) whole[at % whole.length] = byte;
    const frame = cut === 0 ? whole.subarray(0, -1) : whole;
    const quick = readBatch(frame);
    if (quick === undefined) return void left++;
    read++;
    assert.deepEqual(quick, readAnyFrame(frame));
  });
  fc.assert(agrees, { seed: 1, numRuns: 2000 });
  assert.ok(read > 100 && left > 100);
});

// With its defaults msgpackr reads 64 bits as a bigint, so this also shows that both write the same numbers that wide.
const assertSameReply = (result) => {
  const reply = { id: 7, revision: 9, result };
  const { frame, steps } = preparedFrame('schedule', reply);
  assert.deepEqual(unpack(frame), unpack(encode(reply)));
  return steps;
};

test('outcomes are written as msgpackr writes them', () => {
  const placement = fc.record(
    {
      instance: anyText,
      weight: anyNumber,
      resources: anyValue,
      numa: fc.option(anyValue, { nil: undefined }),
    },
    { noNullPrototype: true },
  );
  const outcome = fc.oneof(
    fc.record(
      { placements: fc.array(placement, { maxLength: 3 }), warnings: fc.array(anyText) },
      { requiredKeys: ['placements'] },
    ),
    fc.record({ error: fc.record({ message: anyText }) }),
  );
  fc.assert(
    fc.property(fc.array(outcome), (result) => void assertSameReply(result)),
    { seed: 1, numRuns: 150 },
  );
});

const placementsOf = (prefix, count) =>
  ids(prefix, count).map((instance) => ({ instance, host: 'h'.repeat(200) }));

for (const [name, result] of Object.entries({
  'many outcomes': placementsOf('vm', 5000).map((each) => ({ placements: [each] })),
  'one outcome of many placements': [{ placements: placementsOf('vm', 5000), warnings: ['w'] }],
  'many errors': ids('no', 5000).map((id) => ({ error: { message: id.repeat(30) } })),
  'values larger than a piece': Array(6).fill({
    placements: [{ alternates: Array(3000).fill('h'.repeat(255)) }],
  }),
})) {
  test(`${name}: written in steps`, () => assert.ok(assertSameReply(result) >= 4));
}

test('two replies can be written in turns', () => {
  const results = ['a', 'b'].map((prefix) => [{ placements: placementsOf(prefix, 3000) }]);
  const works = results.map((result) => prepareResult('schedule', result));
  let steps;
  do steps = works.map((work) => work.next());
  while (!steps[0].done);
  assert.deepEqual(
    steps.map(({ value }) => unpack(Buffer.concat(value.pieces))),
    results,
  );
});
