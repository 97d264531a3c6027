import assert from 'node:assert/strict';
import { test } from 'node:test';
import { flatness } from './flatness.js';

const series = (valueAt) => Array.from({ length: 90 }, (_, at) => valueAt(at));

const cases = [
  { name: 'a level line', samples: series(() => 100), isFlat: true },
  { name: 'a sawtooth', samples: series((at) => 100 + 10 * (at % 7)), isFlat: true },
  { name: 'growth that ends with the warm-up', samples: series((at) => Math.min(at, 30)), isFlat: true },
  { name: 'a steady leak', samples: series((at) => 100 + at), isFlat: false },
  { name: 'a leak under a sawtooth', samples: series((at) => 100 + at + 10 * (at % 7)), isFlat: false },
  { name: 'a leak that begins late', samples: series((at) => 100 + Math.max(0, at - 70)), isFlat: false },
  { name: 'too short a run', samples: [100, 100], isFlat: false },
];

for (const { name, samples, isFlat } of cases) {
  test(`${name} is ${isFlat ? '' : 'not '}flat`, () => assert.equal(flatness(samples).isFlat, isFlat));
}
