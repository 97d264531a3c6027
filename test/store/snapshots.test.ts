import assert from 'node:assert/strict';
import { test } from 'node:test';
import fc from 'fast-check';
import { SavedState } from '../../src/model/saved-state.js';
import { load, Snapshots } from '../../src/store/index.js';
import { claimOf, claimsIn, idsIn, entryOf, openJournal, placing, turns, until } from './fixtures.js';
import { MemoryStore } from './memory-store.js';

/** A journal with snapshots of a state that is read a few claims at a time, as it changes. */
async function open(store, afterBytes, claimsPerChunk = 3) {
  const { journal, saved, position } = await openJournal(store, { committed: () => snapshots.check() });
  const published = [];
  function* records() {
    const ids = idsIn({ saved });
    while (ids.length > 0) {
      yield entryOf(0, { claims: ids.splice(0, claimsPerChunk).flatMap((id) => saved.claims.get(id) ?? []) });
    }
  }
  const options = { afterBytes, records, published: (each) => published.push(each), failed: assert.ifError };
  const snapshots = new Snapshots(journal, position, options);
  snapshots.start();
  const change = (entry) => {
    saved.replay(entry);
    journal.append(entry);
  };
  const settled = () => journal.settled().then(() => snapshots.settled());
  return { journal, snapshots, published, change, settled };
}

const manyClaims = (revision, length) =>
  entryOf(revision, { claims: Array.from({ length }, (_, at) => claimOf(`vm-${revision}-${at}`)) });

test('snapshots: under churn, a crash after any write leaves exactly the state of a revision', async () => {
  const ids = fc.uniqueArray(fc.nat(30).map(String), { maxLength: 4 });
  const steps = fc.array(fc.tuple(ids, ids, fc.nat(2)), { minLength: 120, maxLength: 120 });
  let fuzzy = 0;
  const property = fc.asyncProperty(steps, async (steps) => {
    const store = new MemoryStore();
    const { journal, published, change, settled } = await open(store, 300);
    const crashes = [];
    store.onWritten = () => crashes.push({ left: store.copy(), acknowledged: journal.durableRevision });
    const truth = new SavedState();
    const history = [new Map()];
    for (const [released, placed, pause] of steps) {
      const revision = truth.revision + 1;
      const entry = entryOf(revision, { released, claims: placed.map((id) => claimOf(id, { revision })) });
      truth.replay(entry);
      history.push(new Map(truth.claims));
      change(entry);
      await turns(pause);
    }
    await settled();
    for (const { left, acknowledged } of crashes) {
      const { saved } = await load(left);
      assert.ok(saved.revision >= acknowledged);
      assert.deepEqual(claimsIn({ saved }), history[saved.revision]);
    }
    fuzzy += published.filter(({ began, ended }) => ended > began).length;
  });
  await fc.assert(property, { seed: 1, numRuns: 8 });
  assert.ok(fuzzy > 8, 'the state changed under many snapshots');
});

test('snapshots: one is due after the bytes configured, counted across restarts', async () => {
  const store = new MemoryStore();
  const counts = [];
  for (let revision = 1; revision <= 4; revision++) {
    const { change, settled, published } = await open(store, 400);
    change(placing(revision)); // About 140 bytes.
    await settled();
    counts.push(published.length);
  }
  assert.deepEqual(counts, [0, 0, 1, 0]);
});

test('snapshots: a big state is not written again for a small change', async () => {
  const { change, settled, published } = await open(new MemoryStore(), 1);
  change(manyClaims(1, 50));
  await settled();
  change(placing(2));
  await settled();
  assert.equal(published.length, 1);
});

test('snapshots: writes are small, and only the last snapshot and interval are kept', async () => {
  const store = new MemoryStore();
  const { journal, change, settled, published } = await open(store, 100_000, Infinity);
  for (let revision = 1; revision <= 200; revision++) {
    change(placing(revision));
    await settled();
  }
  for (const entry of [manyClaims(201, 5000), manyClaims(202, 10_000)]) {
    change(entry);
    await settled();
  }
  const { firstPiece, endPiece } = published[1];
  const pieces = Array.from({ length: endPiece - firstPiece }, (_, at) => firstPiece + at);
  assert.deepEqual(await store.keys('snapshot'), pieces);
  assert.deepEqual(await store.keys('journal'), [202]);
  assert.equal(journal.floor, 201);
  assert.equal((await load(store)).saved.claims.size, 15_200);
  assert.ok(store.writes.every((changes) => changes.length <= 65));
  assert.ok([...store.shelves.snapshot.values()].every((bytes) => bytes.length < 65_536));
});

test('snapshots: chunks are joined into fewer pieces while commits are large', async () => {
  const piecesBeside = async (idsPerCommit) => {
    const store = new MemoryStore();
    const { journal, change, settled, published } = await open(store, 1, 10);
    const released = Array.from({ length: idsPerCommit }, (_, at) => `gone-${at}`);
    store.onWritten = () => published.length === 0 && change(entryOf(journal.revision + 1, { released }));
    change(manyClaims(1, 200));
    await settled();
    return published[0].endPiece;
  };
  assert.equal(await piecesBeside(1), 20);
  assert.ok((await piecesBeside(10_000)) <= 6);
});

test('snapshots: an unfinished one is ignored, and cleared away at the next start', async () => {
  const store = new MemoryStore();
  const first = await open(store, 1);
  first.change(manyClaims(1, 60));
  await until(() => store.shelves.snapshot.size >= 3);
  first.snapshots.stop();
  await first.settled();
  assert.deepEqual(first.published, []);

  await (await open(store, Infinity)).settled();
  assert.deepEqual(await store.keys('snapshot'), []);
  assert.equal((await load(store)).saved.claims.size, 60);
});
