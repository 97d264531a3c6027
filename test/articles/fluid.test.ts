// Fluid's three examples of pods and a cached dataset, as billet requests.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { engineOf, flavorOf, hostOf, outcomeOf, place } from '../support/fixtures.js';

const [PLAIN, CACHE] = ['node.172.16.0.16', 'node.172.16.1.84'];
const onCache = { matchExpressions: [{ key: 'fluid.io/s-default-hbase', operator: 'In', values: ['true'] }] };
const offCaches = { matchExpressions: [{ key: 'fluid.io/dataset-num', operator: 'DoesNotExist' }] };
const preferring = (preference) => ({
  preferredDuringSchedulingIgnoredDuringExecution: [{ weight: 100, preference }],
});
const requiring = (term) => ({
  requiredDuringSchedulingIgnoredDuringExecution: { nodeSelectorTerms: [term] },
});

const examples = [
  ['a pod with no dataset keeps off the cache', [], preferring(offCaches), PLAIN, CACHE],
  ['a pod that mounts the dataset goes to its cache', [{ name: 'hbase' }], preferring(onCache), CACHE, PLAIN],
  [
    'a pod that requires the dataset goes nowhere else',
    [{ name: 'hbase', required: true }],
    requiring(onCache),
    CACHE,
    'no_valid_host',
  ],
];

/** The right node is made the fuller one, so that only data affinity can choose it. */
function clusterWithBusy(node, policy = {}) {
  const engine = engineOf(
    { hosts: [hostOf(PLAIN), hostOf(CACHE)], datasets: [{ name: 'hbase', cached_on: [CACHE] }] },
    policy,
  );
  place(engine, { flavor: flavorOf(63, 131_072), force_hosts: [node] });
  return engine;
}

for (const [name, datasets, nodeAffinity, node, onceFull] of examples) {
  test(name, () => {
    const engine = clusterWithBusy(node);
    assert.equal(place(engine, { datasets }).host, node);
    const { placements, error } = outcomeOf(engine, { datasets });
    assert.equal(placements?.[0].host ?? error.code, onceFull);
  });

  test(`${name}, given only the node affinity that Fluid injects`, () => {
    const engine = clusterWithBusy(node, { data_locality_weight_multiplier: 0 });
    assert.equal(place(engine, { affinity: { nodeAffinity } }).host, node);
  });
}
