// Gives the same random selectors, required affinities and tolerations to billet and to the real kube-scheduler.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import fc from 'fast-check';
import { BilletError, Engine } from '../../src/engine/index.js';
import { required } from '../kubernetes/support.js';
import { decisionOn, eventually, startControlPlane } from './control-plane.js';

const SEED = 1414;
const POD_COUNT = 400;
const PODS = '/api/v1/namespaces/default/pods';
const HOSTNAME = 'kubernetes.io/hostname';
const NAMES = Array.from({ length: 8 }, (_, at) => `n${at}`);

const one = fc.constantFrom;
const rarely = (rare, usual) => fc.oneof({ weight: 1, arbitrary: rare }, { weight: 24, arbitrary: usual });
const listOf = (each, minLength, maxLength) => fc.array(each, { minLength, maxLength });
const mapOf = (minKeys, maxKeys) => fc.dictionary(key, value, { minKeys, maxKeys, noNullPrototype: true });

// Few keys and values, so that they often meet. The large numbers are about 2^53 and 2^63.
const key = one('disk', 'example.com/size', 'constructor');
const value = fc.oneof(
  one('', 'ssd', '7', '10'),
  one(
    'SSD',
    '0',
    '007',
    '1e1',
    '7.5',
    '9007199254740992',
    '9007199254740993',
    '9223372036854775807',
    '9223372036854775808',
  ),
);
const effect = one('NoSchedule', 'PreferNoSchedule', 'NoExecute');
const taintKey = one('gpu', 'spot');
const taintValue = one('', 'a', 'b');

const taint = fc.record({ key: taintKey, effect, value: taintValue }, { requiredKeys: ['key', 'effect'] });
const node = fc.record({
  labels: mapOf(1, 3),
  taints: fc.uniqueArray(taint, { maxLength: 2, selector: ({ key, effect }) => `${key}:${effect}` }),
});

// What comes `rarely` may break the API's rules, and then both must refuse it.
const operator = one('In', 'NotIn', 'Exists', 'DoesNotExist', 'Gt', 'Lt');
const expression = rarely(
  fc.record({ key, operator, values: listOf(value, 0, 2) }),
  fc.oneof(
    fc.record({ key, operator: one('In', 'NotIn'), values: listOf(value, 1, 3) }),
    fc.record({ key, operator: one('Exists', 'DoesNotExist') }),
    fc.record({ key, operator: one('Gt', 'Lt'), values: fc.tuple(value) }),
  ),
);
const nodeName = one(...NAMES, 'absent');
const field = rarely(
  fc.record({ key: one('metadata.name', 'metadata.uid'), operator, values: listOf(nodeName, 0, 2) }),
  fc.record({ key: one('metadata.name'), operator: one('In', 'NotIn'), values: fc.tuple(nodeName) }),
);
const term = fc.oneof(
  { weight: 3, arbitrary: fc.record({ matchExpressions: listOf(expression, 1, 2) }) },
  {
    weight: 1,
    arbitrary: fc.record({ matchExpressions: listOf(expression, 0, 1), matchFields: listOf(field, 0, 2) }),
  },
);
const anyEffect = fc.oneof(one('', undefined), effect);
const toleration = rarely(
  fc.record({ key: one('', 'gpu'), operator: one('Equal', 'Exists'), value: taintValue }),
  fc.oneof(
    fc.record({ key: taintKey, operator: one(undefined, '', 'Equal'), value: taintValue, effect: anyEffect }),
    fc.record({ key: fc.oneof(one('', undefined), taintKey), operator: one('Exists'), effect: anyEffect }),
  ),
);
const wish = fc.record({
  nodeSelector: fc.oneof(one({}), one({}), mapOf(1, 1), mapOf(0, 2)),
  affinity: fc.option(
    rarely(one([]), listOf(term, 1, 2)).map((terms) => ({ nodeAffinity: required(...terms) })),
    { nil: undefined },
  ),
  tolerations: listOf(toleration, 0, 3),
});

const sample = (arbitrary, numRuns) =>
  JSON.parse(JSON.stringify(fc.sample(arbitrary, { seed: SEED, numRuns, unbiased: true })));

/** The hosts that billet allows and the one that it takes, or undefined if it refuses the request as invalid. */
function askBillet(engine, id, { nodeSelector, ...rest }) {
  const request = { flavor: { vcpus: 1, ram: 1 }, node_selector: nodeSelector, ...rest };
  const [{ placements, error }] = engine.call('schedule', { requests: [{ instances: [id], ...request }] });
  if (error?.code === 'invalid') return undefined;
  if (error && error.code !== 'no_valid_host') throw new BilletError(error);
  const allowed = engine.call('explain', { request, limit: NAMES.length }).hosts.map(({ host }) => host);
  return { allowed, chosen: placements?.[0].host };
}

test(`billet and kube-scheduler agree on ${POD_COUNT} random pods`, async (t) => {
  const cluster = await startControlPlane();
  t.after(() => cluster.stop());
  const submit = (name, spec) =>
    cluster.attempt('POST', PODS, {
      metadata: { name },
      spec: { containers: [{ name: 'c', image: 'i' }], ...spec },
    });
  const decisions = async () =>
    new Map((await cluster.call('GET', PODS)).items.map((pod) => [pod.metadata.name, decisionOn(pod)]));

  const inventory = { VCPU: { total: 1000 }, MEMORY_MB: { total: 10_000 } };
  const hosts = sample(node, NAMES.length).map(({ labels, taints }, at) => {
    return { name: NAMES[at], labels: { ...labels, [HOSTNAME]: NAMES[at] }, taints, inventory };
  });
  const engine = new Engine();
  engine.call('apply', { fleet: { hosts } });
  for (const { name, labels, taints } of hosts) await cluster.addNode(name, labels, taints);

  // Once a pod is on the last node, kube-scheduler knows them all.
  await submit('probe', {
    nodeSelector: { [HOSTNAME]: NAMES.at(-1) },
    tolerations: [{ operator: 'Exists' }],
  });
  await eventually(async () => assert.ok((await decisions()).get('probe')));

  const pods = sample(wish, POD_COUNT).map((spec, at) => ({
    name: `p${at}`,
    spec,
    billet: askBillet(engine, `p${at}`, spec),
  }));
  for (const { name, spec, billet } of pods) {
    const { status, body } = await submit(name, spec);
    assert.equal(status, billet ? 201 : 422, `${JSON.stringify(spec)}: ${body.message}`);
    // A twin that can go only to billet's choice shows whether Kubernetes allows that node.
    const nodeSelector = { ...spec.nodeSelector, [HOSTNAME]: billet?.chosen };
    if (billet?.chosen) await submit(`${name}-twin`, { ...spec, nodeSelector });
  }

  const nodeOf = await eventually(decisions);
  const valid = pods.filter(({ billet }) => billet);
  for (const { name, spec, billet } of valid) {
    const node = nodeOf.get(name);
    const story = `kube-scheduler chose ${node}: ${JSON.stringify({ billet, spec, hosts })}`;
    assert.equal(node !== null, billet.chosen !== undefined, story);
    assert.ok(node === null || billet.allowed.includes(node), story);
    assert.equal(nodeOf.get(`${name}-twin`), billet.chosen, story);
  }

  const placed = valid.filter(({ billet }) => billet.chosen).length;
  const counts = { placed, unplaceable: valid.length - placed, invalid: pods.length - valid.length };
  t.diagnostic(JSON.stringify(counts));
  assert.ok(
    counts.placed >= 100 && counts.unplaceable >= 100 && counts.invalid >= 10,
    'the sample is lopsided',
  );
});
