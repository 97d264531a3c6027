import { testInvalid, testVerdicts } from './cases.js';

const host = { labels: { disk: 'ssd', cores: 8, empty: '', big: '9007199254740993' } };

testVerdicts('NodeSelector', { host }, [
  ['every pair matches', { node_selector: { disk: 'ssd', cores: 8 } }, 'passes'],
  ['one pair differs', { node_selector: { disk: 'ssd', cores: '4' } }, 'lacks the label "cores=4"'],
  ['an empty value matches an empty label', { node_selector: { empty: '' } }, 'passes'],
  ['but not a missing one', { node_selector: { constructor: '' } }, 'lacks the label "constructor="'],
  [
    'it needs no enabled filter',
    { policy: { enabled_filters: [] }, node_selector: { a: 'b' } },
    'lacks the label "a=b"',
  ],
]);

const REQUIRED = 'requiredDuringSchedulingIgnoredDuringExecution';
const PREFERRED = 'preferredDuringSchedulingIgnoredDuringExecution';
const anyOf = (...nodeSelectorTerms) => ({
  affinity: { nodeAffinity: { [REQUIRED]: { nodeSelectorTerms } } },
});
const is = (key, operator, ...values) => ({ key, operator, values });
const labels = (...matchExpressions) => ({ matchExpressions });
const fields = (...matchFields) => ({ matchFields });
const NO_TERM = 'matches no term of the required node affinity';

const expressions = [
  [is('disk', 'In', 'hdd', 'ssd'), true],
  [is('disk', 'In', 'SSD'), false],
  [is('gpu', 'In', ''), false],
  [is('disk', 'NotIn', 'hdd'), true],
  [is('disk', 'NotIn', 'hdd', 'ssd'), false],
  [is('gpu', 'NotIn', 'a100'), true],
  [is('empty', 'Exists'), true],
  [is('constructor', 'Exists'), false],
  [is('__proto__', 'DoesNotExist'), true],
  [is('empty', 'DoesNotExist'), false],
  [is('cores', 'Gt', '7'), true],
  [is('cores', 'Gt', '8'), false],
  [is('cores', 'Lt', '10'), true],
  [is('cores', 'Lt', '8'), false],
  [is('cores', 'Gt', '7.5'), false],
  [is('disk', 'Lt', '1'), false],
  [is('gpu', 'Lt', '1'), false],
  [is('big', 'Gt', '9007199254740992'), true],
  [is('cores', 'Lt', '9223372036854775808'), false],
];
testVerdicts(
  'NodeAffinity',
  { host },
  expressions.map(([each, holds]) => [
    `${each.key} ${each.operator} [${each.values}] is ${holds}`,
    anyOf(labels(each)),
    holds ? 'passes' : NO_TERM,
  ]),
);

const [yes, no] = [is('disk', 'Exists'), is('gpu', 'Exists')];
testVerdicts('NodeAffinity', { host }, [
  ['a term needs all its expressions', anyOf(labels(yes, no)), NO_TERM],
  ['one term is enough', anyOf(labels(no), labels(yes)), 'passes'],
  ['an empty term matches nothing', anyOf({}), NO_TERM],
  ['a field names the host', anyOf(fields(is('metadata.name', 'In', 'h1'))), 'passes'],
  [
    'fields and labels must both hold',
    anyOf({ ...labels(yes), ...fields(is('metadata.name', 'NotIn', 'h1')) }),
    NO_TERM,
  ],
]);

