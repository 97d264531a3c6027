import assert from 'node:assert/strict';
import { test } from 'node:test';
import { copyPlacement } from '../../src/openstack/placement-copy/copy.js';
import { runInProcess } from '../cli/in-process.js';
import { cloudOf, SHARING, uuid, writeOf } from './support.js';

const callOf = (api) => (method, path, version, body) => api.must(`${method} ${path}`, body, { version });
const copy = (from, to, force = false) => copyPlacement(callOf(from), callOf(to), force);

/** All that the API says, less generations. */
async function contentsOf(api) {
  const providers = await api.books();
  const consumers = {};
  for (const id of Object.values(providers).flatMap(({ allocations }) => Object.keys(allocations)))
    consumers[id] = await api.must(`GET /allocations/${id}`);
  const { traits } = await api.must('GET /traits?name=startswith:CUSTOM_');
  const text = JSON.stringify({ providers, consumers, traits }, (key, value) =>
    key.endsWith('generation') ? undefined : value,
  );
  return JSON.parse(text);
}

async function source() {
  const { api, engine } = cloudOf();
  for (const path of ['traits/CUSTOM_FAST', 'traits/CUSTOM_UNUSED', 'resource_classes/CUSTOM_SLOT'])
    await api.must(`PUT /${path}`);
  const aggregates = [uuid(100)];
  const a = await api.add('a', { totals: { VCPU: 8 }, aggregates });
  const b = await api.add('b', { totals: { VCPU: 8 }, aggregates });
  const card = await api.add('card', { parent: a, traits: ['CUSTOM_FAST'] });
  const slot = await api.add('slot', { parent: card, totals: { CUSTOM_SLOT: 2 } });
  const pool = await api.add('pool', { totals: { DISK_GB: 100 }, traits: [SHARING], aggregates });
  await api.must(
    `PUT /allocations/${uuid(1)}`,
    writeOf({ [a]: { VCPU: 3 }, [slot]: { CUSTOM_SLOT: 1 }, [pool]: { DISK_GB: 60 } }),
  );
  await api.must(
    `PUT /allocations/${uuid(2)}`,
    writeOf({ [b]: { VCPU: 6 } }, { consumer_type: undefined, user_id: 'other' }),
    { version: 37 },
  );
  return { api, engine, a, b, card, pool };
}

test('a copy has the trees, pools and consumers of its source, even those that no longer fit', async () => {
  const { api, a, b } = await source();
  await api.set(a, 'inventories', { VCPU: { total: 8, step_size: 2 } });
  await api.set(b, 'inventories', { VCPU: { total: 8, reserved: 4 } });
  const target = cloudOf().api;
  assert.deepEqual(await copy(api, target), {
    providers: { total: 5, written: 5, deleted: 0 },
    consumers: { total: 2, written: 2, deleted: 0 },
  });
  assert.deepEqual(await contentsOf(target), await contentsOf(api));
  assert.deepEqual(await copy(api, target, true), {
    providers: { total: 5, written: 0, deleted: 0 },
    consumers: { total: 2, written: 0, deleted: 0 },
  });
});

test('a second copy takes in every change, wherever it was cut short', async () => {
  const { api, a, b, card, pool } = await source();
  const before = cloudOf().api;
  await copy(api, before);
  for (const [id, name] of [
    [a, 'spare'],
    [b, 'a'],
    [a, 'b'],
  ])
    await api.must(`PUT /resource_providers/${id}`, { name });
  await api.must(`PUT /resource_providers/${card}`, { name: 'card', parent_provider_uuid: b });
  await api.must(`DELETE /allocations/${uuid(2)}`);
  await api.claim(uuid(3), { [b]: { VCPU: 1 }, [pool]: { DISK_GB: 40 } });
  await api.set(pool, 'inventories', { DISK_GB: { total: 80 } });
  const wanted = await contentsOf(api);

  for (let most = 0, wasCut = true; wasCut; most++) {
    const target = cloudOf().api;
    await copy(before, target);
    let writes = 0;
    const failing = (method, ...rest) =>
      method !== 'GET' && writes++ === most
        ? Promise.reject(new Error('cut'))
        : callOf(target)(method, ...rest);
    await copyPlacement(callOf(api), failing, true).catch((error) => assert.equal(error.message, 'cut'));
    wasCut = writes > most;
    if (wasCut) await copy(api, target, true);
    assert.deepEqual(await contentsOf(target), wanted, `after ${most} writes`);
  }
});

test('a copy that could do harm is refused before it writes', async () => {
  const { api, engine } = await source();
  const target = cloudOf().api;
  await target.add('mine');
  const before = await contentsOf(target);
  await assert.rejects(copy(api, target), /already has providers; --force/);
  await assert.rejects(copy(cloudOf().api, target, true), /the source has no providers/);
  await assert.rejects(
    copyPlacement(async () => undefined, callOf(target), true),
    /the source is no Placement/,
  );
  const old = async () => ({ versions: [{ max_version: '1.21' }] });
  await assert.rejects(copyPlacement(old, callOf(target), true), /"1.21", and a copy needs 1.28/);
  const odd = cloudOf({ hosts: [{ name: 'a', traits: ['FAST'] }] }).api;
  await assert.rejects(copy(odd, target, true), /lacks \/traits\/FAST.*take it off "a"/);
  const flavor = { vcpus: 1, ram: 1, extra_specs: { 'resources:MEMORY_MB': '0' } };
  engine.call('schedule', { requests: [{ instances: ['web/1'], flavor }] });
  await assert.rejects(copy(api, target, true), /release the guest "web\/1" first/);
  assert.deepEqual(await contentsOf(target), before);
});

test("the copy's flags are checked", async () => {
  for (const [flags, says] of [
    ['--copy-placement http://127.0.0.1:1', /needs --os-cloud/],
    ['--copy-placement billet:7443', /Give an http or https URL/],
    ['--copy-placement http://127.0.0.1:1 --apply', /cannot be used with option '--apply'/],
    ['--local --force', /go with --copy-placement/],
  ])
    assert.match((await runInProcess('import', ...flags.split(' '))).stderr, says);
});
