import assert from 'node:assert/strict';
import { test } from 'node:test';
import { fileURLToPath } from 'node:url';
import { ForkPool } from '../../src/pool/fork-pool.js';
import { load } from '../../src/store/index.js';
import { eventually, FLEET, ids, placing, serve } from '../service/fixtures.js';

const POWER_BUDGET = fileURLToPath(new URL('../../config/plugins/power-budget.js', import.meta.url));

test('real threads write a snapshot, and make the plan that the main thread would, under the same plug-ins', async (t) => {
  const hosts = FLEET.hosts.map((host, at) => ({
    ...host,
    labels: { max_watts: 500 },
    metrics: { watts: [0, 0, 450][at] },
  }));
  const flavors = FLEET.flavors.map((flavor) => ({ ...flavor, extra_specs: { 'power:watts': 100 } }));
  const config = { snapshot_after_bytes: 1, plugins: [POWER_BUDGET] };
  const { service, store } = await serve(t, { config, seed: { hosts, flavors }, forkRunner: undefined });
  await service.call('schedule', placing(...ids('vm', 300)));
  const [{ host }] = service.engine.call('allocations', {}).allocations;
  const { result } = await service.call('plan', { hosts: [host] });
  assert.ok(result.moves.length > 64);
  assert.ok(!JSON.stringify(result.moves).includes('h3'), 'h3 has no watts to spare');
  assert.deepEqual(result, service.engine.call('plan', { hosts: [host] }));

  await eventually(
    async () => (await load(store.copy())).position.manifest.began === service.engine.revision,
  );
  assert.equal((await load(store.copy())).saved.claims.size, 300);
});

test('a task whose thread fails to load is refused, not left waiting', async (t) => {
  const errors = [];
  const forks = new ForkPool({ plugins: [], pluginTimeoutMs: 1 }, (error) => errors.push(error.code));
  t.after(() => forks.close());
  forks.pool.options.filename = `${POWER_BUDGET}.missing`;
  await assert.rejects(forks.plan({}, []));
  assert.deepEqual(errors, ['ERR_MODULE_NOT_FOUND']);
});