const TERMS = `affinity.nodeAffinity.${REQUIRED}.nodeSelectorTerms`;
const VALUES = `${TERMS}[0].matchExpressions[0].values`;
const preferring = (weight, preference) => ({
  affinity: { nodeAffinity: { [PREFERRED]: [{ weight, preference }] } },
});
testInvalid('NodeAffinity', [
  ['no terms', anyOf(), TERMS, /may not be empty/],
  ['In with no values', anyOf(labels(is('a', 'In'))), VALUES, /at least one value/],
  ['Exists with a value', anyOf(labels(is('a', 'Exists', 'x'))), VALUES, /no values/],
  ['Gt with two values', anyOf(labels(is('a', 'Gt', '1', '2'))), VALUES, /exactly one value/],
  [
    'an unknown operator',
    anyOf(labels(is('a', 'in', 'x'))),
    `${TERMS}[0].matchExpressions[0].operator`,
    /"In" or "NotIn"/,
  ],
  [
    'another field than the name',
    anyOf(fields(is('spec.id', 'In', 'x'))),
    `${TERMS}[0].matchFields[0]`,
    /metadata.name/,
  ],
  ['pod affinity', { affinity: { podAffinity: {} } }, 'affinity.podAffinity', /unknown field/],
  [
    'a weight above 100',
    preferring(101, labels(yes)),
    `affinity.nodeAffinity.${PREFERRED}[0].weight`,
    /from 1 to 100/,
  ],
  [
    'a preferred Gt with text',
    preferring(1, labels(is('a', 'Gt', 'x'))),
    `affinity.nodeAffinity.${PREFERRED}[0].preference`,
    /whole number/,
  ],
]);

const gpu = { key: 'gpu', value: 'a100', effect: 'NoSchedule' };
const tolerating = (...tolerations) => ({ tolerations });
const TAINTED = 'has the taint "gpu" (NoSchedule), which is not tolerated';
testVerdicts('TaintToleration', { host: { taints: [gpu] } }, [
  ['a taint repels', {}, TAINTED],
  ['key, value and effect tolerate it', tolerating({ ...gpu, operator: 'Equal' }), 'passes'],
  ['Equal is the default, and no effect means all', tolerating({ key: 'gpu', value: 'a100' }), 'passes'],
  ['another value does not', tolerating({ key: 'gpu', value: 't4' }), TAINTED],
  ['nor does no value', tolerating({ key: 'gpu' }), TAINTED],
  ['nor another effect', tolerating({ ...gpu, effect: 'NoExecute' }), TAINTED],
  ['Exists takes any value', tolerating({ key: 'gpu', operator: 'Exists' }), 'passes'],
  ['but only of its key', tolerating({ key: 'fpga', operator: 'Exists' }), TAINTED],
  ['Exists with no key takes every taint', tolerating({ operator: 'Exists' }), 'passes'],
  [
    'each taint needs a toleration',
    { host: { taints: [gpu, { key: 'old', effect: 'NoExecute' }] }, ...tolerating(gpu) },
    'has the taint "old" (NoExecute), which is not tolerated',
  ],
  ['PreferNoSchedule bars nobody', { host: { taints: [{ ...gpu, effect: 'PreferNoSchedule' }] } }, 'passes'],
  ['a forced host is not checked', { force_hosts: ['h1'] }, 'passes'],
]);

testInvalid('TaintToleration', [
  ['Equal with no key', tolerating({ value: 'x' }), 'tolerations[0].operator', /must be Exists/],
  [
    'Exists with a value',
    tolerating(gpu, { ...gpu, operator: 'Exists' }),
    'tolerations[1].value',
    /takes no value/,
  ],
]);

const datasets = [
  { name: 'here', cached_on: ['h1'] },
  { name: 'here', namespace: 'ml' },
  { name: 'away' },
  { name: 'c', namespace: 'a-b', cached_on: ['h1'] },
  { name: 'b-c', namespace: 'a' },
];
const requiring = (...uses) => ({
  datasets: uses.map(([name, namespace]) => ({ name, namespace, required: true })),
});
testVerdicts('RequiredDatasets', { fleet: { datasets } }, [
  ['a host with the cache passes', requiring(['here']), 'passes'],
  ['two datasets mean both', requiring(['here'], ['away']), 'does not cache "default/away"'],
  ['namespaces are apart', requiring(['here', 'ml']), 'does not cache "ml/here"'],
  ["datasets that share Fluid's label are apart", requiring(['b-c', 'a']), 'does not cache "a/b-c"'],
  ['a preferred dataset bars nobody', { datasets: [{ name: 'away' }] }, 'passes'],
  [
    'required wins over preferred',
    { datasets: [{ name: 'away', required: true }, { name: 'away' }] },
    'does not cache "default/away"',
  ],
]);
