import assert from 'node:assert/strict';
import { test } from 'node:test';
import fc from 'fast-check';
import { describe, FULLEST, fullestFirst, groupHosts, summarise } from '../../src/console/map/hosts.js';
import { cellAt, layOut, step, TILE } from '../../src/console/map/layout.js';

const use = (used, capacity) => ({ used, capacity });
const host = (name, { resources = {}, ...fields } = {}) =>
  summarise({
    name,
    flags: [],
    availability_zone: 'z',
    aggregates: [],
    use: { instances: 1, resources },
    ...fields,
  });
const names = (hosts) => hosts.map(({ name }) => name);

const HOSTS = [
  host('Web-1', { labels: { rack: 'r10' }, resources: { VCPU: use(1, 4), MEMORY_MB: use(9, 10) } }),
  host('web-2', { labels: { rack: 'r9' }, flags: ['disabled', 'down'], resources: { VCPU: use(2, 4) } }),
  host('db-1', {
    labels: { constructor: 'x' },
    flags: ['pin_clash'],
    resources: { VCPU: use(0, 0) },
  }),
];

test('groups are in natural order, with the hosts that lack the label last', () => {
  const titles = (place) => groupHosts(HOSTS, place, FULLEST).map(({ title }) => title);
  assert.deepEqual(titles('label rack'), ['r9', 'r10', 'no label rack']);
  assert.deepEqual(titles('label constructor'), ['x', 'no label constructor']);
  assert.deepEqual(titles(''), ['All hosts']);
});

test("a group's heat is that of its hosts together", () => {
  const heat = (resource) => groupHosts(HOSTS, 'zone', resource)[0].heat;
  assert.deepEqual(heat('VCPU'), { resource: 'VCPU', share: 3 / 8 });
  assert.deepEqual(heat(FULLEST), { resource: 'MEMORY_MB', share: 0.9 });
  assert.equal(heat('PCPU'), undefined);
});

test('the fullest come first, and hosts with none of the resource last', () => {
  assert.deepEqual(names(fullestFirst(HOSTS.toReversed(), FULLEST)), ['Web-1', 'web-2', 'db-1']);
  assert.deepEqual(names(fullestFirst(HOSTS.toReversed(), 'VCPU')), ['web-2', 'Web-1', 'db-1']);
});

test('a host is drawn by its gravest condition, and described by all', () => {
  assert.deepEqual(HOSTS[1].conditions, ['down', 'disabled']);
  assert.equal(describe(HOSTS[1]), 'web-2 · disabled · down · z · 1 guest · VCPU 50%');
});

const groupsOf = (sizes) =>
  sizes.map((length, group) => ({ hosts: Array.from({ length }, (_, at) => ({ name: `${group}.${at}` })) }));

test('every host has a cell of its own, inside the map, that the pointer finds', () => {
  const sizes = fc.array(fc.integer({ min: 1, max: 150 }), { minLength: 1, maxLength: 6 });
  const property = fc.property(sizes, fc.integer({ min: 200, max: 1600 }), (counts, width) => {
    const groups = groupsOf(counts);
    const layout = layOut(groups, width, 300);
    const { cells, size } = layout;
    assert.deepEqual(names(cells.map(({ host }) => host)), names(groups.flatMap(({ hosts }) => hosts)));
    for (const cell of cells) {
      assert.ok(cell.x + size.width <= width && cell.y + size.height <= layout.height);
      assert.equal(cellAt(layout, cell.x, cell.y), cell);
      assert.equal(cellAt(layout, cell.x + size.width - 1, cell.y + size.height - 1), cell);
    }
  });
  fc.assert(property, { seed: 1, numRuns: 40 });
});

test('a few hosts get tiles with names, and many the smallest cells', () => {
  assert.equal(layOut(groupsOf([4, 4]), 900, 300).size, TILE);
  assert.equal(layOut(groupsOf([10_000]), 900, 300).size.width, 6);
});

// Three tiles across: 0 1 2 / 3 4, then a second group, 5 6 7.
const keys = [
  [0, 'ArrowLeft', 0],
  [2, 'ArrowRight', 3],
  [7, 'ArrowRight', 7],
  [1, 'ArrowDown', 4],
  [4, 'ArrowDown', 6],
  [6, 'ArrowDown', 6],
  [5, 'ArrowUp', 3],
  [1, 'PageDown', 5],
  [6, 'PageUp', 5],
  [5, 'PageUp', 0],
  [3, 'Home', 0],
  [3, 'End', 7],
  [3, 'Tab', undefined],
];

for (const [from, key, to] of keys) {
  test(`${key} from cell ${from}`, () =>
    assert.equal(step(layOut(groupsOf([5, 3]), 388, 999), from, key), to));
}
