// The shipped manifests and the built daemon, on a real control plane. The tests run in order, on one cluster.
import assert from 'node:assert/strict';
import { once } from 'node:events';
import { mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { connect, createServer } from 'node:net';
import { join } from 'node:path';
import { after, before, test } from 'node:test';
import { parseAllDocuments } from 'yaml';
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
  referringTo,
  required,
  requiring,
  reviewOf,
  term,
  ZONE,
} from '../kubernetes/support.js';
import { daemonFor } from '../server/in-process.js';
import { certificate } from '../server/support.js';
import { scratchFile, scratchFolder, spawnDaemon } from '../support/daemon.js';
import { decisionOn, eventually, exchange, startControlPlane } from './control-plane.js';

const PODS = '/api/v1/namespaces/default/pods';
const base64 = (text) => Buffer.from(text).toString('base64');

const manifests = (name) =>
  parseAllDocuments(
    readFileSync(new URL(`../../config/kubernetes/${name}.yaml`, import.meta.url), 'utf8'),
  ).map((document) => document.toJS());

function create(object) {
  const { apiVersion, kind, metadata } = object;
  const scope = metadata.namespace ? `/namespaces/${metadata.namespace}` : '';
  const path = `/${apiVersion === 'v1' ? 'api' : 'apis'}/${apiVersion}${scope}/${kind.toLowerCase()}s`;
  return cluster
    .attempt('POST', `${path}?fieldValidation=Strict`, object)
    .then(({ status, body, warning }) => {
      assert.deepEqual([status, warning], [201, undefined], body.message);
    });
}

/** No controller binds claims here, so this binds its own. */
async function addClaim(name, labels = {}, namespace = 'default') {
  const volumeName = `${namespace}-${name}`;
  const [accessModes, size] = [['ReadOnlyMany'], { storage: '1Gi' }];
  await cluster.call('POST', '/api/v1/persistentvolumes', {
    metadata: { name: volumeName },
    spec: { accessModes, capacity: size, hostPath: { path: '/data' } },
  });
  await cluster.call('POST', `/api/v1/namespaces/${namespace}/persistentvolumeclaims`, {
    metadata: { name, labels, annotations: { 'pv.kubernetes.io/bind-completed': 'yes' } },
    spec: { accessModes, resources: { requests: size }, volumeName },
  });
}

/** The daemon's only way to the API server, which a test can cut, or stall on the connections that are open. */
async function startLink(server) {
  const sockets = new Set();
  let isUp = false;
  const listener = createServer((near) => {
    if (!isUp) return near.destroy();
    const far = connect(Number(new URL(server).port), '127.0.0.1');
    for (const [from, to] of [
      [near, far],
      [far, near],
    ]) {
      sockets.add(from);
      from
        .on('error', () => {})
        .on('close', () => (sockets.delete(from), to.destroy()))
        .pipe(to);
    }
  }).listen(0, '127.0.0.1');
  await once(listener, 'listening');
  return {
    url: `https://127.0.0.1:${listener.address().port}`,
    restore: () => (isUp = true),
    stall: () => sockets.forEach((socket) => socket.unpipe()),
    cut() {
      isUp = false;
      sockets.forEach((socket) => socket.destroy());
    },
    close: () => listener.close(),
  };
}

const labelFor = (name, namespace?) => ({ [cacheOf(name, namespace).key]: 'true' });
const caching = (name) => ({ ...labelFor(name), 'fluid.io/dataset-num': '1' });
const dryRun = (pod, pods = PODS) => cluster.attempt('POST', `${pods}?dryRun=All`, pod);

async function affinityOf(fields) {
  const { status, body } = await dryRun(podOf(fields));
  assert.equal(status, 201, body.message);
  return body.spec.affinity?.nodeAffinity;
}

const affinityBecomes = (fields, expected) =>
  eventually(async () => assert.deepEqual(await affinityOf(fields), expected));

async function place(fields) {
  const { spec } = await cluster.call('POST', PODS, podOf(fields));
  const node = await eventually(async () => decisionOn(await cluster.call('GET', `${PODS}/${fields.name}`)));
  return { nodeAffinity: spec.affinity.nodeAffinity, node };
}

let cluster, link, daemon, token, tls;

before(async () => {
  cluster = await startControlPlane();
  for (const object of ['namespace', 'rbac', 'deployment', 'service'].flatMap(manifests))
    await create(object);
  await cluster.addNode(PLAIN_NODE, { disk: 'nvme' });
  await cluster.addNode(CACHE_NODE, { disk: 'ssd', ...caching('hbase') });
  await addClaim('hbase', labelFor('hbase'));
  // These sort first and fill a page, so the datasets are on the next.
  const spec = { accessModes: ['ReadOnlyMany'], resources: { requests: { storage: '1Gi' } } };
  const filler = (at) => ({
    apiVersion: 'v1',
    kind: 'PersistentVolumeClaim',
    metadata: { name: `a${at}`, namespace: 'default' },
    spec,
  });
  for (let at = 0; at < 500; at += 20)
    await Promise.all(Array.from({ length: 20 }, (_, more) => create(filler(at + more))));

  const tokens = '/api/v1/namespaces/billet-system/serviceaccounts/billet/token';
  token = (await cluster.call('POST', tokens, { spec: {} })).status.token;
  link = await startLink(cluster.server);
  const kubeconfig = {
    'current-context': 'test',
    contexts: [{ name: 'test', context: { cluster: 'test', user: 'billet' } }],
    clusters: [
      { name: 'test', cluster: { server: link.url, 'certificate-authority-data': base64(cluster.ca) } },
    ],
    users: [{ name: 'billet', user: { token } }],
  };
  tls = await certificate();
  const file = scratchFile('kubeconfig', JSON.stringify(kubeconfig));
  daemon = await spawnDaemon({ flags: ['--kubeconfig', file, '--tls-cert', tls.cert, '--tls-key', tls.key] });
});

