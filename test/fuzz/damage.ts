// Good input, a little damaged, gets much further into a parser than noise does.
import assert from 'node:assert/strict';
import { Value } from '@sinclair/typebox/value';
import fc from 'fast-check';
import { BilletError, ErrorBody } from '../../src/model/errors.js';

const FRAGMENTS = [
  ...`"'\\$^-,;:=.#&*!|<>?%@/[]{}() \t\n\r\0\u00a0\ufeffé🙂`,
  ...['', '0', '-1', '1e309', '0x10', '8191', '8192', '9007199254740993', '9'.repeat(400), 'null', 'NaN'],
  ...['constructor', '__proto__', '${a}', '\\ud800', '<<: ', '---\n', '['.repeat(3000), ' '.repeat(3000)],
];

const place = fc.noBias(fc.nat(1_000_000));
const few = (edit) => fc.array(edit, { minLength: 1, maxLength: 3 });

/** One of the samples, with pieces cut out, put in, or copied from elsewhere in it. */
export function damagedText(...samples) {
  const edit = fc.tuple(place, fc.nat(6), fc.oneof(fc.constantFrom(...FRAGMENTS), place));
  return fc.tuple(fc.constantFrom(...samples), few(edit)).map(([sample, edits]) =>
    edits
      .reduce((text, [at, cut, piece]) => {
        at %= text.length + 1;
        const from = typeof piece === 'number' ? piece % (text.length + 1) : undefined;
        const put = from === undefined ? piece : text.slice(from, from + 1 + (piece % 29));
        return text.slice(0, at) + put + text.slice(at + cut);
      }, sample)
      .toWellFormed(),
  );
}

/** A function that overwrites, cuts out or puts in a few bytes. */
export const byteDamage = few(fc.tuple(place, fc.nat(2), fc.uint8Array({ maxLength: 2 }))).map((edits) =>
  Object.assign(
    (bytes) =>
      edits.reduce((rest, [at, cut, put]) => {
        at %= rest.length + 1;
        return Buffer.concat([rest.subarray(0, at), put, rest.subarray(at + cut)]);
      }, bytes),
    { toString: () => fc.stringify(edits) },
  ),
);

const ODD = [
  null,
  true,
  0,
  1,
  -1,
  0.5,
  8192,
  2 ** 31,
  2 ** 40,
  2 ** 53,
  1e308,
  [],
  {},
  [[]],
  [null],
  { a: {} },
];
const CHANGES = ['replace', 'remove', 'repeat', 'rename', 'borrow'];

/** One of the samples, with some value in it replaced, removed, repeated, renamed or taken from elsewhere. */
export function damagedValue(...samples) {
  const odd = fc.oneof(fc.constantFrom(...ODD), fc.constantFrom(...FRAGMENTS));
  const edit = fc.tuple(place, fc.constantFrom(...CHANGES), odd, place);
  return fc.tuple(fc.constantFrom(...samples), few(edit)).map(([sample, edits]) => {
    const value = structuredClone(sample);
    for (const [at, change, other, from] of edits) {
      const slots = slotsOf(value);
      if (slots.length === 0) break;
      const [parent, key] = slots[at % slots.length];
      const [lender, lent] = slots[from % slots.length];
      const old = parent[key];
      if (change === 'replace' || change === 'borrow') {
        put(parent, key, change === 'borrow' ? lender[lent] : other);
      } else if (Array.isArray(parent)) {
        parent.splice(Number(key), 1, ...(change === 'remove' ? [] : [old, structuredClone(old)]));
      } else {
        if (change !== 'repeat') delete parent[key];
        if (change !== 'remove') put(parent, typeof other === 'string' ? other : lent, old);
      }
    }
    return value;
  });
}

/** Not by assignment, which would take `__proto__` for the prototype. */
function put(parent, key, value) {
  const attributes = { enumerable: true, writable: true, configurable: true };
  Object.defineProperty(parent, key, { value: structuredClone(value), ...attributes });
}

function slotsOf(value) {
  if (typeof value !== 'object' || value === null) return [];
  return Object.entries(value).flatMap(([key, each]) => [[value, key], ...slotsOf(each)]);
}

/** What a message would have if a bug had been caught and passed on, or a value had been lost on its way. */
const MUDDLE = /\[object |is not a function|is not iterable|Cannot read prop|Maximum call stack/;

export function assertClear(error) {
  assert.ok(Value.Check(ErrorBody, JSON.parse(JSON.stringify(error))), JSON.stringify(error));
  assert.notEqual(error.code, 'unavailable', error.message);
  assert.match(error.message, /\w \S/);
  assert.doesNotMatch(error.message, MUDDLE);
}

/** Runs a parser, which must give a result or a clear error. Gives `{ result }` or `{ error }`. */
export async function outcomeOf(parse) {
  try {
    return { result: await parse() };
  } catch (error) {
    if (!(error instanceof BilletError)) throw error;
    assertClear(error.body);
    return { error: error.body };
  }
}

/** `check` says whether its input was taken. A run in which all or none are has missed what it is for. */
export async function fuzz(settings, arbitrary, check) {
  const verdicts = new Set();
  const property = fc.asyncProperty(arbitrary, async (input) => void verdicts.add(await check(input)));
  await fc.assert(property, settings);
  assert.deepEqual(verdicts, new Set([true, false]));
}
