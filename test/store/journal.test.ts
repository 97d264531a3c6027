import assert from 'node:assert/strict';
import { test } from 'node:test';
import { load } from '../../src/store/index.js';
import { manifestChange, NO_SNAPSHOT } from '../../src/store/manifest.js';
import { commitOf, entryOf, idsIn, openJournal, placing, turns } from './fixtures.js';
import { MemoryStore } from './memory-store.js';

async function storeOf(commits) {
  const store = new MemoryStore();
  const { journal } = await openJournal(store);
  for (let revision = 1; revision <= commits; revision++) {
    journal.append(commitOf(placing(revision)));
    await journal.settled();
  }
  return { store, journal };
}

test('journal: one write is in flight, and what arrives meanwhile shares the next', async () => {
  const { store, journal } = await storeOf(0);
  const release = store.hold();
  journal.append(commitOf(placing(1)));
  journal.append(commitOf(placing(2)));
  await turns();
  for (const revision of [3, 4, 5]) {
    journal.append(commitOf(placing(revision)));
    await turns();
  }
  assert.equal(store.writes.length, 2);
  assert.equal(journal.durableRevision, 0);
  release();
  await journal.settled();
  assert.equal(journal.durableRevision, 5);
  assert.deepEqual(await store.keys('journal'), [2, 5]);
  assert.deepEqual(idsIn(await load(store)), ['vm-1', 'vm-2', 'vm-3', 'vm-4', 'vm-5']);
});

test('journal: nothing is written after a failed commit', async () => {
  const store = new MemoryStore();
  const failures = [];
  const { journal } = await openJournal(store, { failed: (error) => failures.push(error.message) });
  const release = store.hold();
  journal.append(commitOf(placing(1)));
  await turns();
  journal.append(commitOf(placing(2)));
  release(new Error('disk full'));
  await turns();
  journal.append(commitOf(placing(3)));
  assert.equal(await journal.carry([manifestChange(NO_SNAPSHOT)]), false);
  await turns();
  assert.deepEqual(failures, ['disk full']);
  assert.equal(journal.durableRevision, 0);
  assert.deepEqual(await store.keys('journal'), []);
});

test('journal: an entry out of order is a bug', async () => {
  const { journal } = await storeOf(1);
  assert.throws(() => journal.append(commitOf(placing(3))), /revision 3 was appended after 1/);
});

test('journal: what it carries rides with the last entry appended before it, never sooner', async () => {
  const { store, journal } = await storeOf(0);
  const released = Array.from({ length: 9000 }, (_, at) => `vm-${at}`);
  for (const revision of [1, 2, 3]) journal.append(commitOf(entryOf(revision, { released })));
  await journal.carry([manifestChange(NO_SNAPSHOT)]);
  const written = store.writes.slice(1).map((changes) => changes.map(({ table, key }) => `${table} ${key}`));
  assert.deepEqual(written, [['journal 1'], ['journal 2'], ['journal 3', 'meta 1']]);
});

test('journal: history is read back from any revision, and never across a gap', async () => {
  const { store, journal } = await storeOf(4);
  const stored = (revision) => ({ ...placing(revision), departures: [] });
  assert.deepEqual(await journal.read(1), [2, 3, 4].map(stored));
  assert.deepEqual(await journal.read(3), [stored(4)]);
  store.tables.journal.delete(2);
  await assert.rejects(journal.read(0), /gap after revision 0/);
  journal.floor = 2;
  assert.equal(await journal.read(1), undefined);
});

const setManifest = ({ meta }, fields) => meta.set(1, manifestChange({ ...NO_SNAPSHOT, ...fields }).bytes);

const faults = [
  { name: 'a gap', harm: ({ journal }) => journal.delete(2), cause: /damaged: .* revision 3 follows 1/ },
  { name: 'a lost beginning', harm: ({ journal }) => journal.delete(1), cause: /revision 2 follows 0/ },
  {
    name: 'a flipped bit',
    harm: ({ journal }) => (journal.get(2)[10] ^= 1),
    cause: /journal record 2 fails its checksum/,
  },
  {
    name: 'an emptied record',
    harm: ({ journal }) => journal.set(3, Buffer.alloc(0)),
    cause: /record 3 fails/,
  },
  {
    name: 'a misplaced record',
    harm: ({ journal }) => journal.set(3, journal.get(2)),
    cause: /record 3 fails/,
  },
  { name: 'a damaged manifest', harm: ({ meta }) => (meta.get(1)[5] ^= 1), cause: /meta record 1 fails/ },
  { name: 'no manifest', harm: ({ meta }) => meta.delete(1), cause: /manifest is missing/ },
  { name: 'no format', harm: ({ meta }) => meta.clear(), cause: /does not say which format/ },
  {
    name: 'a newer format',
    harm: ({ meta }) => meta.set(0, Buffer.from('billet store 3')),
    cause: /has format 3, .* only up to format 2: run a newer billet/,
  },
  {
    name: 'a lost piece',
    harm: (all) => setManifest(all, { endPiece: 1 }),
    cause: /snapshot record 0 is missing/,
  },
  {
    name: 'a lost end',
    harm: (all) => setManifest(all, { ended: 4 }),
    cause: /ends at revision 3, .* up to 4/,
  },
];

for (const { name, harm, cause } of faults) {
  test(`load: a store with ${name} is refused and left untouched`, async () => {
    const store = (await storeOf(3)).store.copy();
    harm(store.tables);
    await assert.rejects(load(store), { name: 'StoreError', message: cause });
    assert.deepEqual(store.writes, []);
  });
}
