// The kernel against its plain twin, on values chosen to trip it. The two must agree to the last bit.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { putBit, wordsFor } from '../../../src/fleet/bitmap.js';
import { ActiveWeighers } from '../../../src/scheduler/ranking/active-weighers.js';
import { plainRanking } from '../../../src/scheduler/ranking/plain-ranking.js';
import { Ranker } from '../../../src/scheduler/ranking/ranker.js';
import { NO_HOST, TIE } from '../../../src/scheduler/ranking/ranking.js';
import { EngineStats } from '../../../src/scheduler/stats.js';
import { usageWeigher } from '../../../src/weighers/weigher.js';
import { forSeeds } from '../../properties/dice.js';
import { engineOf, hostOf } from '../../support/fixtures.js';

const VALUES = {
  'small whole numbers': (dice) => dice.between(0, 40),
  'one value': () => 7,
  'two values': (dice) => dice.pick([0, 1]),
  'neighbours that f32 cannot tell apart': (dice) => 2 ** 40 + dice.between(0, 3),
  'neighbours in f64': (dice) => 1 + dice.between(0, 3) * 2 ** -52,
  'steps of about a tie': (dice) => (dice.chance(0.02) ? 0 : 1 - dice.between(0, 8) * 0.4 * TIE),
  'fractions of any size': (dice) => dice.random() * 10 ** dice.between(-12, 12),
  'values too large or small to square': (dice) => dice.pick([0, 5e-324, 1e-300, 1e300]),
};
const MULTIPLIERS = [1, 1, -1, 0.3, -2.5, 1e6, -1e15, 1e-12];
const OPTIONS = ['ram', 'cpu', 'disk', 'metrics'].map((name) => `${name}_weight_multiplier`);

/** Hosts whose weighers give whatever values the test sets, and classes of requests that are bare bitmaps. */
class Rig {
  constructor(dice, { hosts: count, values, aggregates = 0, holes = 0 }) {
    const names = Array.from({ length: count }, (_, at) => `h${at}`);
    const draw = () => dice.pick(MULTIPLIERS);
    const fleet = {
      hosts: names.map((name) => hostOf(name, { inventory: { VCPU: dice.pick([2, 8, 2 ** 24 + 1]) } })),
      aggregates: Array.from({ length: aggregates }, (_, at) => ({
        name: `a${at}`,
        hosts: names.filter((_, each) => each % (aggregates + 1) === at),
        metadata: Object.fromEntries(
          dice.several(OPTIONS, 3).map((option) => [option, dice.pick([0, draw()])]),
        ),
      })),
    };
    const engine = engineOf(fleet, Object.fromEntries(OPTIONS.map((option) => [option, draw()])));
    engine.call('remove', { hosts: dice.share(names, holes) });
    // New hosts take the rows of old ones, so that the order of rows is not that of registration.
    engine.call('apply', {
      fleet: { hosts: dice.share(names, holes / 2).map((name) => hostOf(`new-${name}`)) },
    });
    const { hosts, policy } = engine.core;
    const { rows } = hosts.table.layout;
    Object.assign(this, { dice, hosts, rows: hosts.inOrder(), stats: new EngineStats() });

    this.columns = OPTIONS.map(() => {
      const value = VALUES[values ?? dice.pick(Object.keys(VALUES))];
      return { value, cells: Float64Array.from({ length: rows }, () => value(dice)) };
    });
    const weighers = OPTIONS.map((multiplier, at) => {
      const { cells } = this.columns[at];
      const weighing = { name: multiplier, multiplier, scale: dice.pick(['range', 'fromZero', 'fromZero']) };
      // The last stands for a weigher of the request. The others are amounts that fall as `used` rises.
      if (at === OPTIONS.length - 1) return { ...weighing, of: 'class' };
      this.columns[at].sign = -1;
      cells.forEach((value, row) => (cells[row] = -value));
      return usageWeigher(weighing, () => ({ start: () => 0, sign: -1, used: cells, least: 0 }));
    });
    const keys = new Set(fleet.aggregates.flatMap(({ metadata }) => Object.keys(metadata)));
    this.active = new ActiveWeighers(hosts.table, weighers, policy, keys);
    this.ranker = new Ranker(hosts, this.active, this.stats);
    const { cells } = this.columns.at(-1);
    this.preference = { weigher: weighers.at(-1), raw: (row) => cells[row], key: cells, reads: 'usage' };
    this.classes = [1, 0.5, 0.02].map((share) => {
      const eligible = new Int32Array(wordsFor(rows));
      for (const row of dice.share(this.rows, share)) putBit(eligible, row, true);
      return { bits: eligible, version: 0 };
    });
  }

