import assert from 'node:assert/strict';
import { after, test } from 'node:test';
import { DEFAULT_CONFIG } from '../../src/model/config.js';
import { Engine } from '../../src/engine/index.js';
import { daemonFor } from '../server/in-process.js';
import {
  cacheOf,
  CACHE_NODE,
  EXAMPLES,
  isIn,
  OFF_CACHES,
  OPT_IN,
  patched,
  PLAIN_NODE,
  podOf,
  prefer,
  preferred,
  required,
  requiring,
  reviewOf,
  term,
  ZONE,
} from './support.js';

const UID = '0b1f6c1e-5a0c-4d55-9d3e-7f2a8c64e901';
/** A name whose label, `fluid.io/s-default-NAME`, has this many characters. */
const nameFor = (length) => 'd'.repeat(length - 'fluid.io/s-default-'.length);

const MANY = Array.from({ length: 1001 }, (_, at) => `many-${at}`);
const FLEET = {
  hosts: [
    { name: PLAIN_NODE },
    { name: CACHE_NODE },
    { name: 'a1', labels: { rack: 7, [ZONE]: 'a', 'topology.kubernetes.io/region': 'north' } },
    { name: 'a2', labels: { [ZONE]: 'a' } },
    { name: 'b1', labels: { rack: 'row 3/rack 1', [ZONE]: 'b', 'power feed': 'x', pod: 'p1' } },
    ...MANY.map((name, at) => ({ name, labels: { [ZONE]: at < 1000 ? 'a' : 'z' } })),
  ],
  datasets: [
    ...['hbase', 'spark', 'constructor', 'v1.2'].map((name) => ({ name, cached_on: [CACHE_NODE] })),
    { name: 'logs', namespace: 'ml', cached_on: [CACHE_NODE] },
    { name: 'wide', cached_on: ['b1', 'a1'] },
    { name: 'left', cached_on: ['a2'] },
    { name: 'right', cached_on: ['a2'] },
    { name: 'everywhere', cached_on: MANY },
    { name: nameFor(62), uid: UID },
    { name: nameFor(63), uid: UID },
    { name: nameFor(73) },
  ],
};

const daemon = await daemonFor({ after }, { seed: FLEET });

async function post(body, { http } = daemon) {
  const text = typeof body === 'string' ? body : JSON.stringify(body);
  const reply = await fetch(`${http}/kubernetes/mutate?timeout=10s`, { method: 'POST', body: text });
  return { status: reply.status, ...(await reply.json()) };
}

const responseTo = async (pod, request?) => (await post(reviewOf(pod, request))).response;
const UNCHANGED = { uid: 'r-1', allowed: true };

const own = (nodeAffinity) => ({ affinity: { nodeAffinity } });
const hbase = cacheOf('hbase');
const ssd = isIn('disk', 'ssd');
const nvme = isIn('disk', 'nvme');
const byName = { matchFields: [isIn('metadata.name', 'n1')] };
const needsHbase = { claims: ['hbase'], labels: requiring('hbase') };

