import assert from 'node:assert/strict';
import { describe, test } from 'node:test';
import { Webhook } from '../../src/kubernetes/webhook.js';
import { NODE_RUNTIME } from '../../src/service/runtime.js';
import { LEASE_MS, load, restoreBackup, StoreOutage, takeBackup } from '../../src/store/index.js';
import { podOf } from '../kubernetes/support.js';
import { idsIn, turns } from '../store/fixtures.js';
import { SharedDatabase } from '../store/shared-store.js';
import { eventually, FLEET, ids, placed, placing, serve } from './fixtures.js';

const hasty = { ...NODE_RUNTIME, after: (ms, task) => NODE_RUNTIME.after(ms / 10, task) };

async function pair(t, options = {}) {
  const clock = { now: 0 };
  const database = new SharedDatabase(() => clock.now);
  const join = (address, more) =>
    serve(t, { store: database.connect(), address, runtime: hasty, ...options, ...more });
  // Its clock stands still, so it writes only for calls and does not find out by itself that it is deposed.
  const first = await join('ws://first', { runtime: { ...hasty, now: () => 0 } });
  const second = await join('ws://second');
  const expire = () => (clock.now += LEASE_MS);
  const takeover = () => eventually(() => second.service.role === 'leader');
  return { database, first, second, expire, takeover };
}

/** Holds up a store's next operation of one kind, before or after it takes effect. */
function stall(store, when, kind) {
  const stalled = { isReached: false, resume: undefined };
  store[when] = (op) => {
    if (op !== kind || stalled.isReached) return undefined;
    stalled.isReached = true;
    return new Promise((resolve) => (stalled.resume = resolve));
  };
  return stalled;
}

const outage = () => {
  throw new StoreOutage('the database is down');
};
const staleIds = async (service) =>
  (await service.call('allocations', { stale: true, limit: 10_000 })).result?.allocations
    .map(({ instance }) => instance)
    .sort();
const doubt = ({ error }) => [error?.code, error?.reason, error?.outcome_unknown];
const DEPOSED = ['unavailable', 'leadership_lost', true];

