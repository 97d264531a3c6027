import assert from 'node:assert/strict';
import { test } from 'node:test';
import { ClaimTable } from '../../src/fleet/claim-table.js';
import { forSeeds } from '../properties/dice.js';
import { claimOf } from '../store/fixtures.js';

const UUID = '0a1b2c3d-0000-4000-8000-00000000002a';

// Each pair would be one id if it were packed carelessly.
const NEAR_TWINS = [
  ['a', 'a\0'],
  ['\0', '\0\0'],
  ['a\0b', 'a'],
  ['A', '\u0141'],
  ['\xff', '\uffff'],
  ['\u0100', '\0'],
  ['é', 'e\u0301'],
  ['\ud800', '\ufffd'],
  [UUID, `${UUID}x`],
  [`${UUID}x`, `${UUID}y`],
  [UUID, UUID.slice(0, -1)],
];

for (const ids of NEAR_TWINS) {
  test(`${JSON.stringify(ids)} are two ids, and come back as they went in`, () => {
    const table = new ClaimTable();
    for (const id of ids) table.set(id, claimOf(id), 0);
    assert.deepEqual(
      [...table.values()].map(({ instance }) => instance),
      ids,
    );
    table.delete(ids[0]);
    assert.deepEqual([table.has(ids[0]), table.has(ids[1]), table.size], [false, true, 1]);
  });
}

test('a claim table does what a Map of claims does', () =>
  forSeeds(6, (dice) => {
    const table = new ClaimTable();
    const plain = new Map();
    const idCount = dice.pick([5, 100, 3000]);
    const idOf = (n) => [`vm-${n}`, `${UUID.slice(0, -4)}${n}`, `${UUID}-${n}`, `虚拟机${n}`][n % 4];
    const inOrder = (claims) => [...claims].sort((a, b) => (a.instance < b.instance ? -1 : 1));
    for (let step = 0; step < 12_000; step++) {
      const id = idOf(dice.between(0, idCount));
      if (dice.chance(0.1))
        table.expect(
          dice.pick([
            [idOf(step), id],
            [id, id],
            [id, idOf(step)],
          ]),
        );
      assert.deepEqual(table.get(id), plain.get(id));
      // It fills and then drains, so that slots are reused and runs of the index are closed up.
      if (dice.chance(step < 6000 ? 0.25 : 0.7)) {
        table.delete(id);
        plain.delete(id);
      } else {
        const row = dice.between(0, 6);
        const claim = claimOf(id, {
          host: `h${row}`,
          revision: 2 ** 40 + step,
          weight: step / 7,
          project: dice.pick([undefined, 'p']),
          zone: dice.pick([undefined, 'z']),
          group: dice.pick([undefined, 'g']),
          seat: dice.pick([undefined, { cells: [] }]),
          details: dice.pick([undefined, { owner: id }]),
        });
        claim.row = row;
        table.set(id, claim, row);
        plain.set(id, claim);
      }
      if (step % 3000 !== 2999) continue;
      assert.equal(table.size, plain.size);
      assert.deepEqual(inOrder(table.values()), inOrder(plain.values()));
      for (let row = 0; row <= 7; row++) {
        const here = inOrder(plain.values()).filter((claim) => claim.row === row);
        assert.deepEqual(inOrder(table.on(row)), here);
        assert.deepEqual(
          inOrder(table.on(row, true)),
          here.filter(({ seat }) => seat),
        );
        assert.equal(table.specsOn(row).length, here.length);
      }
    }
  }));
