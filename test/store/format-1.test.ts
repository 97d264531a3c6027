// The files in format-1/ are of format 1. Every later version must read them: never remake them.
import assert from 'node:assert/strict';
import { copyFileSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { fileURLToPath } from 'node:url';
import { DEFAULT_POLICY } from '../../src/model/policy.js';
import { CONSTRAINT_FIELDS } from '../../src/model/request.js';
import { NODE_RUNTIME } from '../../src/service/runtime.js';
import { load, openStore, readBackup, restoreBackup } from '../../src/store/index.js';
import { serve } from '../service/fixtures.js';
import { scratchDirectory, until } from './fixtures.js';
import { MemoryStore } from './memory-store.js';

const fixture = (name) => fileURLToPath(new URL(`format-1/${name}`, import.meta.url));
const { revision, allocations, ...objects } = JSON.parse(readFileSync(fixture('state.json'), 'utf8'));
const WRITTEN_AT = Date.UTC(2026, 0, 1, 0, 0, 2);

/** Format 1 stored these too, but its allocations did not show them. */
const SHOWN_SINCE = ['boot_from_volume', ...Object.keys(CONSTRAINT_FIELDS)];

const policy = { ...DEFAULT_POLICY, isolate_cores: true, pci_aliases: [{ name: 'gpu', vendor_id: '10de' }] };
const runtime = { ...NODE_RUNTIME, wallClock: () => WRITTEN_AT };

async function assertHoldsAll(service) {
  const listed = await service.call('allocations', {});
  const shown = listed.result.allocations.map((each) =>
    Object.fromEntries(Object.entries(each).filter(([field]) => !SHOWN_SINCE.includes(field))),
  );
  assert.deepEqual([listed.revision, shown], [revision, allocations]);
  for (const [kind, items] of Object.entries(objects)) {
    assert.deepEqual((await service.call('list', { kind })).result, { items });
  }
}

const sources = {
  store(t) {
    const directory = scratchDirectory(t);
    copyFileSync(fixture('billet.mdb'), join(directory, 'billet.mdb'));
    return openStore(directory);
  },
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
    assert.equal(saved.objects.get('hosts').get('h1').reporting, true);

    const { service } = await serve(t, { store, config: { policy }, runtime });
    await assertHoldsAll(service);
    const released = await service.call('release', { instances: ['pinned'] });
    assert.deepEqual(released, { revision: revision + 1, result: { released: 1 } });
    await service.close();
  });
}

test('format 1: a daemon that is killed after any write of the conversion leaves a store that opens whole', async (t) => {
  const [file, store] = [await sources.store(t), new MemoryStore()];
  for (const table of Object.keys(store.tables)) {
    await store.write((await file.read(table, 0, Infinity)).map((row) => ({ table, ...row })));
  }
  await file.close();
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
