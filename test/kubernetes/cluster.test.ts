// What needs no real API server. The rest is in test/external/kubernetes-webhook.test.ts.
import assert from 'node:assert/strict';
import { once } from 'node:events';
import { mkdirSync, rmSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { test } from 'node:test';
import { setTimeout as sleep } from 'node:timers/promises';
import { findCluster } from '../../src/kubernetes/cluster-access.js';
import { daemonFor } from '../server/in-process.js';
import { TRANSPORTS, until } from '../server/support.js';
import { scratchFile, scratchFolder, spawnDaemon } from '../support/daemon.js';
import {
  cacheOf,
  isIn,
  OFF_CACHES,
  patched,
  podOf,
  prefer,
  preferred,
  referringTo,
  required,
  requiring,
  reviewOf,
  term,
  ZONE,
} from './support.js';

const root = scratchFolder();
const account = join(root, 'var/run/secrets/kubernetes.io/serviceaccount');
mkdirSync(account, { recursive: true });
writeFileSync(join(account, 'token'), 't');
const inPod = { KUBERNETES_SERVICE_HOST: '127.0.0.1' };

const choices = [
  { name: 'a pod uses its service account', env: inPod, expected: { root } },
  { name: 'a kubeconfig wins', env: inPod, flags: { kubeconfig: 'k' }, expected: { kubeconfig: 'k' } },
  { name: '--no-in-cluster uses the fleet', env: inPod, flags: { inCluster: false } },
  { name: 'a pod with no token uses the fleet', env: inPod, under: scratchFolder() },
  { name: '$KUBECONFIG is not read', env: { KUBECONFIG: 'k' } },
];

for (const { name, env, flags, under = root, expected } of choices) {
  test(`cluster: ${name}`, () =>
    assert.deepEqual(findCluster({ inCluster: true, ...flags }, env, under), expected));
}

const badFiles = [
  { name: 'is missing', path: join(root, 'absent'), cause: /no such file/ },
  { name: 'is empty', path: scratchFile('kubeconfig', ''), cause: /it is not a kubeconfig$/ },
  { name: 'has no context', path: scratchFile('kubeconfig', 'kind: Config'), cause: /names no cluster$/ },
  { name: 'is not YAML', path: scratchFile('kubeconfig', 'token: hush\n  a: ['), cause: /\(2:\d+\)$/ },
];

for (const { name, path, cause } of badFiles) {
  test(`a kubeconfig that ${name} stops the start`, async (t) => {
    const { message } = await daemonFor(t, { cluster: { kubeconfig: path } }).catch((error) => error);
    assert.ok(message.startsWith(`cannot use the kubeconfig ${path}: `), message);
    assert.match(message, cause);
    assert.doesNotMatch(message, /hush/);
  });
}

test('the client is not loaded without a cluster', async (t) => {
  const hook = `export const resolve = (name, context, next) => {
    if (name.startsWith('@kubernetes/')) throw new Error('the client was loaded');
    return next(name, context);
  };`;
  const wrapper = ['env', `NODE_OPTIONS=--no-warnings --loader ${scratchFile('hook.mjs', hook)}`];
  const daemon = await spawnDaemon({ wrapper, flags: ['--no-in-cluster'] });
  t.after(() => daemon.stop());
  const body = JSON.stringify(reviewOf(podOf({ claims: ['a'] })));
  assert.equal((await fetch(`${daemon.http}/kubernetes/mutate`, { method: 'POST', body })).status, 200);
  const flags = ['--kubeconfig', badFiles[0].path];
  await assert.rejects(spawnDaemon({ wrapper, flags }), /the client was loaded/);
});

/** A daemon on a stand-in for the API server whose watches the test ends. */
async function daemonOnStub(t, { claims = [], nodes = [], readStatus = 500, expiries = 0, transport } = {}) {
  const seen = { lists: 0, watches: new Set(), isSlow: false, largestPage: 0 };
  const server = createServer((request, response) => {
    const items = request.url.includes('/nodes') ? nodes : claims;
    response.setHeader('content-type', 'application/json');
    if (request.url.includes('watch=true')) {
      seen.watches.add(response.on('close', () => seen.watches.delete(response)));
      if (!seen.isSlow) response.flushHeaders();
    } else if (request.url.includes('/namespaces/')) response.writeHead(readStatus).end('{}');
    else {
      const query = new URL(request.url, 'http://stub').searchParams;
      const from = Number(query.get('continue'));
      const to = from + Number(query.get('limit') ?? Infinity);
      if (from > 0 && expiries-- > 0) return response.writeHead(410).end('{}');
      const page = items.slice(from, to);
      seen.largestPage = Math.max(seen.largestPage, page.length);
      const metadata = { resourceVersion: String(++seen.lists), continue: to < items.length ? `${to}` : '' };
      response.end(JSON.stringify({ metadata, items: page }));
    }
  }).listen(0, '127.0.0.1');
  await once(server, 'listening');
  const cluster = { server: `http://127.0.0.1:${server.address().port}`, 'insecure-skip-tls-verify': true };
  const ca = scratchFile('ca.crt', 'unused over plain HTTP');
  const config = {
    'current-context': 'c',
    contexts: [{ name: 'c', context: { cluster: 'c', user: 'u' } }],
    clusters: [{ name: 'c', cluster: { ...cluster, 'certificate-authority': ca } }],
    users: [{ name: 'u', user: {} }],
  };
  const daemon = await daemonFor(t, {
    transport,
    cluster: { kubeconfig: scratchFile('kubeconfig', JSON.stringify(config)) },
  });
  t.after(() => server.close().closeAllConnections());
  await until(async () => (await fetch(`${daemon.http}/readyz`)).ok);
  const review = async (pod) => {
    const body = JSON.stringify(reviewOf(pod));
    const reply = await fetch(`${daemon.http}/kubernetes/mutate`, { method: 'POST', body });
    return (await reply.json()).response;
  };
  const affinityOf = async (pod) => patched(pod, await review(pod)).spec.affinity?.nodeAffinity;
  return { daemon, seen, ca, review, affinityOf };
}

const errorEvent = (code) => `${JSON.stringify({ type: 'ERROR', object: { code, message: 'no' } })}\n`;
const endings = [
  { name: 'ends cleanly is resumed', end: (watch) => watch.end(), lists: 2 },
  { name: 'has expired is listed again', end: (watch) => watch.end(errorEvent(410)), lists: 4 },
  { name: 'reports an error is listed again', end: (watch) => watch.end(errorEvent(500)), lists: 4 },
  { name: 'is cut is listed again', end: (watch) => watch.socket.resetAndDestroy(), lists: 4 },
];

for (const { name, end, lists } of endings) {
  test(`a watch that ${name}, and closing leaves none open`, async (t) => {
    const { daemon, seen } = await daemonOnStub(t);
    const first = [...seen.watches];
    first.forEach(end);
    await until(() => seen.watches.size === 2 && !first.some((watch) => seen.watches.has(watch)));
    assert.equal(seen.lists, lists);
    await daemon.close();
    await until(() => seen.watches.size === 0);
  });
}

test('a watch that is being renewed as the daemon closes is not left open', async (t) => {
  const { daemon, seen } = await daemonOnStub(t);
  seen.isSlow = true;
  seen.watches.forEach((watch) => watch.end());
  await until(() => [...seen.watches].filter((watch) => !watch.headersSent).length === 2);
  await daemon.close();
  seen.watches.forEach((watch) => watch.flushHeaders());
  await until(() => seen.watches.size === 0);
});

test('a watch is retried when its credentials cannot be read for a while', async (t) => {
  const { seen, ca } = await daemonOnStub(t);
  rmSync(ca);
  seen.watches.forEach((watch) => watch.end());
  await until(() => seen.watches.size === 0);
  await sleep(50);
  writeFileSync(ca, 'back');
  await until(() => seen.watches.size === 2);
});

test('a claim that cannot be read gives 503, not a guess', async (t) => {
  const { daemon } = await daemonOnStub(t);
  const body = JSON.stringify(reviewOf(podOf({ claims: ['hbase'] })));
  const reply = await fetch(`${daemon.http}/kubernetes/mutate`, { method: 'POST', body });
  assert.deepEqual(
    [reply.status, (await reply.json()).error.message],
    [503, 'cannot read the claim "default/hbase"'],
  );
});

const objectOf = (name, labels, namespace) => ({ metadata: { name, namespace, labels } });
const managed = objectOf('data', { 'fluid.io/managed-by': 'gone' }, 'default');
const cached = { [cacheOf('gone').key]: 'true' };
const managers = [
  {
    name: 'does not exist',
    claims: [managed],
    refusal: /the dataset "default\/gone", which does not exist$/,
  },
  { name: 'has only a claim', claims: [managed, objectOf('gone', cached, 'default')] },
  { name: 'has only a node', claims: [managed], nodes: [objectOf('n', cached)] },
];

for (const transport of TRANSPORTS) {
  for (const { name, refusal, ...objects } of managers) {
    test(`a claim whose dataset ${name}, on ${transport}`, async (t) => {
      const { review, affinityOf } = await daemonOnStub(t, { ...objects, readStatus: 404, transport });
      const nodeAffinity = await affinityOf(podOf({ claims: ['data'] }));
      assert.deepEqual(nodeAffinity, preferred(refusal ? OFF_CACHES : prefer(100, cacheOf('gone'))));
      const { allowed, status } = await review(podOf({ claims: ['data'], labels: requiring('gone') }));
      assert.equal(allowed, !refusal);
      if (refusal) assert.match(status.message, refusal);
    });
  }
}

const labelOf = (name, namespace?) => ({ [cacheOf(name, namespace).key]: 'true' });
const reference = objectOf('ref', { ...labelOf('ref'), ...referringTo('hbase', 'data') }, 'default');
const references = [
  { name: 'in another namespace', claim: 'ref', cache: cacheOf('hbase', 'data') },
  { name: 'that goes by its UID', claim: 'ref', cache: isIn('fluid.io/s-0b6f', 'true') },
  { name: 'through a claim that it manages', claim: 'wrapped', cache: cacheOf('hbase', 'data') },
];

for (const { name, claim, cache } of references) {
  test(`a reference to a dataset ${name} leads to that one's caches`, async (t) => {
    const { affinityOf } = await daemonOnStub(t, {
      claims: [
        reference,
        objectOf('wrapped', { 'fluid.io/managed-by': 'ref' }, 'default'),
        objectOf('hbase', { [cache.key]: 'true' }, 'data'),
      ],
      nodes: [objectOf('n', { [cache.key]: 'true', [ZONE]: 'a' })],
    });
    const near = preferred(prefer(100, cache), prefer(50, isIn(ZONE, 'a')));
    assert.deepEqual(await affinityOf(podOf({ claims: [claim] })), near);
    assert.deepEqual(
      await affinityOf(podOf({ claims: [claim], labels: requiring('ref') })),
      required(term(cache)),
    );
  });
}

test('a reference to a dataset that has gone gives a warning, or a refusal if it is required', async (t) => {
  const { review } = await daemonOnStub(t, { claims: [reference], readStatus: 404 });
  const broken = 'the dataset "default/ref", but it refers to "data/hbase", which does not exist';
  const { allowed, patch, warnings } = await review(podOf({ claims: ['ref'] }));
  assert.deepEqual([allowed, patch, warnings], [true, undefined, [`the pod claims ${broken}`]]);
  const refused = await review(podOf({ claims: ['ref'], labels: requiring('ref') }));
  assert.deepEqual([refused.allowed, refused.status.message], [false, `the pod requires ${broken}`]);
});

for (const expiries of [0, 1]) {
  test(`claims are listed in pages${expiries ? ', and afresh if the list expires midway' : ''}`, async (t) => {
    const claims = Array.from({ length: 1200 }, (_, at) => objectOf(`c${at}`, labelOf(`c${at}`), 'default'));
    // A claim that the list missed could not be read, since the stub fails every read.
    const { seen, affinityOf } = await daemonOnStub(t, { claims, expiries });
    assert.equal(seen.largestPage, 500);
    for (const name of ['c0', 'c500', 'c1199'])
      assert.deepEqual(await affinityOf(podOf({ claims: [name] })), preferred(prefer(100, cacheOf(name))));
  });
}
