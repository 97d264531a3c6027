import assert from 'node:assert/strict';
import { once } from 'node:events';
import { createServer } from 'node:http';
import { describe, test } from 'node:test';
import { Client } from '../../src/client/index.js';
import { eventually, ids, placed, placing } from '../service/fixtures.js';
import { cluster } from './cluster.js';

const otherGuest = (id) => ({ requests: [{ instances: [id], flavor: { vcpus: 2, ram: 64 } }] });
const doubt = ({ reason, outcome_unknown }) => [reason, outcome_unknown];

async function httpServer(t, onUpgrade) {
  const server = createServer().on('upgrade', onUpgrade).listen(0, '127.0.0.1');
  t.after(() => server.close());
  await once(server, 'listening');
  return `127.0.0.1:${server.address().port}`;
}

describe('a client of several daemons', { concurrency: true }, () => {
  test('resends in order, and gets the placements that were made the first time', async (t) => {
    const { first, second, client, cutOff } = await cluster(t);
    let before;
    const [a, b, listed] = await cutOff(
      () => [client.schedule(placing('a')), client.schedule(placing('b')), client.allocations()],
      async () => (before = (await first.service.call('allocations', {})).result),
    );
    assert.deepEqual(listed, before);
    assert.deepEqual(
      [a, b].map(([{ placements }]) => placements[0].host),
      before.allocations.map(({ host }) => host),
    );
    assert.equal(second.service.engine.stats.placed, 0);
  });

  test('resends a batch whose nil entry fails alone', async (t) => {
    const { client, cutOff } = await cluster(t);
    const requests = [null, ...placing('a').requests];
    const [[bad, good]] = await cutOff(() => [client.schedule({ requests })]);
    assert.deepEqual([bad.error.code, good.placements.length], ['invalid', 1]);
  });

  test('keeps the name on which its resends rely', async (t) => {
    const { client } = await cluster(t, { name: 'conductor' });
    await assert.rejects(client.hello({ client: 'other' }), { code: 'invalid', message: /option `name`/ });
    assert.equal((await client.hello({ client: 'conductor' })).role, 'leader');
  });

  test('begins a watch that was made with no connection at the present, not at its last reply', async (t) => {
    const { first, client } = await cluster(t);
    await first.service.call('schedule', placing('earlier'));
    first.loses.add('calls');
    const cut = client.confirm({ instances: ['earlier'] }).catch(() => {});
    await first.kill();
    await cut;
    const watch = client.watch();
    await client.schedule(placing('later'));
    for await (const { events } of watch) {
      assert.equal(events[0].name, 'later');
      break;
    }
  });

  test('resends a call as it was made, whatever became of its arguments', async (t) => {
    const { first, second, client } = await cluster(t);
    first.loses.add('calls');
    const args = placing('a');
    const call = client.schedule(args);
    args.requests[0].instances[0] = 'changed';
    await first.kill();
    await call;
    assert.deepEqual(await placed(second.service), ['a']);
  });

  test('does not free a reused id by a resent release, and says that it cannot tell', async (t) => {
    const { first, second, client, cutOff } = await cluster(t);
    await client.schedule(placing('reused', 'plain'));
    const [reused, plain] = await cutOff(
      () => ['reused', 'plain'].map((id) => client.release({ instances: [id] })),
      () => first.service.call('schedule', placing('reused')),
    );
    assert.deepEqual(doubt(reused), ['release_in_doubt', true]);
    assert.deepEqual(plain, { released: 0 });
    assert.deepEqual(await placed(second.service), ['reused']);
  });

  test('carries out a release that never arrived, and does not pass over a claim that it had not seen', async (t) => {
    const { first, second, client } = await cluster(t);
    await client.schedule(placing('seen'));
    await first.service.call('schedule', placing('unseen'));
    first.loses.add('calls');
    const seen = client.release({ instances: ['seen'] });
    const unseen = client.release({ instances: ['unseen'] }).catch(({ body }) => body);
    await first.kill();
    assert.deepEqual(await seen, { released: 1 });
    assert.deepEqual(doubt(await unseen), ['release_in_doubt', true]);
    assert.deepEqual(await placed(second.service), ['unseen']);
  });

  test("frees what its own resent schedule placed again, and not another's guest of that id", async (t) => {
    const { first, second, client, cutOff } = await cluster(t);
    const [, own, taken] = await cutOff(
      () => [
        client.schedule(placing('own', 'taken')),
        ...['own', 'taken'].map((id) => client.release({ instances: [id] })),
      ],
      () => first.service.call('schedule', otherGuest('taken')),
    );
    assert.deepEqual([own, taken.reason], [{ released: 1 }, 'release_in_doubt']);
    assert.deepEqual(await placed(second.service), ['taken']);
  });

  test('resends no move, ends none that it has not heard of, and marks a refusal that the first try may have caused', async (t) => {
    const { second, client, cutOff } = await cluster(t);
    await client.schedule(placing('a'));
    const outcomes = await cutOff(() => [
      client.move({ instance: 'a', kind: 'migrate' }),
      client.confirm({ instances: ['a'] }),
      client.patch({ kind: 'hosts', name: 'h1', enabled: false, if_generation: 1 }),
    ]);
    assert.deepEqual(outcomes.map(doubt), [
      ['connection_lost', true],
      ['confirm_in_doubt', true],
      ['stale_generation', true],
    ]);
    assert.equal(second.service.engine.census().claims.moving, 0);
  });

  test('carries out a confirm, a revert and an extension that never arrived', async (t) => {
    const { first, second, client } = await cluster(t);
    const instances = ['kept', 'dropped', 'slow'];
    await client.schedule({ requests: [{ instances, flavor: 'small', hold_ms: 60_000 }] });
    first.loses.add('calls');
    const calls = Promise.all([
      client.confirm({ instances: ['kept'] }),
      client.revert({ instances: ['dropped'] }),
      client.extend({ instances: ['slow'], hold_ms: 600_000 }),
    ]);
    await first.kill();
    const [kept, dropped, [{ expires_at }]] = await calls;
    assert.deepEqual([kept, dropped, expires_at > Date.now() + 60_000], [[{}], [{}], true]);
    assert.deepEqual(second.service.engine.census().claims, { active: 1, held: 1, moving: 0 });
  });

  test("does not end a guest's next move by a resent confirm or revert", async (t) => {
    const { first, second, client, cutOff } = await cluster(t);
    const ids = ['named', 'unnamed'];
    const migrate = (instance) => ({ instance, kind: 'migrate' });
    await client.schedule(placing(...ids));
    for (const id of ids) await client.move(migrate(id));
    const [[named], unnamed] = await cutOff(
      () => [
        client.confirm({ instances: ['named'], up_to_revision: client.revision }),
        client.revert({ instances: ['unnamed'] }),
      ],
      () => Promise.all(ids.map((id) => first.service.call('move', migrate(id)))),
    );
    assert.deepEqual([named.error.reason, doubt(unnamed)], ['superseded', ['revert_in_doubt', true]]);
    assert.equal(second.service.engine.census().claims.moving, 2);
  });

  test('refuses a schedule that reaches the next leader after its release', async (t) => {
    const { second, client, cutOff } = await cluster(t);
    await cutOff(() => [client.release({ instances: ['a'], tombstone_ms: 60_000 })]);
    assert.equal((await second.service.call('schedule', placing('a'))).result[0].error.reason, 'released');
  });

  test('resends even a move that a daemon which is shutting down did not start', async (t) => {
    const { first, second, client } = await cluster(t);
    await client.schedule(placing('a'));
    await first.service.close();
    assert.ok((await client.move({ instance: 'a', kind: 'migrate' })).placement);
    assert.equal(second.service.engine.census().claims.moving, 1);
  });

  test('leaves a silent daemon once another leads', async (t) => {
    const { database, first, second, client } = await cluster(t);
    first.loses.add('calls').add('replies');
    first.store.before = () => new Promise((resolve) => (first.wake = resolve));
    const call = client.schedule(placing('a'));
    database.expiresAt = 0;
    await call;
    first.store.before = () => {};
    first.wake();
    assert.deepEqual(await placed(second.service), ['a']);
  });

  test('goes back to the same daemon when only the connection was lost', async (t) => {
    const { first, client } = await cluster(t);
    first.cut();
    await client.schedule(placing('a'));
    assert.deepEqual(await placed(first.service), ['a']);
  });

  test('resumes a watch with no event lost or doubled', async (t) => {
    const { first, client, cutOff } = await cluster(t);
    const watch = client.watch({ kinds: ['allocations'] });
    const seen = [];
    const reading = (async () => {
      for await (const { events } of watch) seen.push(...events.map(({ name }) => name));
    })();
    await client.schedule(placing('vm-0'));
    await eventually(() => seen.length === 1);
    await cutOff(
      () => [client.schedule(placing('vm-1'))],
      () => first.service.call('schedule', placing('vm-2')),
    );
    await client.schedule(placing('vm-3'));
    await eventually(() => seen.includes('vm-3'));
    await client.unwatch({ watch: watch.id });
    await reading;
    assert.deepEqual(seen, ids('vm', 4));
  });

  test('fails its calls when no leader comes in time, and tries again for the next', async (t) => {
    const { database, first, client } = await cluster(t, { failoverMs: 1000 });
    database.holder = database.connect();
    database.address = 'ws://third';
    first.loses.add('calls');
    const sent = client.schedule(placing('a')).catch(({ body }) => body);
    await first.kill();
    assert.deepEqual(doubt(await sent), ['no_leader', true]);
    database.holder = undefined;
    await eventually(() => client.hello().catch(() => false));
  });

  test('stops when another connection takes its name', async (t) => {
    const { first, client } = await cluster(t, { name: 'conductor' });
    const usurper = await Client.connect(first.url, { name: 'conductor' });
    await client.closed;
    await assert.rejects(client.hello(), { message: /took this client name/ });
    assert.equal((await usurper.hello()).role, 'leader');
  });

  test('never dials the address that a follower names', async (t) => {
    const { database, second } = await cluster(t);
    let dialled = 0;
    const stranger = await httpServer(t, (_, socket) => socket.destroy(void dialled++));
    database.address = stranger;
    await eventually(async () => (await second.service.call('hello', {})).result.leader === stranger);
    const connecting = Client.connect(`${second.url}, ${second.url},`, {
      token: 't',
      connectTimeoutMs: 2500,
    });
    await assert.rejects(connecting, { reason: 'no_leader', message: new RegExp(`follows ${stranger}`) });
    assert.equal(dialled, 0);
  });

  test('gives the cause at once when every daemon turns it away', async (t) => {
    const error = { code: 'unauthorized', reason: 'bad_token', message: 'the token is not known' };
    const refuse = (_, socket) => socket.end(`HTTP/1.1 401 No\r\n\r\n${JSON.stringify({ error })}`);
    const addresses = [await httpServer(t, refuse), await httpServer(t, refuse)];
    for (const given of [addresses, addresses[0]]) {
      await assert.rejects(Client.connect(given, { connectTimeoutMs: 600_000 }), { body: error });
    }
  });
});

test('a client of one follower reads only with `stale`, and is told of the leader', async (t) => {
  const { second } = await cluster(t);
  const client = await Client.connect([second.url]);
  const { body } = await client.list({ kind: 'hosts' }).catch((error) => error);
  assert.deepEqual([body.reason, body.leader], ['not_leader', 'ws://first']);
  assert.equal((await client.list({ kind: 'hosts' }, { stale: true })).items.length, 3);
  for await (const { revision } of client.watch({ after: 0 }, { stale: true })) {
    assert.equal(revision, 1);
    break;
  }
});

test('a call that has timed out is not resent to the next leader', async (t) => {
  const { first, second, client } = await cluster(t);
  first.loses.add('calls');
  const { body } = await client.schedule(placing('late'), { timeoutMs: 30 }).catch((error) => error);
  assert.deepEqual([body.reason, body.outcome_unknown], ['timed_out', true]);
  await first.kill();
  await client.schedule(placing('next'));
  assert.deepEqual(await placed(second.service), ['next']);
});
