// A stock Nova on billet's Placement API, with Keystone's tokens. BILLET_TOUR=1 adds the real client's whole tour.
import assert from 'node:assert/strict';
import { execFile } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { test } from 'node:test';
import { promisify } from 'node:util';
import { parse } from 'yaml';
import { call } from '../console/browser.js';
import { runInProcess } from '../cli/in-process.js';
import { open } from '../console/page.js';
import { SHARING, uuid, writeOf } from '../placement/support.js';
import { daemonFor } from '../server/in-process.js';
import { freePort } from '../support/postgres.js';
import { startCloud } from './openstack/cloud.js';

const { BILLET_TOUR } = process.env;

test('a cloud runs on billet', async (t) => {
  const listen = { host: '127.0.0.1', port: await freePort() };
  let daemon;
  const cloud = await startCloud({
    ...(!BILLET_TOUR && { hosts: 3, numaHosts: 1 }),
    flags: ['--placement-url', `http://127.0.0.1:${listen.port}/placement`],
    async startPlacement(cloudsYaml) {
      const keystoneUrl = parse(readFileSync(cloudsYaml, 'utf8')).clouds.admin.auth.auth_url;
      daemon = await daemonFor(t, { listen, seed: undefined, placement: { mode: 'keystone', keystoneUrl } });
    },
  });
  t.after(() => cloud.stop());

  /** As the administrator, or as the cloud that `--os-cloud` names. */
  async function openstack(line) {
    const env = { ...process.env, OS_CLIENT_CONFIG_FILE: cloud.cloudsYaml, OS_CLOUD: 'admin' };
    const { stdout } = await promisify(execFile)(
      'openstack',
      ['--os-placement-api-version=1.39', ...line.split(' ')],
      { env },
    );
    return stdout.trim();
  }

  if (BILLET_TOUR) await t.test("the real client's tour", async (t) => t.diagnostic(await cloud.check()));

  await t.test("Nova's servers are billet's guests, and the console shows its hosts filling", async (t) => {
    const { shows, comesToShow } = await open(t, daemon, { hash: '#host=cn1' });
    await shows('#guests .value', /^0$/);
    await cloud.fill(12);
    const { servers } = await cloud.call('compute', 'GET', '/servers/detail?all_tenants=1&status=ACTIVE');
    const { allocations } = await call(daemon, 'allocations', {});
    assert.ok(servers.length > 5);
    assert.deepEqual(
      allocations.map(({ instance, host }) => [instance, host]).sort(),
      servers.map((server) => [server.id, server['OS-EXT-SRV-ATTR:hypervisor_hostname']]).sort(),
    );
    await comesToShow('#guests .value', new RegExp(`^${servers.length}$`));
  });

  await t.test('the real client makes a pool and a child, and claims from both', async (t) => {
    const [POOL, GPU, GROUP, GUEST] = [1, 2, 3, 4].map(uuid);
    const [host] = (await cloud.call('placement', 'GET', '/resource_providers')).resource_providers;
    const provider = (line) => openstack(`resource provider ${line}`);
    const inTurn = async (...lines) => {
      for (const line of lines) await provider(line);
    };
    await Promise.all([
      inTurn(
        `create --uuid ${POOL} pool`,
        `aggregate set ${POOL} --aggregate ${GROUP} --generation 0`,
        `inventory set ${POOL} --resource IPV4_ADDRESS=16`,
        `trait set ${POOL} --trait ${SHARING}`,
      ),
      inTurn(
        `create --uuid ${GPU} --parent-provider ${host.uuid} gpu`,
        `aggregate set ${GPU} --aggregate ${GROUP} --generation 0`,
        `inventory set ${GPU} --resource VGPU=2`,
      ),
    ]);
    const claim = (count) =>
      provider(
        `allocation set ${GUEST} --allocation rp=${GPU},VGPU=${count} --allocation rp=${POOL},IPV4_ADDRESS=1 ` +
          '--project-id p --user-id u --consumer-type INSTANCE',
      );
    const [candidates] = await Promise.all([
      openstack('allocation candidate list --resource VGPU=1 --resource IPV4_ADDRESS=1 -f json'),
      assert.rejects(claim(3), /3 VGPU in use, and its capacity is 2/),
    ]);
    assert.deepEqual(
      JSON.parse(candidates)
        .map((row) => row['resource provider'])
        .sort(),
      [POOL, GPU],
    );
    await claim(2);
    const [usage] = await Promise.all([
      provider(`usage show ${GPU} -f value`),
      assert.rejects(provider('list --os-cloud alpha'), /do not allow GET \/resource_providers \(HTTP 403\)/),
    ]);
    assert.equal(usage, 'VGPU 2');

    const { shows } = await open(t, daemon, { hash: `#host=${host.name}` });
    await shows('#host ul[aria-label=gpu]', '2 of 2');
    await shows('#host ul[aria-label=pool]', '1 of 16');
  });
});