const cases = [
  ...EXAMPLES,
  {
    name: 'an ordinary claim is no dataset',
    pod: { claims: ['scratch'] },
    nodeAffinity: preferred(OFF_CACHES),
  },
  {
    name: "another namespace's dataset does not count",
    pod: { claims: ['logs'] },
    nodeAffinity: preferred(OFF_CACHES),
  },
  {
    name: 'a dataset claimed twice counts once',
    pod: { claims: ['hbase', 'hbase'] },
    nodeAffinity: preferred(prefer(100, hbase)),
  },
  {
    name: 'a dataset may be named constructor',
    pod: { claims: ['constructor'] },
    nodeAffinity: preferred(prefer(100, cacheOf('constructor'))),
  },
  {
    name: 'a required name may have dots',
    pod: { claims: ['v1.2'], labels: requiring('v1.2') },
    nodeAffinity: required(term(cacheOf('v1.2'))),
  },
  {
    name: 'a required dataset need not be claimed',
    pod: { labels: requiring('hbase') },
    nodeAffinity: required(term(hbase)),
  },
  {
    name: 'two required datasets mean both',
    pod: { claims: ['hbase', 'spark'], labels: requiring('hbase', 'spark') },
    nodeAffinity: required(term(hbase, cacheOf('spark'))),
  },
  {
    name: 'one dataset required and one preferred',
    pod: { ...needsHbase, claims: ['hbase', 'spark'] },
    nodeAffinity: { ...required(term(hbase)), ...preferred(prefer(100, cacheOf('spark'))) },
  },
  {
    name: 'each required term gets the cache',
    pod: { ...needsHbase, ...own(required(term(ssd), term(nvme), byName)) },
    nodeAffinity: required(term(ssd, hbase), term(nvme, hbase), { ...byName, ...term(hbase) }),
  },
  {
    name: 'an empty term still matches nothing',
    pod: { ...needsHbase, ...own(required({}, term(), term(ssd))) },
    nodeAffinity: required({}, term(), term(ssd, hbase)),
  },
  {
    name: 'an empty list of terms',
    pod: { ...needsHbase, ...own(required()) },
    nodeAffinity: required(term(hbase)),
  },
  {
    name: "the pod's own terms stay, and come first",
    pod: { claims: ['hbase'], ...own({ ...required(term(ssd)), ...preferred(prefer(5, nvme)) }) },
    nodeAffinity: { ...required(term(ssd)), ...preferred(prefer(5, nvme), prefer(100, hbase)) },
  },
  {
    name: "naming a tier's key does not lose a required dataset",
    pod: { ...needsHbase, nodeSelector: { [ZONE]: 'a' } },
    nodeAffinity: required(term(hbase)),
  },
  {
    name: 'a bad term is left for the API server to refuse',
    pod: own(preferred(prefer(0, { key: '', operator: 'in' }))),
    nodeAffinity: preferred(prefer(0, { key: '', operator: 'in' }), OFF_CACHES),
  },
  {
    name: 'pod affinity stays',
    pod: { affinity: { podAntiAffinity: { later: [1] } } },
    nodeAffinity: preferred(OFF_CACHES),
  },
  {
    name: 'null is the same as absent',
    pod: { affinity: null, volumes: null },
    nodeAffinity: preferred(OFF_CACHES),
  },
  {
    name: 'tiers hold the values that a label can have',
    pod: { claims: ['wide'] },
    nodeAffinity: preferred(
      prefer(100, cacheOf('wide')),
      prefer(70, isIn('rack', '7')),
      prefer(50, isIn(ZONE, 'a', 'b')),
      prefer(20, isIn('topology.kubernetes.io/region', 'north')),
    ),
  },
  {
    name: 'two datasets in a zone each add to it',
    pod: { claims: ['left', 'right'] },
    nodeAffinity: preferred(
      ...['left', 'right'].flatMap((name) => [prefer(100, cacheOf(name)), prefer(50, isIn(ZONE, 'a'))]),
    ),
  },
  {
    name: 'more cache hosts than one page holds',
    pod: { claims: ['everywhere'] },
    nodeAffinity: preferred(prefer(100, cacheOf('everywhere')), prefer(50, isIn(ZONE, 'a', 'z'))),
  },
  {
    name: 'a label of 62 characters has the name',
    pod: { claims: [nameFor(62)] },
    nodeAffinity: preferred(prefer(100, cacheOf(nameFor(62)))),
  },
  {
    name: 'a label of 63 has the UID',
    pod: { claims: [nameFor(63)] },
    nodeAffinity: preferred(prefer(100, isIn(`fluid.io/s-${UID}`, 'true'))),
  },
];

for (const { name, pod: fields, nodeAffinity } of cases) {
  test(`webhook: ${name}`, async () => {
    const pod = podOf(fields);
    const { response, ...envelope } = await post(reviewOf(pod));
    const { patch, ...rest } = response;
    assert.deepEqual(envelope, { status: 200, apiVersion: 'admission.k8s.io/v1', kind: 'AdmissionReview' });
    assert.deepEqual(rest, { ...UNCHANGED, patchType: 'JSONPatch' });

    const result = patched(pod, response);
    assert.deepEqual(result, {
      ...pod,
      spec: { ...pod.spec, affinity: { ...pod.spec.affinity, nodeAffinity } },
    });
    assert.deepEqual(await responseTo(result), UNCHANGED, 'a second call changes nothing');
  });
}

test("a pod with only generateName is in the request's namespace", async () => {
  const pod = { ...podOf({ claims: ['logs'] }), metadata: { generateName: 'job-', labels: OPT_IN } };
  const { affinity } = patched(pod, await responseTo(pod, { namespace: 'ml' })).spec;
  assert.deepEqual(affinity.nodeAffinity, preferred(prefer(100, cacheOf('logs', 'ml'))));
});

test('a node that meets the second term but has no cache fails', async () => {
  const pod = podOf({ ...needsHbase, ...own(required(term(ssd), term(nvme))) });
  const { affinity } = patched(pod, await responseTo(pod)).spec;
  const inventory = { VCPU: { total: 8 }, MEMORY_MB: { total: 8192 } };
  const hosts = ['cached', 'bare'].map((name) => ({ name, inventory, labels: { disk: 'nvme' } }));
  const engine = new Engine();
  engine.call('apply', { fleet: { hosts, datasets: [{ name: 'hbase', cached_on: ['cached'] }] } });
  const allowed = engine.call('explain', { request: { flavor: { vcpus: 1, ram: 1 }, affinity } }).hosts;
  assert.deepEqual(
    allowed.map(({ host }) => host),
    ['cached'],
  );
});

test('a term that another webhook added gets the cache on the next call', async () => {
  const pod = podOf({ ...needsHbase, ...own(required(term(ssd, hbase), term(nvme))) });
  const { affinity } = patched(pod, await responseTo(pod)).spec;
  assert.deepEqual(affinity.nodeAffinity, required(term(ssd, hbase), term(nvme, hbase)));
});

