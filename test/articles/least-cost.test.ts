// Folsom's scheduler: RamFilter, then the lowest weighted sum of costs.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { engineOf, fits, flavorOf, hostOf, listed, place, placeAll, verdictOn } from '../support/fixtures.js';
import { policyOf } from './support.js';

const folsom = (more = '') =>
  policyOf(`
[DEFAULT]
scheduler_driver=nova.scheduler.multi.MultiScheduler
compute_scheduler_driver=nova.scheduler.filter_scheduler.FilterScheduler
scheduler_available_filters=nova.scheduler.filters.all_filters
scheduler_default_filters=RetryFilter,AvailabilityZoneFilter,RamFilter,ComputeFilter,ComputeCapabilitiesFilter,ImagePropertiesFilter
least_cost_functions=nova.scheduler.least_cost.compute_fill_first_cost_fn
ram_allocation_ratio=1.5
${more}`);

const withRam = (name, total, fields = {}) =>
  hostOf(name, { inventory: { MEMORY_MB: { total } }, ...fields });
const hosts = [
  withRam('small', 4096, { labels: { rack: 'r1' } }),
  withRam('large', 16_384),
  withRam('middle', 8192, { labels: { rack: 'r1' } }),
];

test('RamFilter allows the total times the ratio, less what is used', async () => {
  const engine = engineOf({ hosts: [withRam('h1', 4096)] }, await folsom());
  assert.equal(fits(engine), 6);
  place(engine, { flavor: flavorOf(1, 4096) });
  assert.equal(verdictOn(engine, 'h1', { flavor: flavorOf(1, 2048) }), 'passes');
  assert.equal(
    verdictOn(engine, 'h1', { flavor: flavorOf(1, 2049) }),
    'resources:MEMORY_MB: has 2048 MEMORY_MB free, needs 2049; RamFilter: has 2048 MiB of memory free, needs 2049',
  );
});

test('a ratio that an inventory states is narrowed by RamFilter, and never widened', async () => {
  const stating = (allocation_ratio) =>
    hostOf('h1', { inventory: { MEMORY_MB: { total: 4096, allocation_ratio } } });
  assert.equal(fits(engineOf({ hosts: [stating(10)] }, await folsom())), 6);
  assert.equal(fits(engineOf({ hosts: [stating(1)] }, await folsom())), 4);
});

test("an aggregate's ratio overcommits its hosts, and lowering it flags one that is then too full", () => {
  const aggregates = [{ name: 'dense', hosts: ['h1'], metadata: { ram_allocation_ratio: 2 } }];
  const engine = engineOf(
    { hosts: [withRam('h1', 4096)], aggregates },
    { enabled_filters: ['AggregateRamFilter'] },
  );
  assert.equal(fits(engine), 8);
  for (const ram of [4096, 1024]) place(engine, { flavor: flavorOf(1, ram) });
  engine.call('remove', { aggregates: ['dense'] });
  assert.deepEqual([fits(engine), listed(engine, 'hosts', 'h1').flags], [0, ['overfilled']]);
});

const costs = [
  ['by default the most free memory costs least', '', 'large', 16_384],
  ['a weight of 1 fills the fullest host first', 'compute_fill_first_cost_fn_weight=1.0', 'small', -4096],
  [
    'several functions add up, each by its own weight',
    `least_cost_functions=nova.scheduler.least_cost.compute_fill_first_cost_fn,nova.scheduler.least_cost.noop_cost_fn
compute_fill_first_cost_fn_weight=-2
noop_cost_fn_weight=768`,
    'large',
    32_000,
  ],
];
for (const [name, more, host, weight] of costs) {
  test(name, async () => {
    const placement = place(engineOf({ hosts }, await folsom(more)));
    assert.deepEqual([placement.host, placement.weight], [host, weight]);
  });
}

test('on equal hosts each guest gets its own, since a choice consumes at once', async () => {
  const engine = engineOf({ hosts: ['a', 'b', 'c'].map((name) => withRam(name, 8192)) }, await folsom());
  const placements = [...placeAll(engine, { instances: ['1', '2'] }), place(engine), place(engine)];
  assert.deepEqual(
    placements.map(({ host }) => host),
    ['a', 'b', 'c', 'a'],
  );
});

test("a user's own filter and cost join the built-in ones", async () => {
  const rack = { name: 'OneRack', filter: (host) => host.labels?.rack === 'r1' };
  const cost = { name: 'Small', weigh: (host) => Number(host.name === 'small'), multiplier: 5000 };
  const policy = await folsom();
  const chosen = [[rack], [rack, cost]].map(
    (plugins) => place(engineOf({ hosts }, policy, { plugins })).host,
  );
  assert.deepEqual(chosen, ['middle', 'small']);
});