  change() {
    const { dice } = this;
    for (const row of dice.several(this.rows, 6)) {
      const { cells, value, sign = 1 } = dice.pick(this.columns);
      cells[row] = sign * value(dice);
      this.hosts.changed.touch(row);
    }
  }

  /** The same request from the kernel and from the twin. */
  rankings() {
    const { dice } = this;
    const vcpus = dice.pick([0, 1, 4, 2 ** 24 + 1, 2 ** 24 + 2]);
    const only = dice.chance(0.2) ? dice.several(this.rows, 5) : undefined;
    const refused = new Set(dice.chance(0.5) ? dice.share(this.rows, dice.random()) : []);
    const request = {
      eligible: dice.pick(this.classes),
      amounts: [vcpus, 0, 0, 0],
      only,
      hasOtherChecks: refused.size > 0,
      passes: (row, hasRoom) =>
        (hasRoom || (this.hosts.table.vcpu.limit[row] >= vcpus && (only?.includes(row) ?? true))) &&
        !refused.has(row),
    };
    const preferences = dice.chance(0.5) ? [this.preference] : [];
    return [this.ranker.rank(request, preferences), plainRanking(this.active, request, preferences)];
  }
}

const cases = [
  ...Object.keys(VALUES).map((values) => ({ name: values, values, hosts: 200 })),
  { name: 'each weigher of its own kind', hosts: 150, seeds: 12 },
  { name: 'multipliers that differ by aggregate', hosts: 150, aggregates: 4, seeds: 12 },
  { name: 'a few hosts in a block that is mostly empty', hosts: 3, seeds: 8 },
  { name: 'blocks with holes', hosts: 300, holes: 0.6, aggregates: 1 },
  { name: 'thousands of ties, in three levels', values: 'two values', hosts: 3000, seeds: 1 },
  { name: 'a tree of four levels', hosts: 33_000, seeds: 1, rounds: 20 },
  { name: 'thousands of near ties', values: 'steps of about a tie', hosts: 2000, holes: 0.1, seeds: 1 },
];

for (const { name, seeds = 3, rounds = 60, ...shape } of cases) {
  test(`the kernel ranks as the plain twin does: ${name}`, async () => {
    let ranked = 0;
    await forSeeds(seeds, (dice) => {
      const rig = new Rig(dice, shape);
      for (let round = 0; round < rounds; round++) {
        const [fast, plain] = rig.rankings().map((ranking) => {
          const rows = Array.from({ length: 4 }, () => ranking.next()).filter((row) => row !== NO_HOST);
          return rows.map((row) => [row, ranking.weightOf(row)]);
        });
        assert.deepEqual({ round, best: fast }, { round, best: plain });
        ranked += fast.length;
        rig.change();
      }
      assert.equal(rig.stats.plainRankings, 0);
    });
    assert.ok(ranked > rounds / 2);
  });
}

test('the kernel draws every tied host, and no other', () =>
  forSeeds(6, (dice) => {
    const rig = new Rig(dice, { hosts: dice.pick([40, 500]), values: 'two values' });
    for (let round = 0; round < 20; round++) {
      const [fast, plain] = rig.rankings();
      const first = plain.next();
      if (first === NO_HOST) continue;
      const tied = [first];
      for (let row; (row = plain.next()) !== NO_HOST && plain.weightOf(row) === plain.weightOf(first);)
        tied.push(row);
      const drawn = tied.map(() => fast.draw(dice.random));
      assert.deepEqual(
        drawn.map((row) => fast.weightOf(row) >= plain.weightOf(first) - 2 * TIE),
        tied.map(() => true),
      );
      assert.equal(new Set(drawn).size, tied.length);
    }
  }));

test('sorting sections again, and more changes than the log holds, change no answer', () =>
  forSeeds(2, (dice) => {
    const rig = new Rig(dice, { hosts: 1500, aggregates: 2, holes: 0.1 });
    const { order } = (rig.rankings(), rig.ranker.kernel.columns);
    for (let round = 0; round < 40; round++) {
      if (round % 3 === 0) order.visits.fill(2 ** 30);
      const changes = round % 10 === 9 ? 30_000 : 20;
      for (let each = 0; each < changes; each++) rig.change();
      const [fast, plain] = rig.rankings().map((ranking) => [ranking.next(), ranking.next(), ranking.next()]);
      assert.deepEqual({ round, best: fast }, { round, best: plain });
    }
    assert.ok(order.sorts > 10);
  }));