const labelled = (labels) => podOf({ labels: { ...requiring('absent'), ...labels } });
const untouched = [
  { name: 'a pod with no labels', pod: { ...podOf(), metadata: { name: 'p' } } },
  { name: 'inject: false', pod: labelled({ 'fuse.serverful.fluid.io/inject': 'false' }) },
  { name: 'enable-injection: false', pod: labelled({ 'fluid.io/enable-injection': 'false' }) },
  { name: 'a pod that has its sidecar', pod: labelled({ 'done.sidecar.fluid.io/inject': 'true' }) },
  { name: 'a pod that asks for a sidecar', pod: labelled({ 'fuse.sidecar.fluid.io/inject': 'true' }) },
  { name: 'a serverless pod', pod: labelled({ 'serverless.fluid.io/inject': 'true' }) },
  {
    name: 'an update of the image',
    pod: podOf({ containers: [{ name: 'nginx', image: 'nginx:2' }] }),
    request: { operation: 'UPDATE', oldObject: podOf() },
  },
  { name: 'a deletion', pod: null, request: { operation: 'DELETE', oldObject: podOf() } },
  {
    name: 'another kind',
    pod: { metadata: { labels: OPT_IN } },
    request: { kind: { group: '', kind: 'Binding' } },
  },
];

for (const { name, pod, request } of untouched) {
  test(`webhook: no patch for ${name}`, async () =>
    assert.deepEqual(await responseTo(pod, request), UNCHANGED));
}

const refused = [
  { name: 'absent', message: /requires the dataset "default\/absent", which does not exist/ },
  { name: 'logs', message: /"default\/logs", which does not exist/ },
  { name: nameFor(73), message: /"default\/d+", whose name makes no valid node label/ },
];

for (const { name, message } of refused) {
  test(`webhook: a pod that requires ${name} is refused`, async () => {
    const { status, ...rest } = await responseTo(podOf({ claims: ['hbase', name], labels: requiring(name) }));
    assert.deepEqual(rest, { uid: 'r-1', allowed: false });
    assert.equal(status.code, 403);
    assert.match(status.message, message);
  });
}

test('a preferred dataset with no valid label gives a warning and no term', async () => {
  const { warnings, ...rest } = await responseTo(podOf({ claims: [nameFor(73)] }));
  assert.deepEqual(rest, UNCHANGED);
  assert.match(warnings.join(), /no affinity to the dataset "default\/d+".* needs a uid/);
});

test('a mistyped "required" gives a warning', async () => {
  const pod = podOf({ claims: ['hbase'], labels: { 'fluid.io/dataset.hbase.sched': 'Required' } });
  assert.deepEqual((await responseTo(pod)).warnings, [
    'the label "fluid.io/dataset.hbase.sched" has no effect: it is "Required", not "required"',
  ]);
});

test("tiers are the policy's, less any whose key is no label", async (t) => {
  const locality_tiers = [
    { key: 'pod', weight: 90 },
    { key: 'power feed', weight: 50 },
    { key: 'fluid.io/node', weight: 10 },
  ];
  const config = { ...DEFAULT_CONFIG, policy: { ...DEFAULT_CONFIG.policy, locality_tiers } };
  const pod = podOf({ claims: ['wide'] });
  const { response } = await post(reviewOf(pod), await daemonFor(t, { seed: FLEET, config }));
  assert.deepEqual(
    patched(pod, response).spec.affinity.nodeAffinity,
    preferred(prefer(90, isIn('pod', 'p1')), prefer(10, cacheOf('wide'))),
  );
});

const malformed = [
  { name: 'text that is not JSON', body: '{"apiVersion":', path: '', message: /not JSON/ },
  { name: 'an empty body', body: '', path: 'apiVersion', message: /is required/ },
  { name: 'a list', body: [], path: '', message: /must be a map/ },
  { name: 'a bare pod', body: podOf(), path: 'request', message: /is required/ },
  {
    name: 'an older version',
    body: { ...reviewOf(podOf()), apiVersion: 'admission.k8s.io/v1beta1' },
    path: 'apiVersion',
    message: /must be "admission.k8s.io\/v1"/,
  },
  {
    name: 'no uid',
    body: reviewOf(podOf(), { uid: undefined }),
    path: 'request.uid',
    message: /is required/,
  },
  {
    name: 'an unknown operation',
    body: reviewOf(podOf(), { operation: 'create' }),
    path: 'request.operation',
    message: /"CREATE"/,
  },
  { name: 'no pod', body: reviewOf(null), path: 'request.object', message: /is required/ },
  {
    name: 'volumes that are no list',
    body: reviewOf(podOf({ volumes: {} })),
    path: 'request.object.spec.volumes',
    message: /must be a list/,
  },
  {
    name: 'a label that is not text',
    body: reviewOf(podOf({ labels: { a: true } })),
    path: 'request.object.metadata.labels.a',
    message: /must be text/,
  },
];

for (const { name, body, path, message } of malformed) {
  test(`webhook: 400 for ${name}`, async () => {
    const { status, error } = await post(body);
    assert.deepEqual([status, error.code, error.path], [400, 'invalid', path]);
    assert.match(error.message, message);
  });
}
