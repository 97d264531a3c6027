// Starts the small OpenStack of this folder, which README.md describes.
import { execFile, spawn } from 'node:child_process';
import { once } from 'node:events';
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { text } from 'node:stream/consumers';
import { promisify } from 'node:util';
import { scratchFile, scratchFolder } from '../../support/daemon.js';

const VERSIONS = { compute: 'compute 2.93', placement: 'placement 1.39' };

interface CloudOptions {
  hosts?: number;
  numaHosts?: number;
  /** The text of a nova.conf, laid over the defaults. */
  novaConf?: string;
  /** More flags for cloud.py. */
  flags?: string[];
  /** More of its environment, such as `PYTHONPATH`. */
  env?: Record<string, string>;
  /** With `--placement-url`: starts that Placement. It is called once clouds.yaml is written. */
  startPlacement?: (cloudsYaml: string) => Promise<unknown>;
}

/** The caller must `stop` it. */
export async function startCloud(options: CloudOptions = {}) {
  const { hosts = 6, numaHosts = 2, novaConf, flags = [], startPlacement } = options;
  const dir = scratchFolder();
  const cloudsYaml = join(dir, 'clouds.yaml');
  const env = {
    ...process.env,
    ...options.env,
    OS_CLIENT_CONFIG_FILE: cloudsYaml,
    PYTHONDONTWRITEBYTECODE: '1',
  };
  const args = ['--dir', dir, '--hosts', `${hosts}`, '--numa-hosts', `${numaHosts}`, ...flags];
  if (novaConf) args.push('--nova-conf', scratchFile('nova.conf', novaConf));

  const child = spawn(join(import.meta.dirname, 'cloud.py'), args, {
    env,
    stdio: ['ignore', 'pipe', 'pipe'],
  });
  process.once('exit', () => child.kill());
  const exited = Promise.all([text(child.stderr), once(child, 'close')]).then(([stderr]) => stderr);
  await untilReady();

  const { urls, password } = JSON.parse(readFileSync(join(dir, 'site.json'), 'utf8'));
  const token = await adminToken(urls.identity, password);
  const run = (script: string, ...args: string[]) =>
    promisify(execFile)(join(import.meta.dirname, script), args, { env }).then(({ stdout }) => stdout);

  async function untilReady() {
    for await (const line of createInterface(child.stdout)) {
      if (line === 'ready') return;
      if (line.startsWith('waiting for Placement')) await startPlacement?.(cloudsYaml);
    }
    throw new Error(`the cloud did not start: ${await exited}`);
  }

  /** One call as the administrator, at the newest microversion. A refusal throws, with its `status`. */
  async function call(
    service: 'compute' | 'placement' | 'image',
    method: string,
    path: string,
    body?: object,
  ) {
    const headers = { 'x-auth-token': token, 'content-type': 'application/json' };
    if (service in VERSIONS) headers['openstack-api-version'] = VERSIONS[service];
    const url = urls[service] + (service === 'compute' ? '/v2.1' : '') + path;
    const reply = await fetch(url, { method, headers, body: body && JSON.stringify(body) });
    const [{ status }, answer] = [reply, await reply.text()];
    if (!reply.ok) throw Object.assign(new Error(`${method} ${path}: ${status} ${answer}`), { status });
    return answer ? JSON.parse(answer) : undefined;
  }

  return {
    dir,
    cloudsYaml,
    urls,
    call,
    /** Boots this many mixed servers, then deletes a share. */
    fill: (count: number, ...flags: string[]) => run('fill.py', '--dir', dir, `${count}`, ...flags),
    /** The real client's tour. It needs a cloud of the default size, and throws at the first failure. */
    check: () => run('check.sh', dir),
    /** The next live migration `to-HOST` or `from-HOST` takes some seconds, fails, or both: `30 fail`. */
    fault: (name: string, course: string) => writeFileSync(join(dir, 'faults', name), course),
    stop() {
      child.kill();
      return exited;
    },
  };
}

async function adminToken(identity: string, password: string) {
  const admin = { name: 'admin', domain: { id: 'default' } };
  const auth = {
    identity: { methods: ['password'], password: { user: { ...admin, password } } },
    scope: { project: admin },
  };
  const reply = await fetch(`${identity}/v3/auth/tokens`, {
    method: 'POST',
    headers: { 'content-type': 'application/json' },
    body: JSON.stringify({ auth }),
  });
  if (!reply.ok) throw new Error(`Keystone answered ${reply.status}: ${await reply.text()}`);
  return reply.headers.get('x-subject-token');
}
