// The store, its lease, and daemons that share it, on a real PostgreSQL.
import assert from 'node:assert/strict';
import { once } from 'node:events';
import { readFileSync, writeFileSync } from 'node:fs';
import { connect, createServer } from 'node:net';
import { join } from 'node:path';
import { after, describe, test } from 'node:test';
import { inspect } from 'node:util';
import { LEASE_MS, load, openStore, readStore, StoreOutage } from '../../src/store/index.js';
import { eventually, ids, placed, placing, serve } from '../service/fixtures.js';
import { claimsIn, scratchDirectory } from '../store/fixtures.js';
import { assertHoldsAll, fillWithFormat1, policy, runtime } from '../store/format-1.js';
import { runBillet } from '../support/daemon.js';
import { query, startPostgres } from '../support/postgres.js';

const postgres = await startPostgres({
  synchronous_commit: 'off',
  default_transaction_isolation: 'serializable',
});
after(postgres.close);

async function storeAt(t, url) {
  const store = await openStore(url);
  t.after(() => store.close());
  return store;
}

async function leading(t, url) {
  const store = await storeAt(t, url);
  assert.deepEqual(await store.lease.claim('ws://first'), { won: true });
  return store;
}

async function pair(t, options = {}) {
  const url = await postgres.database();
  const join = async (address) =>
    (await serve(t, { store: await openStore(url), address, ...options })).service;
  return { url, first: await join('ws://first'), second: await join('ws://second') };
}

const put = (key, text = 'x', table = 'journal') => ({ table, key, bytes: Buffer.from(text) });
const expire = (url) => query(url, `UPDATE billet_lease SET expires = '-infinity'`);
const wins = (store) => eventually(async () => (await store.lease.claim('ws://second')).won);

/** A way to the server that can withhold the end of a statement: its Sync, which is what commits it. */
async function stallingRelay(t, url) {
  const SYNC = Buffer.from('S\0\0\0\x04');
  const relay = { stalls: false };
  const server = createServer((near) => {
    const far = connect(postgres.port, '127.0.0.1');
    t.after(() => far.destroy());
    near.on('data', (bytes) =>
      far.write(relay.stalls && bytes.subarray(-5).equals(SYNC) ? bytes.subarray(0, -5) : bytes),
    );
    far.on('data', (bytes) => relay.stalls || near.write(bytes));
    for (const socket of [near, far]) socket.on('error', () => {});
  }).listen(0, '127.0.0.1');
  t.after(() => server.close());
  await once(server, 'listening');
  return Object.assign(relay, { url: url.replace(`:${postgres.port}`, `:${server.address().port}`) });
}

