// The files in format-1/ are of format 1. Every later version must read them: never remake them.
import assert from 'node:assert/strict';
import { copyFileSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { DEFAULT_POLICY } from '../../src/model/policy.js';
import { CONSTRAINT_FIELDS } from '../../src/model/request.js';
import { NODE_RUNTIME } from '../../src/service/runtime.js';
import { openStore } from '../../src/store/index.js';
import { TABLES } from '../../src/store/store.js';
import { scratchDirectory } from './fixtures.js';

export const fixture = (name) => fileURLToPath(new URL(`format-1/${name}`, import.meta.url));
const { revision, allocations, ...objects } = JSON.parse(readFileSync(fixture('state.json'), 'utf8'));
export const WRITTEN_AT = Date.UTC(2026, 0, 1, 0, 0, 2);

/** Format 1 stored these too, but its allocations did not show them. */
const SHOWN_SINCE = ['boot_from_volume', ...Object.keys(CONSTRAINT_FIELDS)];

export const policy = {
  ...DEFAULT_POLICY,
  isolate_cores: true,
  pci_aliases: [{ name: 'gpu', vendor_id: '10de' }],
};
export const runtime = { ...NODE_RUNTIME, wallClock: () => WRITTEN_AT };

export async function assertHoldsAll(service) {
  const listed = await service.call('allocations', {});
  const shown = listed.result.allocations.map((each) =>
    Object.fromEntries(Object.entries(each).filter(([field]) => !SHOWN_SINCE.includes(field))),
  );
  assert.deepEqual([listed.revision, shown], [revision, allocations]);
  for (const [kind, items] of Object.entries(objects)) {
    assert.deepEqual((await service.call('list', { kind })).result, { items });
  }
}

export { revision };

export function openFormat1(t) {
  const directory = scratchDirectory(t);
  copyFileSync(fixture('billet.mdb'), join(directory, 'billet.mdb'));
  return openStore(directory);
}

/** Every kind of store holds the same rows. */
export async function fillWithFormat1(t, store) {
  const file = await openFormat1(t);
  for (const table of TABLES) {
    await store.write((await file.read(table, 0, Infinity)).map((row) => ({ table, ...row })));
  }
  await file.close();
}
