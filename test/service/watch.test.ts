import assert from 'node:assert/strict';
import { test } from 'node:test';
import { NODE_RUNTIME } from '../../src/service/runtime.js';
import { turns, until } from '../store/fixtures.js';
import { ids, placing, serve } from './fixtures.js';

const brief = (events) => events.map(({ revision, type, name }) => `${revision} ${type} ${name}`);

async function churnPastTwoSnapshots(service) {
  for (let round = 0; round < 10; round++) {
    await service.call('schedule', placing(...ids('vm', 20)));
    await service.call('release', { instances: ids('vm', 20) });
    await turns();
  }
}

test('watch: events follow the reply, from now, and only once they are durable', async (t) => {
  const { service, store, connect } = await serve(t);
  const watcher = connect();
  assert.deepEqual(await watcher.call('watch'), { id: 1, revision: 1, result: { events: [], next: 1 } });
  const release = store.hold();
  const reply = service.call('schedule', placing('a'));
  await turns();
  const early = watcher.pushes;
  release();
  assert.deepEqual(early, []);
  const { result } = await reply;
  await until(() => watcher.pushes.length > 0);
  const [{ watch, revision, events }] = watcher.pushes;
  assert.deepEqual([watch, revision, brief(events)], [1, 2, ['2 put a']]);
  assert.equal(events[0].object.host, result[0].placements[0].host);
});

test('watch: it resumes across a restart, from inside a commit, into live changes', async (t) => {
  const { store, connect } = await serve(t, { runtime: { ...NODE_RUNTIME, now: () => 0 } });
  const writer = connect();
  writer.post('release', { instances: ['nothing'] });
  for (const name of ['a', 'b', 'c']) writer.post('apply', { fleet: { images: [{ name }] } });
  await writer.reply(4);
  assert.deepEqual(await store.keys('journal'), [1, 4]);

  const watcher = (await serve(t, { store: store.copy() })).connect();
  watcher.post('remove', { images: ['a'] });
  watcher.post('watch', { after: 2 });
  await watcher.call('schedule', placing('d'));
  await until(() => watcher.events.length >= 4);
  assert.deepEqual(brief(watcher.events), ['3 put b', '4 put c', '5 delete a', '6 put d']);
  assert.deepEqual(
    watcher.messages.slice(0, 2).map(({ id }) => id),
    [1, 2],
  );
});

test('watch: a slow peer is sent nothing, and later gets everything in order, page by page', async (t) => {
  const { service, connect } = await serve(t);
  const watcher = connect();
  await watcher.call('watch');
  watcher.congested = true;
  const names = ids('vm', 3000);
  for (let at = 0; at < names.length; at += 100)
    await service.call('schedule', placing(...names.slice(at, at + 100)));
  assert.deepEqual(watcher.pushes, []);
  watcher.drain();
  await until(() => watcher.pushes.at(-1)?.revision === service.durableRevision);
  assert.deepEqual(
    watcher.events.map(({ name }) => name),
    names,
  );
  assert.ok(watcher.pushes.every(({ events }) => events.length < 1100));
});

test('watch: kinds narrow it, and a quiet one is still told how far it has come', async (t) => {
  const { service, connect } = await serve(t);
  const watcher = connect();
  await watcher.call('watch', { after: 0, kinds: ['flavors'] });
  await service.call('schedule', placing(...ids('vm', 6000)));
  const { revision } = await service.call('release', { instances: ids('vm', 6000) });
  await until(() => watcher.pushes.length === 2);
  assert.deepEqual(brief(watcher.events), ['1 put small']);
  assert.deepEqual(watcher.pushes[1], { watch: 1, revision, events: [] });
});

test('watch: unwatch ends that watch alone, even before it has begun', async (t) => {
  const { service, connect } = await serve(t);
  const watcher = connect();
  await watcher.call('watch');
  await watcher.call('watch');
  watcher.post('schedule', placing('a'));
  const unborn = watcher.post('watch', { after: 0 });
  watcher.post('unwatch', { watch: unborn });
  assert.equal((await watcher.call('unwatch', { watch: '1' })).error.reason, 'unknown_watch');
  assert.deepEqual((await watcher.call('unwatch', { watch: 1n })).result, {});
  const heardBySecond = () =>
    until(() => watcher.pushes.some(({ watch }) => watch === 2)).then(() => turns());
  await heardBySecond();
  assert.ok(watcher.pushes.every(({ watch }) => watch !== unborn));
  watcher.messages = [];
  await service.call('schedule', placing('b'));
  await heardBySecond();
  assert.deepEqual(
    watcher.pushes.map(({ watch }) => watch),
    [2],
  );
});

test('watch: an id in use, or one watch too many, is refused', async (t) => {
  const watcher = (await serve(t, { limits: { watches_per_connection: 1 } })).connect();
  await watcher.call('watch');
  watcher.session.receive({ id: 1, op: 'watch' }, 10);
  assert.equal((await watcher.call('watch')).error.code, 'too_large');
  assert.equal(watcher.messages[1].error.reason, 'watch_exists');
});

test('watch: a revision in the future, or trimmed before or during the watch, is an error', async (t) => {
  const { service, connect } = await serve(t, { config: { snapshot_after_bytes: 1 } });
  const [lagging, late] = [connect(), connect()];
  assert.equal((await late.call('watch', { after: 2 })).error.reason, 'future_revision');
  await lagging.call('watch');
  lagging.congested = true;
  await churnPastTwoSnapshots(service);
  assert.equal((await late.call('watch', { after: 1 })).error.reason, 'revision_trimmed');
  lagging.drain();
  await turns();
  assert.deepEqual(
    lagging.pushes.map(({ error }) => error.reason),
    ['revision_trimmed'],
  );
});

test('watch: damaged history fails the watcher, not the daemon', async (t) => {
  const { service, store } = await serve(t);
  await service.call('schedule', placing('a'));
  store.tables.journal.get(1)[20] ^= 1;
  assert.equal((await service.call('watch', { after: 0 })).error.reason, 'journal_unreadable');
  assert.equal(service.ready, true);
});

test('watch: with no connection it gives bounded pages, and waits only if there is nothing', async (t) => {
  const { service } = await serve(t);
  const names = ids('vm', 1500);
  for (let at = 0; at < names.length; at += 100)
    await service.call('schedule', placing(...names.slice(at, at + 100)));
  const pages = [];
  let after = 1;
  while (after < service.durableRevision) {
    const { result } = await service.call('watch', { after, wait_ms: 60_000 });
    pages.push(result.events.map(({ name }) => name));
    after = result.next;
  }
  assert.deepEqual(pages.flat(), names);
  assert.ok(pages.length > 1);
  assert.deepEqual((await service.call('watch', { after, wait_ms: 5 })).result, { events: [], next: after });

  const waiting = service.call('watch', { after, kinds: ['hosts'], wait_ms: 60_000 });
  await service.call('schedule', placing('unwanted'));
  await turns();
  await service.call('patch', { kind: 'hosts', name: 'h1', enabled: false });
  assert.deepEqual(brief((await waiting).result.events), [`${after + 2} put h1`]);
});
