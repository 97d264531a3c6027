import assert from 'node:assert/strict';
import { test } from 'node:test';
import { WatchQueue } from '../../src/client/watch.js';
import { Engine } from '../../src/engine/index.js';
import { LIMITS } from '../../src/model/limits.js';
import { encodeFrame, watchReplyJson } from '../../src/server/encoded-messages.js';
import { Changes } from '../../src/service/changes.js';
import { Cursor } from '../../src/service/cursor.js';
import { Feed } from '../../src/service/feed.js';
import { decode } from '../../src/wire/codec.js';
import { entryOf } from '../store/fixtures.js';
import { eventually, FLEET, ids, placing, serve } from './fixtures.js';

const extra_specs = { 'x:note': 'é'.repeat(8000) };
const GUESTS = ids('vm', 600);
const names = (events) => events.map(({ name }) => name);
const assertBounded = (items) => assert.ok(Buffer.byteLength(JSON.stringify(items)) <= LIMITS.page_bytes + 1);

/** Revision 2 has one guest, 3 has about 10 MB of them, and 4 has one more. */
async function wide(t) {
  const flavors = [...FLEET.flavors, { name: 'wide', vcpus: 1, ram: 1, extra_specs }];
  const served = await serve(t, { seed: { ...FLEET, flavors } });
  const big = { requests: [{ instances: GUESTS, flavor: 'wide', among: ['h1'] }] };
  for (const args of [placing('first'), big, placing('last')]) await served.service.call('schedule', args);
  assert.equal(served.service.durableRevision, 4);
  return served;
}

for (const interest of [{}, { host: 'h1' }]) {
  test(`pages: a huge revision is polled in parts, across restarts, with ${JSON.stringify(interest)}`, async (t) => {
    const { store } = await wide(t);
    const heard = [];
    const places = [1];
    while (places.at(-1) < 4) {
      const { service } = await serve(t, { store: store.copy() });
      const { result } = await service.call('watch', { after: places.at(-1), ...interest });
      assertBounded(result.events);
      heard.push(...names(result.events));
      places.push(result.next);
    }
    assert.deepEqual(heard.slice(0, 601), ['first', ...GUESTS]);
    assert.deepEqual(places.map(Math.ceil), [1, 2, 3, 3, 4]);
  });
}

test('pages: pushes of a part name the last whole revision, and can be resumed from', async (t) => {
  const { connect } = await wide(t);
  const read = async (after) => {
    const watcher = connect();
    await watcher.call('watch', { after });
    await eventually(() => watcher.pushes.at(-1)?.revision === 4);
    return watcher;
  };
  const { pushes, events } = await read(2);
  assert.deepEqual(names(events), [...GUESTS, 'last']);
  assert.deepEqual(
    pushes.map(({ revision, next }) => [revision, next > revision]),
    [
      [2, true],
      [2, true],
      [4, false],
    ],
  );
  for (const push of pushes) assertBounded(push.events);
  assert.deepEqual(names((await read(pushes[0].next)).events), names(events.slice(pushes[0].events.length)));

  for (const [parts, lengths] of [
    [false, [601]],
    [true, pushes.map((push) => push.events.length)],
  ]) {
    const queue = new WatchQueue(1, () => {}, parts);
    for (const push of pushes) queue.push({ ...push });
    queue.end();
    const given = [];
    for await (const changes of queue) given.push(changes.events.length);
    assert.deepEqual(given, lengths);
  }
});

for (const revision of [2 ** 45, 2 ** 52 + 1]) {
  test(`pages: nothing is lost or repeated in revision ${revision}, which leaves few bits for a place`, () => {
    const objects = GUESTS.map((key) => ({ kind: 'flavors', key, value: { extra_specs } }));
    const feed = new Feed({ revision, durableRevision: revision, floor: 0 });
    feed.get = () => new Changes(entryOf(revision, { objects }));
    const heard = [];
    for (let place = revision - 1; place < revision;) {
      const cursor = new Cursor({ feed }, place, {});
      const page = cursor.page();
      let step;
      do step = page.next();
      while (!step.done);
      heard.push(...names(step.value));
      place = cursor.place;
    }
    assert.deepEqual(heard, GUESTS);
  });
}

test('pages: allocations and lists end early, and go on from there', async (t) => {
  const { service } = await wide(t);
  await service.call('apply', {
    fleet: { images: GUESTS.map((name) => ({ name, properties: extra_specs })) },
  });
  for (const [op, args, field, count] of [
    ['allocations', {}, 'allocations', 602],
    ['list', { kind: 'images' }, 'items', 600],
  ]) {
    const pages = [];
    let after;
    do {
      const { result } = await service.call(op, { ...args, after });
      assertBounded(result[field]);
      pages.push(result[field].map(({ instance, name }) => instance ?? name));
      after = result.next;
    } while (after !== undefined);
    assert.deepEqual([pages.length, pages.flat().length, new Set(pages.flat()).size], [3, count, count]);
  }
});

test('pages: a large one lets changes in, and is then short and of the latest revision', () => {
  const engine = new Engine();
  const images = ids('image', 2500).sort();
  engine.call('apply', { fleet: { ...FLEET, images: images.map((name) => ({ name })) } });
  engine.call('schedule', { requests: [{ instances: images, flavor: 'small', among: ['h1'] }] });
  for (const [op, args, field, change] of [
    ['list', { kind: 'images' }, 'items', ['remove', { images: [images[0]] }]],
    ['allocations', {}, 'allocations', ['release', { instances: [images[0]] }]],
  ]) {
    const namesIn = (page) => page[field].map(({ instance, name }) => instance ?? name);
    const query = { ...args, limit: 10_000 };
    assert.deepEqual(namesIn(engine.call(op, query)), images);
    const work = engine.start(op, query);
    assert.equal(work.next().done, false);
    engine.call(...change);
    const { value: short } = work.next();
    assert.deepEqual(namesIn(short), images.slice(1, 1001));
    assert.deepEqual(namesIn(engine.call(op, { ...query, after: short.next })), images.slice(1001));
  }
});

test('pages: watchers share each event, and it is encoded once for each transport', async (t) => {
  const { service, connect } = await serve(t);
  const watchers = [connect(), connect()];
  await watchers[0].call('watch');
  await watchers[1].call('watch', { host: 'h1' });
  await service.call('schedule', placing('a'));
  await eventually(() => watchers.every(({ events }) => events.length === 1));
  const [event] = watchers[0].events;
  assert.equal(watchers[1].events[0], event);
  assert.equal((await service.call('watch', { after: 1 })).result.events[0], event);

  let reads = 0;
  const counted = Object.defineProperty({ ...event }, 'name', { get: () => (reads++, 'a') });
  for (const watch of [1, 'two']) {
    const push = { watch, revision: 2, next: 2.5 };
    assert.deepEqual(decode(encodeFrame({ ...push, events: [counted] })), { ...push, events: [event] });
    const json = watchReplyJson(2, { events: [counted], next: 2 });
    assert.deepEqual(JSON.parse(json), { revision: 2, result: { events: [event], next: 2 } });
  }
  assert.equal(reads, 2);
});
