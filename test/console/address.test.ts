import assert from 'node:assert/strict';
import { test } from 'node:test';
import fc from 'fast-check';
import { linkTo, viewIn } from '../../src/console/address.js';

test('any view survives its address', () => {
  const text = fc.oneof(fc.string({ unit: 'grapheme' }), fc.string());
  const view = fc.record(Object.fromEntries(Object.keys(viewIn('')).map((key) => [key, text])));
  const property = fc.property(view, (each) =>
    assert.deepEqual(viewIn(new URL(linkTo(each), 'http://localhost').hash), { ...each }),
  );
  fc.assert(property, { seed: 1 });
});

test('an address has only what differs from the usual view', () => {
  assert.equal(linkTo({ ...viewIn('#unknown=1'), host: 'h1', group: '' }), '#host=h1&group=');
});
