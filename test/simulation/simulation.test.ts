// BILLET_SEED starts the seeds elsewhere, BILLET_SEEDS multiplies how many there are, and BILLET_REPLAY runs one
// seed and prints all that happens in it.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { runs } from '../properties/dice.js';
import { KINDS_OF_WORK } from '../properties/providers.js';
import { PROMISES } from './checks/promises.js';
import { ProviderSimulation } from './providers.js';
import { FAULTS, simulate } from './simulation.js';
import { KILLED_AFTER, KILLED_BEFORE } from './upgrade.js';

const { BILLET_REPLAY } = process.env;
const { seed: firstSeed, numRuns } = runs(80);

/** A run in which these never came about would prove little. */
const SITUATIONS = [
  ...[KILLED_BEFORE, KILLED_AFTER],
  ...['crash during a commit', 'late worker', 'snapshot replaced', 'call resent after a loss'],
  ...['resend answered', 'resend that conflicts', 'move opened', 'new zone refused', 'host flagged'],
  ...['hold lapsed', 'host marked down', 'warning', 'deposed leader fenced off', 'stale read'],
  ...['hold extended', 'later hold or move left alone', 'late request refused', 'tombstone swept'],
  'host registered',
];

async function passes(seed, trace?) {
  try {
    return await simulate(seed, trace);
  } catch (cause) {
    const replay = `BILLET_REPLAY=${seed} node --import tsx test/simulation/simulation.test.ts`;
    throw new Error(`seed ${seed}: ${cause.message}\nTo replay it: ${replay}`, { cause });
  }
}

if (BILLET_REPLAY) {
  test(`seed ${BILLET_REPLAY} keeps every promise`, () => passes(Number(BILLET_REPLAY), console.log));
} else {
  test(`${numRuns} simulated clouds keep every promise through every fault`, async (t) => {
    const totals = new Map();
    const digests = [];
    for (let seed = firstSeed; seed < firstSeed + numRuns; seed++) {
      const { counts, digest } = await passes(seed);
      for (const [what, count] of counts) totals.set(what, (totals.get(what) ?? 0) + count);
      digests.push(digest);
    }

    for (const promise of PROMISES) {
      await t.test(`${promise} (${totals.get(promise)} checks)`, () => assert.ok(totals.has(promise)));
    }
    await t.test('every fault and situation came about', (t) => {
      const wanted = [...Object.keys(FAULTS), ...SITUATIONS];
      t.diagnostic(wanted.map((what) => `${what}: ${totals.get(what)}`).join(', '));
      assert.deepEqual(
        wanted.filter((what) => !totals.has(what)),
        [],
      );
    });
    await t.test('a seed replays exactly, whatever ran before it', async () => {
      assert.equal(new Set(digests).size, digests.length);
      for (const [at, digest] of digests.slice(0, 5).entries()) {
        assert.equal((await simulate(firstSeed + at)).digest, digest);
      }
    });
  });
}

if (!BILLET_REPLAY) {
  test('simulated clouds with providers promise nothing twice through both APIs', async () => {
    const happened = new Set();
    for (let seed = firstSeed; seed < firstSeed + numRuns / 8; seed++) {
      const { counts } = await simulate(seed, undefined, ProviderSimulation).catch((cause) => {
        throw new Error(`seed ${seed}: ${cause.message}`, { cause });
      });
      for (const what of counts.keys()) happened.add(what);
    }
    assert.deepEqual(
      [...KINDS_OF_WORK, 'crash'].filter((what) => !happened.has(what)),
      [],
    );
  });
}
