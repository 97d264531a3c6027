import assert from 'node:assert/strict';
import { test } from 'node:test';
import { load, readBackup, restoreBackup } from '../../src/store/index.js';
import { serve } from '../service/fixtures.js';
import { until } from './fixtures.js';
import {
  assertHoldsAll,
  fillWithFormat1,
  fixture,
  openFormat1,
  policy,
  revision,
  runtime,
  WRITTEN_AT,
} from './format-1.js';
import { MemoryStore } from './memory-store.js';

const sources = {
  store: openFormat1,
  async backup() {
    const store = new MemoryStore();
    await restoreBackup(store, await readBackup(fixture('billet.backup')), WRITTEN_AT);
    return store;
  },
};

for (const [name, open] of Object.entries(sources)) {
  test(`format 1: its ${name} opens with all that it held, and can be written to`, async (t) => {
    const store = await open(t);
    const { saved } = await load(store);
    const details = [...saved.claims.values()].flatMap((claim) => Object.keys(claim.details ?? {}));
    const everyDetail = 'alternates cohort constraints ended expiresAt hasRun move owner retried';
    assert.equal([...new Set(details)].sort().join(' '), everyDetail);
    assert.equal(saved.unpackHosts().objects.get('hosts').get('h1').reporting, true);

    const { service } = await serve(t, { store, config: { policy }, runtime });
    await assertHoldsAll(service);
    const released = await service.call('release', { instances: ['pinned'] });
    assert.deepEqual(released, { revision: revision + 1, result: { released: 1 } });
    await service.close();
  });
}

test('format 1: a daemon that is killed after any write of the conversion leaves a store that opens whole', async (t) => {
  const store = new MemoryStore();
  await fillWithFormat1(t, store);
  const crashes = [store.copy()];
  store.onWritten = () => crashes.push(store.copy());
  // The first snapshot replaces the old one, and the old journal is still there for watchers.
  const oldPieces = await store.keys('snapshot');
  const { service } = await serve(t, { store, config: { policy, snapshot_after_bytes: 1 }, runtime });
  await until(
    () => store.tables.snapshot.size > 0 && oldPieces.every((key) => !store.tables.snapshot.has(key)),
  );
  await service.close();

  const formats = [];
  for (const left of crashes) {
    formats.push((await load(left)).position.format);
    const { service } = await serve(t, { store: left, config: { policy }, runtime });
    await assertHoldsAll(service);
    await service.close();
  }
  assert.deepEqual([formats[0], new Set(formats.slice(1))], [1, new Set([2])]);
  assert.ok(crashes.length > 3);
});
