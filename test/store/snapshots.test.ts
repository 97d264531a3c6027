import assert from 'node:assert/strict';
import { test } from 'node:test';
import fc from 'fast-check';
import { putBit, setBits } from '../../src/fleet/bitmap.js';
import { chunksOf } from '../../src/model/values.js';
import { SavedState } from '../../src/model/saved-state.js';
import { load, Snapshots } from '../../src/store/index.js';
import { piecesOf } from '../../src/store/pieces.js';
import { claimOf, claimsIn, commitOf, entryOf, openJournal, placing, turns, until } from './fixtures.js';
import { MemoryStore } from './memory-store.js';

/** A journal whose snapshots take a few turns to make, in pieces of a few claims or, with Infinity, of the usual size. */
async function open(store, afterBytes, claimsPerPiece = 3) {
  const { journal, saved, position } = await openJournal(store, { committed: () => snapshots.check() });
  const published = [];
  async function take(firstKey) {
    const { revision, claims } = saved;
    const pinned = claims.pin();
    const { live } = pinned;
    await turns(3);
    const pieces = [];
    for (const slots of chunksOf(setBits(live), claimsPerPiece)) {
      const some = new Int32Array(live.length);
      for (const slot of slots) putBit(some, slot, true);
      pieces.push(...piecesOf(revision, [], claims.records, some, firstKey + pieces.length));
    }
    claims.unpin(pinned);
    return { revision, pieces };
  }
  const options = {
    afterBytes,
    take,
    published: (each) => published.push({ ...each, at: journal.revision }),
    failed: assert.ifError,
  };
  const snapshots = new Snapshots(journal, position, options);
  snapshots.start();
  const change = (entry) => {
    saved.replay(entry);
    journal.append(commitOf(entry));
  };
  const settled = () => journal.settled().then(() => snapshots.settled());
  return { journal, snapshots, published, change, settled };
}

const manyClaims = (revision, length) =>
  entryOf(revision, { claims: Array.from({ length }, (_, at) => claimOf(`vm-${revision}-${at}`)) });

test('snapshots: under churn, a crash after any write leaves exactly the state of a revision', async () => {
  const ids = fc.uniqueArray(fc.nat(30).map(String), { maxLength: 4 });
  const steps = fc.array(fc.tuple(ids, ids, fc.nat(2)), { minLength: 120, maxLength: 120 });
  let overtaken = 0;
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
    overtaken += published.filter(({ began, at }) => at > began).length;
  });
  await fc.assert(property, { seed: 1, numRuns: 8 });
  assert.ok(overtaken > 8, 'the state changed under many snapshots');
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
  const { journal, change, settled, published } = await open(store, 50_000, Infinity);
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
  assert.ok([...store.tables.snapshot.values()].every((bytes) => bytes.length < 262_144));
});

test('snapshots: a commit carries more pieces when commits are large', async () => {
  const writesBeside = async (idsPerCommit) => {
    const store = new MemoryStore();
    const { journal, change, settled, published } = await open(store, 1, 10);
    const released = Array.from({ length: idsPerCommit }, (_, at) => `gone-${at}`);
    let writes = 0;
    store.onWritten = () => {
      if (published.length > 0) return;
      if (store.writes.at(-1).some(({ table }) => table === 'snapshot')) writes++;
      change(entryOf(journal.revision + 1, { released }));
    };
    change(manyClaims(1, 200));
    await settled();
    return writes;
  };
  assert.equal(await writesBeside(1), 20);
  assert.ok((await writesBeside(10_000)) <= 3);
});

test('snapshots: an unfinished one is ignored, and cleared away at the next start', async () => {
  const store = new MemoryStore();
  const first = await open(store, 1);
  first.change(manyClaims(1, 60));
  await until(() => store.tables.snapshot.size >= 3);
  first.snapshots.stop();
  await first.settled();
  assert.deepEqual(first.published, []);

  await (await open(store, Infinity)).settled();
  assert.deepEqual(await store.keys('snapshot'), []);
  assert.equal((await load(store)).saved.claims.size, 60);
});