describe('postgres', { concurrency: 4 }, () => {
  test('a leader frozen in mid-statement blocks no takeover, commits nothing, and gives up', async (t) => {
    const url = await postgres.database();
    const relay = await stallingRelay(t, url);
    const [first, second] = [await leading(t, relay.url), await storeAt(t, url)];
    relay.stalls = true;
    const write = assert.rejects(first.write([put(1)]), new RegExp(`no answer in ${LEASE_MS} ms`));
    const isLocked = async () =>
      (await query(url, 'SELECT FROM billet_lease FOR UPDATE SKIP LOCKED')).length === 0;
    await eventually(isLocked);
    await wins(second);
    await write;
    assert.deepEqual(await second.keys('journal', 0, 9), []);
  });

  test('rows are put, replaced, deleted and paged', async (t) => {
    const store = await leading(t, await postgres.database());
    const big = Buffer.alloc(3_000_000, 'ab\0\xff', 'latin1');
    await store.write([
      put(1, 'one'),
      put(2, ''),
      put(3),
      put(2 ** 53 - 1, big),
      put(3, 'other', 'snapshot'),
    ]);
    await store.write([put(1, 'uno'), { table: 'journal', key: 3 }, { table: 'journal', key: 4 }]);
    const rows = [
      [1, 'uno'],
      [2, ''],
      [2 ** 53 - 1, big],
    ].map(([key, text]) => ({ key, bytes: Buffer.from(text) }));
    assert.deepEqual(await store.read('journal', 0, Infinity), rows);
    assert.deepEqual(await store.read('journal', 0, 3), rows.slice(0, 1));
    assert.deepEqual(await store.read('journal', 2, 1), rows.slice(1));
    assert.deepEqual([await store.keys('journal', 0, 2), await store.keys('snapshot', 0, 9)], [[1, 2], [3]]);
  });

  test('a store whose last rows were deleted is refused', async (t) => {
    const url = await postgres.database();
    const store = await openStore(url);
    const { service } = await serve(t, { store });
    const { revision } = await service.call('schedule', placing('a'));
    await eventually(async () => (await store.lastRevision()) === revision);
    await service.close();
    assert.match((await runBillet('check', '--store', url)).stdout, /no damage/);
    await query(url, `DELETE FROM billet_records WHERE shelf = 3 AND key = ${revision}`);
    await assert.rejects(
      serve(t, { store: await openStore(url) }),
      /has lost its tail: it ends at revision 1,/,
    );
    assert.match((await runBillet('check', '--store', url)).stderr, /has lost its tail/);
  });

  test('a commit reads no other rows, though it was planned for an empty table', async (t) => {
    const url = await postgres.database();
    const store = await leading(t, url);
    await query(url, 'VACUUM ANALYZE billet_records');
    for (let key = 1; key <= 50; key++)
      await store.write([put(key, 'x', 'history'), { table: 'snapshot', key }]);
    await store.close();
    const counts = `SELECT seq_tup_read + idx_tup_fetch AS fetched FROM pg_stat_user_tables WHERE n_tup_ins = 50`;
    await eventually(async () => (await query(url, counts)).length === 1);
    assert.deepEqual(await query(url, counts), [{ fetched: '0' }]);
  });

  test('of daemons that start together on a new database, one wins', async (t) => {
    const url = await postgres.database();
    const stores = await Promise.all(ids('store', 5).map(() => storeAt(t, url)));
    const standings = await Promise.all(stores.map((store, at) => store.lease.claim(`ws://${at}'`)));
    const winner = standings.findIndex(({ won }) => won);
    assert.equal(standings.filter(({ won }) => won).length, 1);
    assert.deepEqual(await stores.at(winner - 1).lease.claim('x'), { won: false, leader: `ws://${winner}'` });
  });

  test('those who race for a lease do not end the session of the one that won', async (t) => {
    const url = await postgres.database();
    const stores = await Promise.all(ids('store', 5).map(() => storeAt(t, url)));
    for (let race = 0; race < 100; race++) {
      await expire(url);
      const standings = await Promise.all(stores.map((store) => store.lease.claim('ws://any')));
      const winners = stores.filter((_, at) => standings[at].won);
      assert.equal(winners.length, 1);
      await winners[0].write([]);
    }
  });

  for (const changes of [[], [put(1)]]) {
    test(`after a takeover, the old holder's write of ${changes.length} rows is refused`, async (t) => {
      const url = await postgres.database();
      const second = await storeAt(t, url);
      await second.lease.claim('ws://second');
      await expire(url);
      const first = await leading(t, url);
      await assert.rejects(second.write(changes), /lease .* has been lost/);
      assert.deepEqual(await first.keys('journal', 0, 9), []);
    });
  }

  test('a lease ends with its session, and writes renew it', async (t) => {
    const url = await postgres.database();
    const [first, second] = [await leading(t, url), await storeAt(t, url)];
    await query(url, `UPDATE billet_lease SET expires = 'infinity'`);
    await first.close();
    await wins(second);
    await expire(url);
    const isLive = async () =>
      (await query(url, 'SELECT FROM billet_lease WHERE expires > now()')).length === 1;
    await eventually(() => second.write([]).then(isLive));
  });

  test("a holder whose idle session was ended writes nothing, and gives the server's words", async (t) => {
    const url = await postgres.database();
    const store = await leading(t, url);
    const sessions = `pg_stat_activity WHERE datname = current_database() AND application_name = 'billet'`;
    await query(url, `SELECT pg_terminate_backend(pid, 10000) FROM ${sessions}`);
    await assert.rejects(store.write([put(1)]), /terminating connection due to administrator command/);
    assert.deepEqual(await store.keys('journal', 0, 9), []);
  });

  test("commits are synchronous, whatever the server's default", async (t) => {
    const url = await postgres.database();
    const store = await leading(t, url);
    await query(
      url,
      `ALTER TABLE billet_records ADD setting text DEFAULT current_setting('synchronous_commit')`,
    );
    await store.write([put(1)]);
    assert.deepEqual(await query(url, 'SELECT setting FROM billet_records'), [{ setting: 'on' }]);
  });

  test('a follower keeps up through snapshots, and takes over with all that was answered', async (t) => {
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

  test('history outlasts the journal and the leader, within its size', async (t) => {
    const config = { snapshot_after_bytes: 5000, history_bytes: 65_536 };
    const { url, first, second } = await pair(t, { config });
    const sizeOf = async (shelf) =>
      Number(
        (await query(url, `SELECT sum(length(bytes)) FROM billet_records WHERE shelf = ${shelf}`))[0].sum,
      );
    const typesOf = async (instance) =>
      (await second.call('history', { instance })).result.events.map(({ type }) => type);
    const churn = async (service, prefix, rounds) => {
      for (const round of ids(prefix, rounds)) {
        await service.call('schedule', placing(...ids(round, 100)));
        await service.call('release', { instances: ids(round, 100) });
      }
    };
    await churn(first, 'a', 8);
    await eventually(async () => (await sizeOf(5)) > 0);
    await first.close();
    await eventually(() => second.role === 'leader');
    for (const id of ['a-0-0', 'a-7-99']) assert.deepEqual(await typesOf(id), ['placed', 'released']);
    await churn(second, 'b', 40);
    await eventually(async () => (await typesOf('a-0-0')).length === 0 && (await sizeOf(5)) <= 65_536);
    assert.deepEqual(await typesOf('b-39-0'), ['placed', 'released']);
  });

  test('a backup moves a served store from PostgreSQL to lmdb and back', async (t) => {
    const { url, first } = await pair(t);
    await first.call('schedule', placing(...ids('vm', 2000)));
    const [folder, target] = [scratchDirectory(t), await postgres.database()];
    const file = join(folder, 'backup');
    await assert.rejects(readStore(target), /there is no store at/);
    for (const [command, ...store] of [
      ['backup', '--store', url],
      ['restore', '--data', folder],
      ['backup', '--data', folder],
      ['restore', '--store', target],
    ]) {
      assert.equal((await runBillet(command, file, ...store)).stderr, '');
    }
    const [before, moved] = await Promise.all(
      [url, target].map(async (each) => (await load(await storeAt(t, each))).saved),
    );
    assert.deepEqual(
      [moved.objects, claimsIn({ saved: moved })],
      [before.objects, claimsIn({ saved: before })],
    );
    assert.ok(moved.revision > before.revision && moved.claims.size === 2000);
  });

  test('a password may come from the environment, and is in no error', async (t) => {
    const url = await postgres.database();
    await query(url, `CREATE ROLE keyed LOGIN SUPERUSER PASSWORD 'right-secret'`);
    const rules = join(postgres.folder, 'pg_hba.conf');
    writeFileSync(rules, `host all keyed 127.0.0.1/32 scram-sha-256\n${readFileSync(rules)}`);
    await query(url, 'SELECT pg_reload_conf()');
    const as = (user) => url.replace('billet@', `${user}@`);
    let refusal;
    await eventually(() =>
      storeAt(t, as('keyed:wrong-secret')).then(
        () => false,
        (error) => (refusal = error),
      ),
    );
    assert.ok(refusal instanceof StoreOutage);
    assert.match(refusal.message, /postgres:\/\/keyed@.*password authentication failed/);
    assert.doesNotMatch(inspect(refusal, { depth: null, showHidden: true }), /secret/);
    process.env.PGPASSWORD = 'right-secret';
    await leading(t, as('keyed'));
  });
});

test('postgres: daemons tell whether they agree on the policy, and one that has gone stops counting', async (t) => {
  const { url, first, second } = await pair(t);
  const statusOf = async (service) => (await service.call('status', {})).result;
  const roles = async (service) => (await statusOf(service)).daemons?.map(({ role }) => role).join();
  await eventually(
    async () => (await roles(first)) === 'leader,follower' && (await roles(second)) === 'follower,leader',
  );
  assert.equal((await statusOf(second)).daemons_agree, true);
  await second.usePolicy({ ...second.engine.policy, max_attempts: 9 });
  await eventually(async () => (await statusOf(first)).daemons_agree === false);
  await second.close();
  await query(url, `UPDATE billet_daemons SET seen = seen - interval '1 minute'`);
  await eventually(async () => (await roles(first)) === 'leader');
  assert.equal((await statusOf(first)).daemons_agree, true);
});

test('postgres: a store of format 1 opens whole, before and after its first snapshot', async (t) => {
  const url = await postgres.database();
  const filled = await leading(t, url);
  await fillWithFormat1(t, filled);
  await filled.close();
  const reader = await readStore(url);
  t.after(() => reader.close());
  const { format, manifest } = (await load(reader)).position;
  assert.equal(format, 1);

  for (const snapshot_after_bytes of [1, 2 ** 30]) {
    const config = { policy, snapshot_after_bytes };
    const { service } = await serve(t, { store: await openStore(url), config, runtime });
    await assertHoldsAll(service);
    await eventually(async () => (await load(reader)).position.manifest.firstPiece >= manifest.endPiece);
    await service.close();
  }
  assert.equal((await load(reader)).position.format, 2);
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

// Last, since the server stays a standby.
test('postgres: a standby is refused', async () => {
  const url = await postgres.database();
  writeFileSync(join(postgres.folder, 'standby.signal'), '');
  // A standby refuses serializable transactions by itself.
  await query(url, `ALTER SYSTEM SET default_transaction_isolation = 'read committed'`);
  await postgres.restart();
  await assert.rejects(openStore(url), /the server is a standby/);
});
