import assert from 'node:assert/strict';
import { test } from 'node:test';
import { Paced } from '../../src/console/pace.js';

/** Offers a version each second, and gives the seconds at which a read began. */
async function readsOver(seconds, { costMs, version, succeeds = () => true }) {
  let now = 0;
  const starts = [];
  const read = async () => {
    starts.push(now / 1000);
    now += costMs;
    return succeeds(starts.length);
  };
  const paced = new Paced(read, () => now);
  for (; now < seconds * 1000; now = (Math.floor(now / 1000) + 1) * 1000) await paced.offer(version(now));
  return starts;
}

const changing = (now) => `${now}`;
const cases = [
  { name: 'an unchanged daemon is read once', seconds: 9, costMs: 1, version: () => 'a', starts: [0] },
  { name: 'a cheap read follows every change', seconds: 3, costMs: 1, version: changing, starts: [0, 1, 2] },
  {
    name: 'a read rests for twenty times its cost',
    seconds: 30,
    costMs: 500,
    version: changing,
    starts: [0, 11, 22],
  },
  { name: 'no rest is over a minute', seconds: 80, costMs: 9000, version: changing, starts: [0, 69] },
  {
    name: 'a change during the rest is read after it',
    seconds: 30,
    costMs: 500,
    version: (now) => `${now > 2000}`,
    starts: [0, 11],
  },
  {
    name: 'a failed read is tried again, changed or not',
    seconds: 9,
    costMs: 500,
    version: () => 'a',
    succeeds: (tries) => tries > 2,
    starts: [0, 1, 2],
  },
];

for (const { name, seconds, starts, ...daemon } of cases) {
  test(`pace: ${name}`, async () => assert.deepEqual(await readsOver(seconds, daemon), starts));
}

test('pace: reads do not overlap', async () => {
  let reads = 0;
  const paced = new Paced(async () => ++reads > 0);
  await Promise.all([paced.offer('a'), paced.offer('b')]);
  assert.equal(reads, 1);
});
