import assert from 'node:assert/strict';
import { mkdirSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import {
  formatChanges,
  load,
  openStore,
  readBackup,
  restoreBackup,
  takeBackup,
  writeBackup,
} from '../../src/store/index.js';
import { ids, placed, placing, serve } from '../service/fixtures.js';
import { runBillet } from '../support/daemon.js';
import { idsIn, scratchDirectory } from './fixtures.js';
import { MemoryStore } from './memory-store.js';
import { SharedDatabase } from './shared-store.js';

async function backupOf(t, guests = ['a']) {
  const { service, store } = await serve(t);
  await service.call('schedule', placing(...guests));
  return { service, store, ...(await takeBackup(store, 0)) };
}

for (const table of ['snapshot', 'journal']) {
  test(`backup: is of one revision, though a sweep takes the ${table} that it was about to read`, async (t) => {
    const { service, store } = await serve(t, { config: { snapshot_after_bytes: 1 } });
    const revisions = [];
    const churn = async (isEnough) => {
      while (!isEnough())
        revisions.push((await service.call('schedule', placing(`vm-${revisions.length}`))).revision);
    };
    await churn(() => revisions.length > 3 && !store.tables.journal.has(revisions[0]));
    let sweeps = 0;
    const overtaken = Object.create(store);
    overtaken.read = async (from, key, bytes) => {
      const { snapshot, journal } = store.tables;
      const last = service.durableRevision + 1;
      const isSwept = () =>
        service.durableRevision > last && !journal.has(last) && !(from === 'snapshot' && snapshot.has(key));
      if (from === table && sweeps++ === 0) await churn(isSwept);
      return store.read(from, key, bytes);
    };
    const { backup, contents } = await takeBackup(overtaken, 0);
    assert.ok(sweeps > 1, 'it began again');
    assert.deepEqual([contents.revision, contents.allocations], [revisions.at(-1), revisions.length]);
    const copy = new MemoryStore();
    await restoreBackup(copy, backup, 0);
    assert.deepEqual(await placed((await serve(t, { store: copy })).service), await placed(service));
  });
}

test('a tombstone outlives the journal that made it, in a snapshot and in a backup', async (t) => {
  const { service, store } = await serve(t, { config: { snapshot_after_bytes: 1 } });
  const { revision } = await service.call('release', { instances: ['late'], tombstone_ms: 600_000 });
  for (let at = 0; store.tables.journal.has(revision); at++)
    await service.call('schedule', placing(`vm-${at}`));
  const copy = new MemoryStore();
  await restoreBackup(copy, (await takeBackup(store, 0)).backup, 0);
  const { result } = await (await serve(t, { store: copy })).service.call('schedule', placing('late'));
  assert.equal(result[0].error.reason, 'released');
});

test('restore: begins above any revision that the old store can have reached, and stays exact', async (t) => {
  const { service: old, backup } = await backupOf(t, ids('vm', 1500));
  const before = (await old.call('allocations', { limit: 10_000 })).result;
  const store = new MemoryStore();
  const tenYears = 10 * 365 * 86_400_000;
  const { revision } = await restoreBackup(store, backup, tenYears);
  assert.deepEqual([revision, store.writes.length], [backup.revision + tenYears * 1000, 1]);

  const { service } = await serve(t, { store });
  assert.deepEqual(await service.call('allocations', { limit: 10_000 }), { revision, result: before });
  assert.equal((await service.call('watch', { after: backup.revision })).error.reason, 'revision_trimmed');
  await service.call('schedule', placing('new'));
  await service.call('patch', { kind: 'hosts', name: 'h1', enabled: false });
  const restarted = (await serve(t, { store: store.copy() })).service;
  const { generation } = (await restarted.call('list', { kind: 'hosts' })).result.items[0];
  const [claim] = (await restarted.call('allocations', { instances: ['new'] })).result.allocations;
  assert.deepEqual([claim.revision, generation], [revision + 1, revision + 2]);
});

const meta = (text) => [{ table: 'meta', key: 0, bytes: Buffer.from(text) }];
const targets = [
  { name: 'a used store', says: /has been used/, fill: (t, store) => serve(t, { store }) },
  {
    name: 'a restored store',
    says: /has been used/,
    fill: (_, store, backup) => restoreBackup(store, backup, 0),
  },
  { name: 'a newer store', says: /has format 3/, fill: (_, store) => store.write(meta('billet store 3')) },
  { name: 'a damaged store', says: /is damaged/, fill: (_, store) => store.write(meta('?')) },
];
for (const { name, says, fill } of targets) {
  test(`restore: refuses ${name}, and writes nothing`, async (t) => {
    const { backup } = await backupOf(t);
    const store = new MemoryStore();
    await fill(t, store, backup);
    store.writes.length = 0;
    await assert.rejects(restoreBackup(store, backup, 0), says);
    assert.deepEqual(store.writes, []);
  });
}

test('restore: refuses an empty shared store while a daemon leads it, and fills it afterwards', async (t) => {
  const { backup } = await backupOf(t);
  const database = new SharedDatabase();
  const leader = database.connect();
  await leader.claim('ws://leader');
  await leader.write(formatChanges());
  await assert.rejects(restoreBackup(database.connect(), backup, 0), /in use by another billet daemon/);
  await leader.close();
  await restoreBackup(database.connect(), backup, 0);
  assert.deepEqual(idsIn(await load(database.rows)), ['a']);
});

const asText = (change) => (bytes) => Buffer.from(change(bytes.toString('latin1')), 'latin1');
const spoilt = [
  { name: 'cut short', spoil: (bytes) => bytes.subarray(0, -40), says: /is damaged: it fails its checksum/ },
  { name: 'cut to its title', spoil: (bytes) => bytes.subarray(0, 16), says: /is damaged/ },
  { name: 'with a byte changed', spoil: asText((text) => text.replace('h1', 'h9')), says: /is damaged/ },
  {
    name: 'with other line ends',
    spoil: asText((text) => text.replaceAll('\n', '\r\n')),
    says: /is damaged/,
  },
  { name: 'of a newer format', spoil: asText((text) => text.replace('2', '3')), says: /has format 3/ },
  { name: 'that is empty', spoil: () => '', says: /is not a backup/ },
];
for (const { name, spoil, says } of spoilt) {
  test(`backup: a file ${name} is refused`, async (t) => {
    const path = join(scratchDirectory(t), 'backup');
    await writeBackup(path, (await backupOf(t)).backup);
    writeFileSync(path, spoil(readFileSync(path)));
    await assert.rejects(readBackup(path), says);
  });
}

test('backup: replaces an earlier backup and nothing else, and leaves no other file', async (t) => {
  const directory = scratchDirectory(t);
  const { backup } = await backupOf(t);
  for (const takenAt of [1, 2]) await writeBackup(join(directory, 'backup'), { ...backup, takenAt });
  assert.equal((await readBackup(join(directory, 'backup'))).takenAt, 2);
  writeFileSync(join(directory, 'notes'), 'mine');
  mkdirSync(join(directory, 'folder'));
  for (const name of ['notes', 'folder'])
    await assert.rejects(writeBackup(join(directory, name), backup), /not a backup/);
  await assert.rejects(
    writeBackup(join(directory, 'missing', 'backup'), backup),
    /cannot write the backup.*ENOENT/,
  );
  assert.deepEqual(readdirSync(directory).sort(), ['backup', 'folder', 'notes']);
});

test('the commands copy a store that is being served, and refuse to restore into it', async (t) => {
  const directory = scratchDirectory(t);
  const [live, copy, file] = ['live', 'copy', 'backup'].map((name) => join(directory, name));
  const { service } = await serve(t, { store: await openStore(live) });
  await service.call('schedule', placing('a', 'b'));
  const { stdout } = await runBillet('backup', file, '--data', live);
  assert.equal(
    stdout,
    `Wrote 3 hosts, 1 flavor and 2 allocations to ${file}, as of revision ${service.durableRevision}.\n`,
  );

  const [refused, missing, restored] = await Promise.all([
    runBillet('restore', file, '--data', live),
    runBillet('backup', file, '--data', join(directory, 'typo')),
    runBillet('restore', file, '--data', copy, '--json'),
  ]);
  assert.match(refused.stderr, /^error: .* is in use by another billet daemon\n$/);
  assert.match(missing.stderr, /^error: there is no store at /);
  assert.deepEqual(
    [refused.code, missing.code, readdirSync(directory).sort()],
    [1, 1, ['backup', 'copy', 'live']],
  );
  const second = (await serve(t, { store: await openStore(copy) })).service;
  assert.deepEqual(
    [second.engine.revision, await placed(second)],
    [JSON.parse(restored.stdout).revision, ['a', 'b']],
  );
  await Promise.all([service.close(), second.close()]);
});