after(async () => {
  await daemon?.stop('SIGKILL');
  link?.close();
  await cluster?.stop();
});

test('the daemon is ready only once it has read the cluster', async () => {
  const probe = async (path) => (await exchange(daemon.http + path, { ca: tls.ca })).status;
  assert.deepEqual([await probe('/healthz'), await probe('/readyz')], [200, 503]);
  link.restore();
  await eventually(async () => assert.equal(await probe('/readyz'), 200));
});

test('the shipped webhook configuration registers', async () => {
  const [configuration] = manifests('webhook');
  assert.equal(
    (
      await cluster.attempt(
        'POST',
        '/apis/admissionregistration.k8s.io/v1/mutatingwebhookconfigurations?dryRun=All',
        configuration,
      )
    ).status,
    201,
  );
  for (const webhook of configuration.webhooks) {
    webhook.clientConfig = { url: daemon.http + webhook.clientConfig.service.path, caBundle: base64(tls.ca) };
  }
  await create(configuration);
  await affinityBecomes({}, preferred(OFF_CACHES));
});

for (const { name, pod, nodeAffinity, node } of EXAMPLES) {
  test(`${name} lands on ${node}`, async () => {
    // Several times, since a tie between two nodes would be right by chance half of the time.
    for (let copy = 0; copy < 5; copy++) {
      assert.deepEqual(await place({ name: `${name}-${copy}`, ...pod }), { nodeAffinity, node });
    }
  });
}

test("a required dataset binds each of the pod's own terms", async () => {
  const on = (name, ...disks) => {
    const affinity = { nodeAffinity: required(...disks.map((disk) => term(isIn('disk', disk)))) };
    return place({ name, claims: ['hbase'], labels: requiring('hbase'), affinity });
  };
  assert.equal((await on('ssd-or-nvme', 'ssd', 'nvme')).node, CACHE_NODE);
  assert.equal((await on('hdd-or-nvme', 'hdd', 'nvme')).node, null);
});

test('an update of the image is allowed', async () => {
  const containers = [
    { ...(await cluster.call('GET', `${PODS}/nginx-1-0`)).spec.containers[0], image: 'nginx:2' },
  ];
  const { spec } = await cluster.call('PATCH', `${PODS}/nginx-1-0`, { spec: { containers } });
  assert.deepEqual(spec.affinity.nodeAffinity, preferred(OFF_CACHES));
});

test("a pod with only generateName is in the request's namespace", async () => {
  await cluster.call('POST', '/api/v1/namespaces', { metadata: { name: 'ml' } });
  await addClaim('logs', labelFor('logs', 'ml'), 'ml');
  const pod = { ...podOf({ claims: ['logs'] }), metadata: { generateName: 'job-', labels: OPT_IN } };
  const { body } = await dryRun(pod, '/api/v1/namespaces/ml/pods');
  assert.deepEqual(body.spec.affinity.nodeAffinity, preferred(prefer(100, cacheOf('logs', 'ml'))));
});

const LONG = 'a-dataset-whose-name-is-too-long-for-a-label-key-to-hold';
const BY_UID = isIn('fluid.io/s-0b1f6c1e-5a0c-4d55-9d3e-7f2a8c64e901', 'true');
const claims = [
  { name: 'ordinary', labels: { app: 'db' }, expected: OFF_CACHES },
  { name: LONG, labels: { [BY_UID.key]: 'true' }, expected: prefer(100, BY_UID) },
  { name: 'managed', labels: { 'fluid.io/managed-by': LONG }, expected: prefer(100, BY_UID) },
  { name: 'wrapped', labels: { 'fluid.io/wrapped-by': 'hbase' }, expected: prefer(100, cacheOf('hbase')) },
  { name: 'orphan', labels: { 'fluid.io/managed-by': 'gone' }, expected: OFF_CACHES },
  { name: 'later', labels: { [cacheOf('later').key]: 'true' }, expected: prefer(100, cacheOf('later')) },
  { name: 'early', labels: { 'fluid.io/managed-by': 'later' }, expected: prefer(100, cacheOf('later')) },
];

for (const { name, labels, expected } of claims) {
  test(`the claim ${name} is read by its labels`, async () => {
    await addClaim(name, labels);
    assert.deepEqual(await affinityOf({ claims: [name] }), preferred(expected));
  });
}

