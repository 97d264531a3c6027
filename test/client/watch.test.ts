import assert from 'node:assert/strict';
import { test } from 'node:test';
import { Client } from '../../src/client/index.js';
import { WatchQueue } from '../../src/client/watch.js';
import { daemonFor } from '../server/in-process.js';
import { guests } from '../server/support.js';

const connected = async (t) => Client.connect((await daemonFor(t)).url);

/** Reads until it has `count` events or the watch ends. */
async function read(watch, count = Infinity) {
  const seen = [];
  for await (const { events } of watch) {
    seen.push(...events.map(({ type, name }) => `${type} ${name}`));
    if (seen.length >= count) break;
  }
  return seen;
}

test('a watch sees the later changes of its kinds, and leaving its loop keeps the client', async (t) => {
  const client = await connected(t);
  const watch = client.watch({ kinds: ['allocations'] });
  await client.schedule(guests('vm'));
  await client.patch({ kind: 'hosts', name: 'b', enabled: false });
  await client.release({ instances: ['vm'] });
  assert.deepEqual(await read(watch, 2), ['put vm', 'delete vm']);
  assert.deepEqual((await client.allocations()).allocations, []);
});

test('a watch resumes after a revision', async (t) => {
  const client = await connected(t);
  const { revision } = await client.exchange('schedule', guests('old'));
  await client.schedule(guests('missed'));
  const watch = client.watch({ after: revision });
  await client.schedule(guests('new'));
  assert.deepEqual(await read(watch, 2), ['put missed', 'put new']);
});

const endings = [
  { name: "the watch's close", end: (_, watch) => watch.close() },
  { name: 'unwatch', end: (client, watch) => client.unwatch({ watch: watch.id }) },
  { name: "the client's close", end: (client) => client.close() },
];

for (const { name, end } of endings) {
  test(`${name} ends a waiting loop`, async (t) => {
    const client = await connected(t);
    const watch = client.watch();
    const reading = read(watch);
    await end(client, watch);
    assert.deepEqual(await reading, []);
  });
}

test('a watch that is refused, or cut off, throws in its loop', async (t) => {
  const daemon = await daemonFor(t);
  const client = await Client.connect(daemon.url);
  const [refused, cut] = [client.watch({ kinds: ['nothing'] }), client.watch()];
  await assert.rejects(read(refused), { code: 'invalid' });
  await daemon.close();
  await assert.rejects(read(cut), { code: 'unavailable' });
});

test('a loop that falls far behind gets what was kept, then an error', async () => {
  let unwatched = 0;
  const watch = new WatchQueue(1, () => unwatched++);
  const events = new Array(100_000).fill({});
  for (let revision = 1; revision <= 5; revision++) watch.push({ revision, events });
  const revisions = [];
  const loop = async () => {
    for await (const { revision } of watch) revisions.push(revision);
  };
  await assert.rejects(loop, { code: 'overloaded', reason: 'watch_unread' });
  assert.deepEqual([revisions, unwatched], [[1, 2, 3], 1]);
});
