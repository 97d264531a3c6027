import assert from 'node:assert/strict';
import { test } from 'node:test';
import { readFootprint } from '../../src/fleet/claims/claim-record.js';
import { ClaimTable } from '../../src/fleet/claims/claim-table.js';
import { footprintOf } from '../../src/fleet/footprint.js';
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
    for (const id of ids) table.set(id, claimOf(id));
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
          seat: dice.pick([undefined, { cells: [], emulatorCpus: [], idleCpus: [], devices: [] }]),
          details: dice.pick([undefined, { owner: id }]),
        });
        table.set(id, claim);
        plain.set(id, claim);
      }
      if (step % 3000 !== 2999) continue;
      assert.equal(table.size, plain.size);
      assert.deepEqual(inOrder(table.values()), inOrder(plain.values()));
    }
    for (const id of plain.keys()) table.delete(id);
    assert.equal(table.records.texts.size, 0, 'a text that no claim uses is freed');
  }));

test('pinned claims stay as they were, whatever becomes of the table, and are freed afterwards', () =>
  forSeeds(3, (dice) => {
    const table = new ClaimTable();
    const churn = (steps) => {
      for (let step = 0; step < steps; step++) {
        const id = `guest-${dice.between(0, 300)}`.repeat(dice.pick([1, 6]));
        if (dice.chance(0.4)) table.delete(id);
        else table.set(id, claimOf(id, { project: `p${dice.between(0, 1e6)}`, weight: dice.random() }));
      }
    };
    churn(2000);
    const before = [...table.values()];
    const pinned = table.pin();
    churn(6000);
    const fork = new ClaimTable({ ...pinned, texts: [...table.records.texts.texts] });
    assert.deepEqual([...fork.values()], before);

    const own = [...table.values()];
    for (const { instance } of before) fork.set(instance, claimOf(instance, { project: 'only in the fork' }));
    assert.deepEqual([...table.values()], own);

    table.unpin(pinned);
    const { length: pages } = table.records.pages;
    churn(8000);
    assert.equal(table.records.pages.length, pages);
    assert.ok(table.records.texts.size <= 2 * table.size + 2);
  }));

test('pins that always overlap keep only what they can read', () => {
  const table = new ClaimTable();
  let older = table.pin();
  for (let round = 0; round < 200; round++) {
    const before = [...table.values()];
    const pinned = table.pin();
    table.unpin(older);
    for (let at = 0; at < 500; at++)
      table.set(`vm-${at % 50}`, claimOf(`vm-${at % 50}`, { project: `${round}-${at}` }));
    const fork = new ClaimTable({ ...pinned, texts: [...table.records.texts.texts] });
    assert.deepEqual([...fork.values()], before);
    older = pinned;
  }
  assert.ok(table.records.texts.size < 2000, `${table.records.texts.size} texts are kept`);
});

test("a record gives back its guest's spec, and that spec's footprint", () =>
  forSeeds(3, (dice) => {
    const table = new ClaimTable();
    const amount = () => dice.pick([1, 512, dice.between(1, 10_000), 2 ** 31, 2 ** 40]);
    const some = (names) =>
      Object.fromEntries(names.filter(() => dice.chance(0.7)).map((name) => [name, amount()]));
    for (let n = 0; n < 1500; n++) {
      const spec = {
        flavor: { vcpus: amount(), ram: amount(), ...some(['disk', 'ephemeral', 'swap']) },
        image: undefined,
        flavorByName: dice.chance(0.3),
        imageByName: false,
        bootFromVolume: dice.chance(0.3),
        resources: some(['VCPU', 'PCPU', 'MEMORY_MB', 'DISK_GB', 'VGPU']),
      };
      const slot = table.write(claimOf('vm', { spec }));
      assert.deepEqual(table.claimAt(slot).spec, spec);
      assert.deepEqual(table.records.read(slot, readFootprint), footprintOf(spec));
    }
  }));
