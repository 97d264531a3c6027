// The files in format-1/ are of format 1. Every later version must read them: never remake them.
import assert from 'node:assert/strict';
import { copyFileSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { fileURLToPath } from 'node:url';
import { DEFAULT_POLICY } from '../../src/model/policy.js';
import { NODE_RUNTIME } from '../../src/service/runtime.js';
import { load, openStore, readBackup, restoreBackup } from '../../src/store/index.js';
import { serve } from '../service/fixtures.js';
import { scratchDirectory } from './fixtures.js';
import { MemoryStore } from './memory-store.js';

const fixture = (name) => fileURLToPath(new URL(`format-1/${name}`, import.meta.url));
const { revision, allocations, ...objects } = JSON.parse(readFileSync(fixture('state.json'), 'utf8'));
const WRITTEN_AT = Date.UTC(2026, 0, 1, 0, 0, 2);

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

    const policy = {
      ...DEFAULT_POLICY,
      isolate_cores: true,
      pci_aliases: [{ name: 'gpu', vendor_id: '10de' }],
    };
    const runtime = { ...NODE_RUNTIME, wallClock: () => WRITTEN_AT };
    const { service } = await serve(t, { store, config: { policy }, runtime });
    assert.deepEqual(await service.call('allocations', {}), { revision, result: { allocations } });
    for (const [kind, items] of Object.entries(objects)) {
      assert.deepEqual((await service.call('list', { kind })).result, { items });
    }
    const released = await service.call('release', { instances: ['pinned'] });
    assert.deepEqual(released, { revision: revision + 1, result: { released: 1 } });
    await service.close();
  });
}
