// The commands that take --os-cloud, against a mock.
import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { after, test } from 'node:test';
import { setTimeout as sleep } from 'node:timers/promises';
import { MockCloud, PINNED } from '../openstack/mock-cloud.js';
import { daemonFor } from '../server/in-process.js';
import { scratchFile, scratchFolder } from '../support/daemon.js';
import { interrupt, runInProcess } from './in-process.js';
import { assertFails, host, jsonFile } from './support.js';

const mock = await new MockCloud().listen();
after(() => mock.close());
process.env.OS_CLIENT_CONFIG_FILE = scratchFile('clouds.yaml', mock.cloudsYaml);
mock.addHost('cn1', { VCPU: 8, MEMORY_MB: 65536, DISK_GB: 1000 });
mock.addHost('cn2', { PCPU: 8, MEMORY_MB: 65536, DISK_GB: 1000 });
mock.boot('vm', 'cn1');
mock.boot('pinned', 'cn2', PINNED, {
  nodes: [{ host_node: 0, vcpu_set: [0, 1], memory_mb: 2048, cpu_pinning: { 0: 2, 1: 3 } }],
});
mock.allocate('nobody', 'cn1', { VCPU: 2 });
const CLOUD = ['--os-cloud', 'mock'];

test('a question needs no daemon and no file, and files add to the cloud', async () => {
  const ask = ['capacity', '--flavor', 'small', '--json', ...CLOUD];
  const { stdout, stderr } = await runInProcess(...ask);
  assert.equal(JSON.parse(stdout).fits, 5);
  assert.match(stderr, /^warning: cn2.test: no NUMA layout is known/);
  const more = jsonFile('more.json', { hosts: [host('new', 4, 65536)] });
  assert.equal(JSON.parse((await runInProcess(...ask, '--fleet', more)).stdout).fits, 9);
  assertFails(await runInProcess(...ask, '--url', 'localhost:1'), 1, /give --os-cloud or --url, not both/);
});

test('the searches read the cloud too', async () => {
  const ask = async (...args) => JSON.parse((await runInProcess(...args, '--json', ...CLOUD)).stdout);
  const { stranded } = await ask('plan', 'cn2.test');
  assert.deepEqual(
    stranded.map(({ instance }) => instance),
    ['pinned'],
  );
  assert.match(JSON.stringify(await ask('survive')), /"pinned"/);
  assert.equal((await ask('purchase', 'small=13', '--like', 'cn1.test')).hosts, 1);
});

test("import lays a machine's files under the cloud's host", async () => {
  const guests = join(scratchFolder(), 'guests.json');
  const { stdout } = await runInProcess(
    'import',
    'config/examples/cloud/cn2',
    ...CLOUD,
    '--guests',
    guests,
    '--json',
  );
  const [, { name, inventory, numa }] = JSON.parse(stdout).hosts;
  assert.deepEqual([name, inventory.PCPU.total, numa.length], ['cn2.test', 8, 2]);
  assert.equal(JSON.parse(readFileSync(guests, 'utf8')).allocations.length, 3);
  const again = await runInProcess(
    'allocations',
    '--fleet',
    scratchFile('fleet.json', stdout),
    '--guests',
    guests,
  );
  assert.match(again.stdout, /pinned +cn2.test/);
});

test('sync --every outlives a failure, prints only what changes, and shows in the metrics', async (t) => {
  const { url, http } = await daemonFor(t, { seed: undefined });
  const metrics = async () => (await fetch(`${http}/metrics`)).text();
  const until = async (pattern) => {
    while (!pattern.test(await metrics())) await sleep(10);
  };
  assert.doesNotMatch(await metrics(), /^billet_sync/m);
  const running = runInProcess('sync', ...CLOUD, '--every', '10ms', '--url', url);
  await until(/^billet_sync_findings{kind="orphan_allocation"} 1$/m);
  const failures = [[403, {}]];
  mock.intercept = (line) => (line.includes('os-hypervisors') ? failures.pop() : undefined);
  while (failures.length > 0) await sleep(10);
  mock.deallocate('nobody');
  await until(/^billet_sync_findings{kind="orphan_allocation"} 0$/m);
  assert.match(await metrics(), /^billet_sync_age_seconds{source="mock"} [\d.]+$/m);
  interrupt();
  const { code, stdout, stderr } = await running;
  assert.equal(code, 130);
  assert.match(
    stdout,
    /Added 3 guests.*orphan_allocation +cn1.test +nobody +Placement holds 2 VCPU here.*In step.*Removed 1 guest/s,
  );
  assert.match(stderr, /^warning: the sync failed, and will be tried again: .* answered 403/);
});