test("a cloud's own Placement is copied into billet, and back", async (t) => {
  const cloud = await startCloud({ hosts: 2, numaHosts: 0 });
  t.after(() => cloud.stop());
  process.env.OS_CLIENT_CONFIG_FILE = cloud.cloudsYaml;
  const daemon = await daemonFor(t, {
    seed: undefined,
    placement: { mode: 'keystone', keystoneUrl: cloud.urls.identity },
  });
  const urls = { real: cloud.urls.placement, billet: daemon.url.replace(/^ws(.*)\/v1$/, 'http$1/placement') };
  async function copy(from, to) {
    const flags = [
      '--os-cloud',
      'billet',
      '--from-placement',
      urls[from],
      '--copy-placement',
      urls[to],
      '--force',
    ];
    const { stdout, stderr } = await runInProcess('import', ...flags);
    return stdout + stderr;
  }
  const real = (method, path, body = undefined) => cloud.call('placement', method, path, body);

  await cloud.fill(4);
  const [POOL, GPU, GROUP, GUEST] = [1, 2, 3, 4].map(uuid);
  const [host] = (await real('GET', '/resource_providers')).resource_providers;
  async function set(id, part, value) {
    const { generation } = await real('GET', `/resource_providers/${id}`);
    await real('PUT', `/resource_providers/${id}/${part}`, {
      [part]: value,
      resource_provider_generation: generation,
    });
  }
  await real('POST', '/resource_providers', { uuid: POOL, name: 'pool' });
  await real('POST', '/resource_providers', { uuid: GPU, name: 'gpu', parent_provider_uuid: host.uuid });
  await real('PUT', '/resource_classes/CUSTOM_SLOT');
  await set(POOL, 'inventories', { CUSTOM_SLOT: { total: 8 } });
  await set(POOL, 'traits', [SHARING]);
  await set(GPU, 'inventories', { VGPU: { total: 2 } });
  for (const id of [POOL, GPU]) await set(id, 'aggregates', [GROUP]);
  await real('PUT', `/allocations/${GUEST}`, writeOf({ [GPU]: { VGPU: 2 }, [POOL]: { CUSTOM_SLOT: 8 } }));
  await set(POOL, 'inventories', { CUSTOM_SLOT: { total: 4 } });
  const { servers } = await cloud.call('compute', 'GET', '/servers/detail?all_tenants=1&status=ACTIVE');

  const count = servers.length + 1;
  const said = (providers, consumers) =>
    `4 providers: ${providers} written, 0 deleted\n${count} consumers: ${consumers} written, 0 deleted\n`;
  assert.ok(count > 1);
  assert.equal(await copy('real', 'billet'), said(4, count));
  assert.equal(await copy('billet', 'real'), said(0, 0));
  const { allocations } = await call(daemon, 'allocations', {});
  assert.deepEqual(
    allocations.map(({ instance, host }) => [instance, host]).sort(),
    [
      [GUEST, host.name],
      ...servers.map((server) => [server.id, server['OS-EXT-SRV-ATTR:hypervisor_hostname']]),
    ].sort(),
  );

  await real('DELETE', `/allocations/${GUEST}`);
  for (const id of [POOL, GPU]) await real('DELETE', `/resource_providers/${id}`);
  assert.equal(await copy('billet', 'real'), said(2, 1));
  assert.equal(await copy('real', 'billet'), said(0, 0));
  assert.deepEqual((await real('GET', `/resource_providers/${POOL}/usages`)).usages, { CUSTOM_SLOT: 8 });
});
