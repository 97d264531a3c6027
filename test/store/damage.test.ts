// BILLET_SEED chooses other flips, and BILLET_SEEDS multiplies how many there are.
import assert from 'node:assert/strict';
import {
  cpSync,
  mkdtempSync,
  readdirSync,
  readFileSync,
  rmSync,
  statSync,
  truncateSync,
  writeFileSync,
} from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { after, before, test } from 'node:test';
import { isDeepStrictEqual } from 'node:util';
import { checkStore, load, openStore, readStore, restoreBackup, takeBackup } from '../../src/store/index.js';
import { Dice, runs } from '../properties/dice.js';
import { eventually, ids, placing, serve } from '../service/fixtures.js';
import { claimsIn, commitOf, entryOf, claimOf, openJournal, scratchDirectory } from './fixtures.js';

// Each flip that a daemon starts with is followed by synced writes, which take no time there.
const root = mkdtempSync(
  join(statSync('/dev/shm', { throwIfNoEntry: false }) ? '/dev/shm' : tmpdir(), 'billet-test-'),
);
const sound = join(root, 'sound');
let acknowledged;
let pageBytes;

/** It has a snapshot, older and newer journal, small and large records, and free pages. */
before(async () => {
  const store = await openStore(sound);
  const { service } = await serve({ after() {} }, { store, config: { snapshot_after_bytes: 25_000 } });
  for (let round = 0; round < 150; round++) {
    await service.call(
      'schedule',
      placing(...ids(`vm-${round}-with-a-longer-name`, round % 50 === 20 ? 300 : 1)),
    );
    if (round % 7 === 6)
      await service.call('release', { instances: [`vm-${round - 3}-with-a-longer-name-0`] });
  }
  await eventually(async () => (await load(store)).position.manifest.floor > 0);
  await service.call('schedule', placing('last'));
  await service.close();
  acknowledged = await stateOf(sound);
  pageBytes = readFileSync(join(sound, 'billet.mdb')).readUInt32LE(48);
});
after(() => rmSync(root, { recursive: true }));

async function using(opening, use) {
  const store = await opening;
  try {
    return await use(store);
  } finally {
    await store.close();
  }
}

const essenceOf = ({ saved }) => [saved.revision, claimsIn({ saved }), saved.unpackHosts().objects];
const stateOf = (directory) => using(openStore(directory), async (store) => essenceOf(await load(store)));
const check = (directory) => using(readStore(directory, { asDaemonWould: true }), checkStore);

function copyOfSound() {
  const copy = join(root, 'copy');
  rmSync(copy, { recursive: true, force: true });
  cpSync(sound, copy, { recursive: true });
  return copy;
}

function flip(path, bit) {
  const bytes = readFileSync(path);
  bytes[bit >> 3] ^= 1 << (bit & 7);
  writeFileSync(path, bytes);
}

/** A damaged list of free pages, or a damaged old record, would do its harm only when the store is written to. */
async function assertSurvivesWrites(directory) {
  const [revision, claims, objects] = acknowledged;
  const added = [300, 1, 20].map((count, at) =>
    ids(`new-${at}-with-a-longer-name`, count).map((id) => claimOf(id)),
  );
  await using(openStore(directory), async (store) => {
    const { journal, position } = await openJournal(store);
    const old = (await store.keys('journal', 0, 1000)).filter((key) => key <= position.manifest.began);
    for (const claims of added) {
      journal.append(commitOf(entryOf(journal.revision + 1, { claims })));
      await journal.carry(old.splice(0, 30).map((key) => ({ table: 'journal', key })));
    }
  });
  const all = new Map([...claims, ...added.flat().map((claim) => [claim.instance, claim])]);
  assert.deepEqual(await stateOf(directory), [revision + added.length, all, objects]);
}

/** Whether a daemon refused the store. If it did not, it must have all that was acknowledged, and keep it. */
async function isRefused(directory) {
  const verdict = await check(directory).catch((error) => error);
  const state = await stateOf(directory).catch((error) => error);
  if (state instanceof Error) {
    assert.deepEqual([state.name, verdict.message], ['StoreError', state.message]);
    return true;
  }
  assert.ok(isDeepStrictEqual(state, acknowledged), 'it opened with another state');
  assert.equal(verdict.contents.revision, acknowledged[0]);
  await assertSurvivesWrites(directory);
  return false;
}

const { seed, numRuns } = runs(30);
const pageOf = (dice, bytes) => dice.between(0, bytes / pageBytes - 1) * pageBytes;

/** Each gives a file, and a byte of it. Most of a store is values or free, so lmdb's own bytes get more than their share. */
const targets = {
  'any file': (dice, files) => ((file) => [file, dice.between(0, statSync(file).size - 1)])(dice.pick(files)),
  "lmdb's headers": (dice, _, file) => [file, dice.between(0, 1) * pageBytes + dice.between(16, 159)],
  'the start of a page': (dice, _, file) => [file, pageOf(dice, statSync(file).size) + dice.between(0, 40)],
  'the end of a page': (dice, _, file) => [
    file,
    pageOf(dice, statSync(file).size) + pageBytes - dice.between(1, 120),
  ],
};