test("a managed claim is required by its own name or its dataset's", async () => {
  for (const name of ['early', 'later']) {
    const nodeAffinity = await affinityOf({ claims: ['early'], labels: requiring(name) });
    assert.deepEqual(nodeAffinity, required(term(cacheOf('later'))));
  }
});

test('a pod that requires a reference lands on the cache of the dataset that it refers to', async () => {
  await addClaim('shared', { ...labelFor('shared'), ...referringTo('hbase', 'default') });
  assert.deepEqual(await place({ name: 'by-reference', claims: ['shared'], labels: requiring('shared') }), {
    nodeAffinity: required(term(cacheOf('hbase'))),
    node: CACHE_NODE,
  });
});

for (const name of ['absent', 'ordinary']) {
  test(`a pod that requires ${name} is refused by name`, async () => {
    const { status, body } = await dryRun(podOf({ claims: [name], labels: requiring(name) }));
    assert.equal(status, 403);
    assert.ok(body.message.endsWith(`the dataset "default/${name}", which does not exist`), body.message);
  });
}

test('a pod made before its claim is admitted as it is, with a warning', async () => {
  const { body, warning } = await dryRun(podOf({ claims: ['absent'] }));
  assert.equal(body.spec.affinity, undefined);
  assert.match(warning, /default\/absent.* does not exist yet/);
});

test('a pod made just after its claim is right, though the watch is behind', async () => {
  link.stall();
  await addClaim('fresh', labelFor('fresh'));
  assert.deepEqual(
    await affinityOf({ claims: ['fresh'], labels: requiring('fresh') }),
    required(term(cacheOf('fresh'))),
  );
});

test('a broken watch serves what it last saw, then catches up and follows again', async () => {
  const onHbase = prefer(100, cacheOf('hbase'));
  link.cut();
  await cluster.addNode('second-cache', { ...caching('hbase'), [ZONE]: 'b' });
  await cluster.call('DELETE', '/api/v1/namespaces/default/persistentvolumeclaims/wrapped');
  assert.deepEqual(await affinityOf({ claims: ['wrapped'] }), preferred(onHbase));

  link.restore();
  await affinityBecomes({ claims: ['hbase'] }, preferred(onHbase, prefer(50, isIn(ZONE, 'b'))));
  await affinityBecomes({ claims: ['wrapped'] }, undefined);

  await cluster.call('PATCH', '/api/v1/nodes/second-cache', { metadata: { labels: { [ZONE]: 'c' } } });
  await affinityBecomes({ claims: ['hbase'] }, preferred(onHbase, prefer(50, isIn(ZONE, 'c'))));
  await cluster.call('DELETE', '/api/v1/nodes/second-cache');
  await affinityBecomes({ claims: ['hbase'] }, preferred(onHbase));
});

test('in a pod, the service account is enough', async (t) => {
  const root = scratchFolder();
  const account = join(root, 'var/run/secrets/kubernetes.io/serviceaccount');
  mkdirSync(account, { recursive: true });
  writeFileSync(join(account, 'token'), token);
  writeFileSync(join(account, 'ca.crt'), cluster.ca);
  const { hostname, port } = new URL(cluster.server);
  Object.assign(process.env, { KUBERNETES_SERVICE_HOST: hostname, KUBERNETES_SERVICE_PORT: port });

  // No wait for /readyz: a review that comes early waits for the first sync.
  const { http } = await daemonFor(t, { cluster: { root } });
  const pod = podOf(EXAMPLES[1].pod);
  const reply = await fetch(`${http}/kubernetes/mutate`, {
    method: 'POST',
    body: JSON.stringify(reviewOf(pod)),
  });
  const { affinity } = patched(pod, (await reply.json()).response).spec;
  assert.deepEqual(affinity.nodeAffinity, EXAMPLES[1].nodeAffinity);
});

test('the service account can read no pods or secrets, and change no node', async () => {
  for (const [method, path, body] of [
    ['GET', PODS],
    ['GET', '/api/v1/secrets'],
    ['PATCH', `/api/v1/nodes/${PLAIN_NODE}`, {}],
  ]) {
    assert.equal((await cluster.attempt(method, path, body, token)).status, 403, path);
  }
});

test('with billet down, only pods that require a dataset are refused', async () => {
  const { code, stderr } = await daemon.stop();
  assert.equal(code, 0);
  assert.match(stderr, /cannot watch the cluster/);
  assert.ok(!stderr.includes(token));

  const [, prefers, requires] = EXAMPLES.map(({ pod }) => pod);
  const optedOut = { ...requires, labels: { ...requires.labels, 'fluid.io/enable-injection': 'false' } };
  const serverless = { ...requires, labels: { ...requires.labels, 'fuse.sidecar.fluid.io/inject': 'true' } };
  for (const pod of [{}, prefers, optedOut, serverless]) assert.equal(await affinityOf(pod), undefined);
  const { status, body } = await dryRun(podOf(requires));
  assert.equal(status, 500);
  assert.match(body.message, /failed calling webhook "required\./);
});