describe('daemons that share a store', { concurrency: true }, () => {
  test('a follower answers hello and stale reads, and sends the rest to the leader', async (t) => {
    const { first, second } = await pair(t);
    await first.service.call('schedule', placing('a'));
    await eventually(async () => (await staleIds(second.service)).length === 1);
    const { role, leader } = (await second.service.call('hello', {})).result;
    assert.deepEqual([role, leader, second.service.ready], ['follower', 'ws://first', true]);
    for (const [op, args] of [
      ['allocations', {}],
      ['allocations', { stale: false }],
      ['watch', {}],
      ['release', { instances: ['a'], stale: true }],
    ]) {
      const { error } = await second.service.call(op, args);
      assert.deepEqual([error.code, error.reason, error.leader], ['unavailable', 'not_leader', 'ws://first']);
    }
    assert.equal((await second.service.call('allocations', { stale: 'yes' })).error.path, 'stale');
    assert.equal(second.service.engine.revision, 2, 'the fleet is seeded once');
  });

  test("a follower's watch goes on through its takeover, also from a revision that it has not reached", async (t) => {
    const { first, second, takeover } = await pair(t);
    const watcher = second.connect();
    await watcher.call('watch', { stale: true, after: 2 });
    for (const id of ['a', 'b']) await first.service.call('schedule', placing(id));
    await first.service.close();
    await takeover();
    await second.service.call('schedule', placing('c'));
    await eventually(() => watcher.events.length === 2);
    assert.deepEqual(
      watcher.events.map(({ name }) => name),
      ['b', 'c'],
    );
  });

  test('the webhook works on a follower', async (t) => {
    const { first, second } = await pair(t);
    await first.service.call('apply', { fleet: { datasets: [{ name: 'logs', cached_on: ['h1'] }] } });
    await eventually(() => second.service.engine.revision === 2);
    const { locality_tiers: tiers } = second.service.engine.policy;
    const webhook = await Webhook.open({ service: second.service, tiers, log: undefined });
    const kind = { group: '', version: 'v1', kind: 'Pod' };
    const request = {
      uid: 'u',
      kind,
      operation: 'CREATE',
      namespace: 'default',
      object: podOf({ claims: ['logs'] }),
    };
    const { response } = await webhook.review({
      apiVersion: 'admission.k8s.io/v1',
      kind: 'AdmissionReview',
      request,
    });
    assert.match(Buffer.from(response.patch, 'base64').toString(), /logs/);
  });

  const deposedCalls = [
    { name: 'place a guest', op: 'schedule', args: placing('late') },
    { name: 'release an id that it never saw', op: 'release', args: { instances: ['new'] } },
    { name: 'answer a read', op: 'allocations', args: {} },
    { name: 'say that it leads', op: 'hello', args: {} },
  ];
  for (const { name, op, args } of deposedCalls) {
    test(`a deposed leader cannot ${name}, and then follows`, async (t) => {
      const { first, second, expire, takeover } = await pair(t);
      expire();
      await takeover();
      await second.service.call('schedule', placing('new'));
      assert.equal(first.service.role, 'leader');
      assert.deepEqual(doubt(await first.service.call(op, args)), DEPOSED);
      await eventually(() => first.service.hasLeader);
      assert.deepEqual([await staleIds(first.service), await placed(second.service)], [['new'], ['new']]);
    });
  }

  test('a write from before a takeover, heard of late, vouches for no call that came after it', async (t) => {
    const { first, second, expire, takeover } = await pair(t);
    const stalled = stall(first.store, 'after', 'write');
    const early = first.service.call('schedule', placing('early'));
    await eventually(() => stalled.isReached);
    expire();
    await takeover();
    await second.service.call('schedule', placing('new'));
    const late = first.service.call('release', { instances: ['new'] });
    stalled.resume();
    assert.ok((await early).result[0].placements);
    assert.deepEqual(doubt(await late), DEPOSED);
  });

  test('the winner has a write that landed just before its claim', async (t) => {
    const { first, second, expire, takeover } = await pair(t);
    const stalled = stall(second.store, 'before', 'claim');
    await eventually(() => stalled.isReached);
    await first.service.call('schedule', placing('last'));
    expire();
    stalled.resume();
    await takeover();
    assert.deepEqual(await placed(second.service), ['last']);
  });

  test('calls in flight share one check of the epoch, and a stale read needs none', async (t) => {
    const { first } = await pair(t);
    let writes = 0;
    first.store.before = (op) => (writes += op === 'write');
    await Promise.all(ids('vm', 100).map((id) => first.service.call('release', { instances: [id] })));
    await staleIds(first.service);
    await turns();
    assert.equal(writes, 1);
  });

  test('an idle leader renews its lease', async (t) => {
    let now = 0;
    const database = new SharedDatabase(() => now);
    await serve(t, { store: database.connect(), runtime: { ...hasty, now: () => now } });
    now = LEASE_MS - 1;
    await eventually(() => database.expiresAt === now + LEASE_MS);
  });

  for (const [when, kept] of [
    ['before', []],
    ['after', ['a']],
  ]) {
    test(`a commit that fails ${when} it lands has an unknown outcome, and the daemon leads again`, async (t) => {
      const { service, store, connect } = await serve(t, {
        store: new SharedDatabase().connect(),
        runtime: hasty,
      });
      const [named, plain] = [connect(), connect()];
      await named.call('hello', { client: 'conductor' });
      await plain.call('watch');
      store[when] = outage;
      assert.deepEqual(doubt(await plain.call('schedule', placing('a'))), DEPOSED);
      assert.deepEqual(doubt(await plain.call('allocations', { stale: true })), [
        'unavailable',
        'reloading',
        undefined,
      ]);
      assert.deepEqual(
        [service.ready, named.closedWith, plain.pushes.at(-1).error.reason],
        [false, 4001, 'reloading'],
      );
      store[when] = () => {};
      await eventually(() => service.role === 'leader');
      assert.deepEqual(await placed(service), kept);
      assert.ok((await plain.call('schedule', placing('b'))).result[0].placements);
    });
  }

  test('an answer that was due at a step-down keeps its revision, however late it is read', async (t) => {
    const { service, store, connect } = await serve(t, {
      store: new SharedDatabase().connect(),
      runtime: hasty,
    });
    const slow = connect();
    const id = slow.post('schedule', placing('a'));
    slow.congested = true;
    await eventually(() => service.durableRevision === 2);
    store.before = outage;
    await service.call('hello', {});
    store.before = () => {};
    await eventually(() => service.role === 'leader');
    slow.drain();
    assert.equal((await slow.reply(id)).revision, 2);
  });

  test('a follower that falls behind the trimmed journal loads the store again', async (t) => {
    const { database, first, second, takeover } = await pair(t, { config: { snapshot_after_bytes: 1 } });
    const stalled = stall(second.store, 'before', 'read');
    await eventually(() => stalled.isReached);
    const guests = [];
    while (guests.length === 0 || database.rows.tables.journal.has(2)) {
      guests.push(`vm-${guests.length}`);
      await first.service.call('schedule', placing(guests.at(-1)));
    }
    await first.service.close();
    stalled.resume();
    await takeover();
    assert.deepEqual(await placed(second.service), guests.sort());
  });

  test('a follower does not lead from changes that the database has lost', async (t) => {
    const { database, first, second, takeover } = await pair(t);
    await first.service.call('schedule', placing('lost'));
    await eventually(() => second.service.engine.revision === 2);
    second.store.before = outage;
    await eventually(() => !second.service.hasLeader);
    assert.deepEqual(await staleIds(second.service), ['lost'], 'it serves stale reads meanwhile');
    await first.service.close();
    database.rows.tables.journal.delete(2);
    second.store.before = () => {};
    await takeover();
    await second.service.call('schedule', placing('new'));
    assert.deepEqual(idsIn(await load(database.rows)), ['new']);
  });

  test('a daemon that starts during a restore leads from what was restored', async (t) => {
    const old = await serve(t);
    await old.service.call('schedule', placing('a'));
    const { backup } = await takeBackup(old.store, 0);
    const database = new SharedDatabase();
    const target = database.connect();
    const stalled = stall(target, 'before', 'write');
    const restored = restoreBackup(target, backup, 0);
    await eventually(() => stalled.isReached);
    const { service } = await serve(t, { store: database.connect(), runtime: hasty });
    stalled.resume();
    await restored;
    await target.close();
    await eventually(() => service.role === 'leader');
    assert.deepEqual(await placed(service), ['a']);
  });

  test('a follower seeds a store that its leader left empty', async (t) => {
    const database = new SharedDatabase();
    const holder = database.connect();
    await holder.claim('ws://gone');
    const { service } = await serve(t, { store: database.connect(), runtime: hasty });
    assert.deepEqual([service.role, service.engine.revision], ['follower', 0]);
    holder.resign();
    await eventually(() => service.durableRevision === 1);
    assert.equal(service.engine.census().hosts.total, 3);
  });

  for (const { name, isSeeded } of [
    { name: 'leaves its successor time to seed, and then tries again', isSeeded: false },
    { name: 'stands again as soon as the store is seeded', isSeeded: true },
  ]) {
    test(`a daemon whose seed outlasted its lease ${name}`, async (t) => {
      let now = 0;
      const database = new SharedDatabase(() => now);
      const rival = database.connect();
      const slowSeed = {
        get hosts() {
          if (now === 0) {
            now = 2 * LEASE_MS;
            Object.assign(database, { holder: rival, epoch: database.epoch + 1 });
          }
          return FLEET.hosts;
        },
      };
      const runtime = { ...hasty, now: () => now };
      const { service, store } = await serve(t, { store: database.connect(), runtime, seed: slowSeed });
      let reads = 0;
      store.before = (op) => (reads += op === 'read');
      await eventually(() => reads > 30 || service.role === 'leader');
      assert.deepEqual([service.role, database.epoch], ['follower', 2]);

      if (isSeeded) await (await serve(t, { store: database.connect(), runtime })).service.close();
      else now += 4 * LEASE_MS;
      await eventually(() => service.role === 'leader' && service.durableRevision === 1);
    });
  }

  const unreadable = [
    { name: 'a newer format', table: 'meta', key: 0, says: /has format 3/ },
    { name: 'a damaged record', table: 'journal', key: 2, says: /journal record 2 fails its checksum/ },
  ];
  for (const { name, table, key, says } of unreadable) {
    test(`a follower that meets ${name} fails with the cause`, async (t) => {
      let fatal;
      const { database, second } = await pair(t, { onFatal: (error) => (fatal = error) });
      database.rows.tables[table].set(key, Buffer.from('billet store 3'));
      await eventually(() => fatal);
      assert.match(fatal.message, says);
      assert.deepEqual([second.service.ready, database.epoch], [false, 1]);
    });
  }
});