for (const [name, target] of Object.entries(targets)) {
  test(`damage: a bit that flips in ${name} is refused, or changes no claim`, async (t) => {
    const dice = new Dice(seed);
    let refused = 0;
    for (let run = 0; run < numRuns; run++) {
      const copy = copyOfSound();
      const files = readdirSync(copy, { recursive: true }).map((each) => join(copy, each));
      const [file, byte] = target(
        dice,
        files.filter((each) => statSync(each).isFile()).sort(),
        join(copy, 'billet.mdb'),
      );
      const bit = byte * 8 + dice.between(0, 7);
      flip(file, bit);
      refused += await isRefused(copy).catch((cause) => {
        throw new Error(`bit ${bit & 7} of byte ${byte} of ${file}, under seed ${seed}`, { cause });
      });
    }
    t.diagnostic(`${refused} of ${numRuns} were refused`);
    assert.ok(refused > 0);
  });
}

/** lmdb then starts from the commit before the last, which is sound in itself. */
function loseLastCommit(file) {
  const bytes = readFileSync(file);
  const [older] = [152, pageBytes + 152].sort((a, b) => bytes.readUInt32LE(a) - bytes.readUInt32LE(b));
  bytes.writeUInt32LE(bytes.readUInt32LE(older) + 2, older);
  writeFileSync(file, bytes);
}

async function putBackEarlierCopy(file, directory) {
  const earlier = readFileSync(file);
  await assertSurvivesWrites(directory);
  writeFileSync(file, earlier);
}

const harms = [
  { name: 'is removed', harm: (file) => rmSync(file), says: /the file is missing, though billet.last says/ },
  { name: 'is cut to nothing', harm: (file) => truncateSync(file), says: /the file is empty, though/ },
  { name: 'is cut within its header', harm: (file) => truncateSync(file, 100), says: /cut short/ },
  { name: 'is cut to its headers', harm: (file) => truncateSync(file, 2 * pageBytes), says: /cut short/ },
  {
    name: 'is zeroed',
    harm: (file) => writeFileSync(file, readFileSync(file).fill(0)),
    says: /not an LMDB file/,
  },
  {
    name: 'is an earlier copy',
    harm: putBackEarlierCopy,
    says: /has lost its tail: it ends at revision \d+, but had/,
  },
];

for (const { name, harm, says } of harms) {
  test(`damage: a store whose file ${name} is refused, and left as it is`, async () => {
    const copy = copyOfSound();
    const file = join(copy, 'billet.mdb');
    await harm(file, copy);
    const left = () => statSync(file, { throwIfNoEntry: false }) && readFileSync(file);
    const before = left();
    await assert.rejects(stateOf(copy), { name: 'StoreError', message: says });
    await assert.rejects(check(copy), { name: 'StoreError', message: says });
    assert.deepEqual(left(), before);
  });
}

test('damage: a lost last commit is refused, until the note is removed to accept the loss', async () => {
  const copy = copyOfSound();
  await assertSurvivesWrites(copy);
  loseLastCommit(join(copy, 'billet.mdb'));
  await assert.rejects(stateOf(copy), /has lost its tail/);
  rmSync(join(copy, 'billet.last'));
  assert.equal((await stateOf(copy))[0], acknowledged[0] + 2);
});

test('damage: a restored store is refused if it loses its only write', async (t) => {
  const { backup } = await using(readStore(sound), (store) => takeBackup(store, 0));
  const directory = scratchDirectory(t);
  await using(openStore(directory), (store) => restoreBackup(store, backup, 0));
  assert.deepEqual(await stateOf(directory), acknowledged);
  loseLastCommit(join(directory, 'billet.mdb'));
  await assert.rejects(stateOf(directory), /it is empty, though it has been written to/);
});

test('damage: a backup can still be taken if only the list of free pages is damaged', async () => {
  const copy = copyOfSound();
  for (const meta of [0, pageBytes]) flip(join(copy, 'billet.mdb'), (meta + 88) * 8 + 20);
  await assert.rejects(stateOf(copy), /is damaged: lmdb's index names page/);
  const { contents } = await using(readStore(copy), (store) => takeBackup(store, 0));
  assert.equal(contents.allocations, acknowledged[1].size);
});

test('damage: a check finds a bad record from before the snapshot, which a daemon does not read', async () => {
  const copy = copyOfSound();
  assert.deepEqual((await check(copy)).faults, []);
  await using(openStore(copy), async (store) => {
    const [key] = await store.keys('journal', (await load(store)).position.manifest.floor + 1, 1);
    await store.write([{ table: 'journal', key }]);
  });
  assert.match((await check(copy)).faults.join(), /has a gap after revision \d+, so no watch can resume/);
  assert.deepEqual(await stateOf(copy), acknowledged);
});
