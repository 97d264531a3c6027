// A real etcd, kube-apiserver and kube-scheduler on loopback. There is no kubelet, so a placed pod stays Pending.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { request } from 'node:https';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';
import { fileURLToPath } from 'node:url';
import { scratchFolder } from '../support/daemon.js';

const SCRIPT = fileURLToPath(new URL('control-plane.sh', import.meta.url));
const PATIENCE_MS = 60_000;

/** Repeats `check` until it stops throwing, and gives its value. */
export async function eventually(check) {
  for (const deadline = Date.now() + PATIENCE_MS; ; await sleep(100)) {
    try {
      return await check();
    } catch (error) {
      if (Date.now() > deadline) throw error;
    }
  }
}

/** One HTTPS exchange. Gives `{ status, body, warning }`. */
export async function exchange(url, { body, ...options }) {
  const [response] = await once(request(url, options).end(body && JSON.stringify(body)), 'response');
  return {
    status: response.statusCode,
    body: JSON.parse(await text(response)),
    warning: response.headers.warning,
  };
}

/** The caller must `stop` it. */
export async function startControlPlane() {
  const folder = scratchFolder();
  const child = spawn('bash', [SCRIPT, folder], { stdio: ['ignore', 'pipe', 'pipe'] });
  process.once('exit', () => child.kill());
  const exited = text(child.stderr);
  const first = await Promise.race([once(child.stdout, 'data'), exited]);
  if (!Array.isArray(first)) throw new Error(`the control plane did not start: ${first}`);

  const { server, token, caFile } = JSON.parse(readFileSync(join(folder, 'endpoints.json'), 'utf8'));
  const ca = readFileSync(caFile, 'utf8');

  /** As the administrator, unless another token is given. */
  function attempt(method, path, body?, bearer = token) {
    const type = method === 'PATCH' ? 'application/merge-patch+json' : 'application/json';
    const headers = { authorization: `Bearer ${bearer}`, 'content-type': type };
    return exchange(server + path, { method, ca, headers, body });
  }

  async function call(method, path, sent?) {
    const { status, body } = await attempt(method, path, sent);
    if (status >= 300) throw new Error(`${method} ${path}: ${status} ${body.message}`);
    return body;
  }

  return {
    server,
    ca,
    attempt,
    call,
    addNode(name, labels = {}, taints = []) {
      const status = { allocatable: { cpu: '8', memory: '16Gi', pods: '1000' } };
      return call('POST', '/api/v1/nodes', { metadata: { name, labels }, spec: { taints }, status });
    },
    stop() {
      child.kill();
      return exited;
    },
  };
}

/** The node of a pod, or null if kube-scheduler found none. It throws while the pod is undecided. */
export function decisionOn({ metadata, spec, status }) {
  if (spec.nodeName) return spec.nodeName;
  if (status.conditions?.some(({ reason }) => reason === 'Unschedulable')) return null;
  throw new Error(`${metadata.name} is undecided: ${JSON.stringify(status.conditions)}`);
}
