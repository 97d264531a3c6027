// Daemons that share a real PostgreSQL database.
import assert from 'node:assert/strict';
import { after, test } from 'node:test';
import { openStore } from '../../src/store/index.js';
import { eventually, ids, placed, placing, serve } from '../service/fixtures.js';
import { startPostgres } from '../support/postgres.js';

const postgres = await startPostgres();
after(postgres.close);

async function pair(t, options = {}) {
  const url = await postgres.database();
  const join = async (address) =>
    (await serve(t, { store: await openStore(url), address, ...options })).service;
  return { url, first: await join('ws://first'), second: await join('ws://second') };
}

test('postgres: a follower keeps up through snapshots, and takes over with all that was answered', async (t) => {
  const { first, second } = await pair(t, { config: { snapshot_after_bytes: 1 } });
  assert.deepEqual([first.role, second.role], ['leader', 'follower']);
  assert.equal((await second.call('allocations', {})).error.leader, 'ws://first');
  for (let round = 0; round < 20; round++) await first.call('schedule', placing(...ids(`vm${round}`, 50)));
  const before = await placed(first);
  await first.close();
  await eventually(() => second.role === 'leader');
  assert.equal(before.length, 1000);
  assert.deepEqual(await placed(second), before);
  assert.ok((await second.call('schedule', placing('later'))).result[0].placements);
});

test('postgres: a crash of the database is ridden out', async (t) => {
  const { first, second } = await pair(t);
  await first.call('schedule', placing('before'));
  await postgres.stop('immediate');
  const { error } = await first.call('schedule', placing('during'));
  assert.equal(error.code, 'unavailable');
  assert.deepEqual([first.role, first.ready, second.ready], ['follower', false, true]);
  await postgres.start();
  const daemons = [first, second];
  await eventually(() => daemons.every(({ ready, hasLeader }) => ready && hasLeader));
  const leaders = daemons.filter(({ role }) => role === 'leader');
  assert.equal(leaders.length, 1);
  assert.deepEqual(await placed(leaders[0]), ['before']);
});
