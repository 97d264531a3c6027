import assert from 'node:assert/strict';
import { test } from 'node:test';
import { daemonWith, host, words } from './support.js';

const { billet, client } = await daemonWith({
  hosts: [host('a', 64, 65_536), host('b', 8, 8192)],
  flavors: [{ name: 'tiny', vcpus: 1, ram: 512 }],
});
const run = (line) => billet(...words(line));
await client.schedule({
  requests: ['none', 'tiny'].map((flavor) => ({ instances: [`${flavor}-1`], flavor })),
});
await client.move({ instance: 'tiny-1', kind: 'migrate' });
await client.confirm({ instances: ['tiny-1'] });
await client.release({ instances: ['tiny-1'] });
await client.patch({ kind: 'hosts', name: 'a', enabled: false });

const placed = 'schedule guest tiny-1 placed on a';
const moves = ['move guest tiny-1 moving from a to b', 'confirm guest tiny-1 moved from a to b'];
const disabled = 'patch host a disabled: enabled';

const cases = {
  'tiny-1': [placed, ...moves, 'release guest tiny-1 released from b'],
  'none-1': ['schedule guest none-1 refused (unknown_flavor): there is no flavor "none"'],
  '--host a --since 1d': ['apply host a added', placed, ...moves, disabled],
  '--host a --since 2020-01-01 --limit 1': [disabled],
};

for (const [args, expected] of Object.entries(cases)) {
  test(`billet history ${args}`, async () => {
    const { code, stdout, stderr } = await run(`history ${args}`);
    const rows = stdout.trim().split('\n').slice(1);
    const told = rows.map((row) =>
      row.replace(/^\d{4}-\d\d-\d\d \d\d:\d\d:\d\d +\d+ +/, '').replace(/ +/g, ' '),
    );
    assert.deepEqual([code, told, stderr.includes('raise --limit')], [0, expected, args.includes('--limit')]);
  });
}

test('billet history says when there is none, and refuses a time that it cannot read', async () => {
  assert.equal((await run('history --since 2999-01-01T14:00')).stdout, 'No events.\n');
  for (const since of ['yesterday', '5', '2026-13-45']) {
    assert.match((await run(`history --since ${since}`)).stderr, /as in 30m or 7d, or a date/);
  }
});
