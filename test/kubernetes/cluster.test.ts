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
import { cacheOf, OFF_CACHES, patched, podOf, prefer, preferred, requiring, reviewOf } from './support.js';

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
async function daemonOnStub(t, { claims = [], nodes = [], readStatus = 500, transport } = {}) {
  const seen = { lists: 0, watches: new Set(), isSlow: false };
  const server = createServer((request, response) => {
    const items = request.url.includes('/nodes') ? nodes : claims;
    response.setHeader('content-type', 'application/json');
    if (request.url.includes('watch=true')) {
      seen.watches.add(response.on('close', () => seen.watches.delete(response)));
      if (!seen.isSlow) response.flushHeaders();
    } else if (request.url.includes('/namespaces/')) response.writeHead(readStatus).end('{}');
    else response.end(JSON.stringify({ metadata: { resourceVersion: String(++seen.lists) }, items }));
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
  return { daemon, seen, ca };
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
      const { daemon } = await daemonOnStub(t, { ...objects, readStatus: 404, transport });
      const review = async (pod) => {
        const body = JSON.stringify(reviewOf(pod));
        const reply = await fetch(`${daemon.http}/kubernetes/mutate`, { method: 'POST', body });
        return (await reply.json()).response;
      };
      const pod = podOf({ claims: ['data'] });
      const { nodeAffinity } = patched(pod, await review(pod)).spec.affinity;
      assert.deepEqual(nodeAffinity, preferred(refusal ? OFF_CACHES : prefer(100, cacheOf('gone'))));
      const { allowed, status } = await review(podOf({ claims: ['data'], labels: requiring('gone') }));
      assert.equal(allowed, !refusal);
      if (refusal) assert.match(status.message, refusal);
    });
  }
}
