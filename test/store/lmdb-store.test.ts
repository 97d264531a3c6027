import assert from 'node:assert/strict';
import { spawn, spawnSync } from 'node:child_process';
import { once } from 'node:events';
import { readdirSync, readFileSync, statSync, truncateSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { fileURLToPath } from 'node:url';
import { openLmdbStore } from '../../src/store/index.js';
import { scratchDirectory, until } from './fixtures.js';

const WRITER = ['--import', 'tsx', fileURLToPath(new URL('writer.ts', import.meta.url))];
const row = (key, size = 3) => ({ key, bytes: Buffer.alloc(size, key) });

test('lmdb: rows come back by table and in order, after reopening', async (t) => {
  const directory = join(scratchDirectory(t), 'new', 'data.d');
  const keys = [0, 2, 255, 256, 2 ** 32, 2 ** 53 - 1];
  const first = await openLmdbStore(directory);
  await first.write(keys.toReversed().map((key) => ({ table: 'snapshot', ...row(key) })));
  await first.write([
    { table: 'journal', ...row(1) },
    { table: 'snapshot', key: 2 },
  ]);
  await Promise.all([first.close(), first.close()]);

  const store = await openLmdbStore(directory);
  assert.deepEqual(await store.keys('snapshot', 0, 10), keys.toSpliced(1, 1));
  assert.deepEqual(await store.keys('snapshot', 1, 2), [255, 256]);
  assert.deepEqual(await store.read('snapshot', 0, 4), [row(0), row(255)]);
  assert.deepEqual(await store.read('journal', 0, Infinity), [row(1)]);
  assert.deepEqual(await store.read('meta', 0, Infinity), []);
  await store.close();
});

test('lmdb: other files in the directory are left alone', async (t) => {
  const directory = scratchDirectory(t);
  writeFileSync(join(directory, 'nova.conf'), '[DEFAULT]');
  await (await openLmdbStore(directory)).close();
  assert.deepEqual(readdirSync(directory).sort(), ['billet.mdb', 'billet.mdb-lock', 'nova.conf']);
});

test('lmdb: a second daemon is refused, and after SIGKILL the store opens at once with all its writes', async (t) => {
  const directory = scratchDirectory(t);
  const child = spawn(process.execPath, [...WRITER, directory], { stdio: ['ignore', 'pipe', 'inherit'] });
  t.after(() => child.kill('SIGKILL'));
  let output = '';
  child.stdout.on('data', (data) => (output += data));
  await until(() => output.includes('\n20\n'));
  await assert.rejects(openLmdbStore(directory), /billet\.mdb is in use by another billet daemon/);
  child.kill('SIGKILL');
  await once(child, 'close');

  const store = await openLmdbStore(directory);
  const acknowledged = output.trim().split('\n').map(Number);
  assert.deepEqual(await store.keys('journal', 0, acknowledged.length), acknowledged);
  await assert.rejects(openLmdbStore(directory), /in use/);
  await store.close();
});

test('lmdb: once the disk has refused a write, even one that would fit is refused', async (t) => {
  const directory = scratchDirectory(t);
  const limited = ['-c', 'ulimit -f 1000 && exec "$@"', 'sh', process.execPath, ...WRITER, directory];
  const { status, stdout } = spawnSync('sh', limited, { encoding: 'utf8' });
  assert.equal(status, 0);
  const lines = stdout.trim().split('\n');
  for (const line of lines.splice(-2))
    assert.match(line, /^cannot write to the store at .*: (?!Commit failed)/);
  const store = await openLmdbStore(directory);
  assert.deepEqual(await store.keys('journal', 0, 1000), lines.map(Number));
  await store.close();
});

const faults = [
  { name: 'is cut short', harm: (path) => truncateSync(path, statSync(path).size / 2), cause: /cut short/ },
  {
    name: 'is of another kind',
    harm: (path) => writeFileSync(path, 'x'.repeat(50_000)),
    cause: /not an LMDB file/,
  },
];

for (const { name, harm, cause } of faults) {
  test(`lmdb: a file that ${name} is refused and left untouched`, async (t) => {
    const directory = scratchDirectory(t);
    const store = await openLmdbStore(directory);
    for (let key = 1; key <= 20; key++) await store.write([{ table: 'journal', ...row(key, 20_000) }]);
    await store.close();
    harm(store.name);
    const before = readFileSync(store.name);
    await assert.rejects(openLmdbStore(directory), { name: 'StoreError', message: cause });
    assert.ok(readFileSync(store.name).equals(before));
  });
}

test('lmdb: a file in place of the directory is named as the cause', async (t) => {
  const path = join(scratchDirectory(t), 'file');
  writeFileSync(path, '');
  await assert.rejects(openLmdbStore(path), /cannot open the store at .*file.*EEXIST/);
});
