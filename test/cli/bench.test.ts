import assert from 'node:assert/strict';
import { describe, test } from 'node:test';
import { drive } from '../../src/cli/commands/bench/drive.js';
import { BilletError } from '../../src/model/errors.js';
import { interrupt, runInProcess } from './in-process.js';
import { assertFails, daemonWith, host, words } from './support.js';

describe('billet bench', async () => {
  const { billet, client } = await daemonWith({
    hosts: [host('only', 3, 1024)],
    flavors: [{ name: 'tiny', vcpus: 1, ram: 1 }],
  });
  const theirs = ['0', 'bench-0'];
  await client.schedule({ requests: [{ instances: theirs, flavor: 'tiny', owner: 'bench' }] });
  const placed = async () => (await client.allocations()).allocations.map(({ instance }) => instance);

  // The fleet has room for one more guest, so any two at once would show as a refusal.
  test("sends rate times duration requests, and leaves only others' claims", async () => {
    const { code, stdout } = await billet(...words('bench --rate 500 --duration 100ms --json'));
    const { sent, placed: count, refused, latency_ms } = JSON.parse(stdout);
    assert.deepEqual([code, sent, count, refused, await placed()], [0, 50, 50, 0, theirs]);
    assert.ok(latency_ms.p50 > 0 && latency_ms.p50 <= latency_ms.p99 && latency_ms.p99 <= latency_ms.max);
  });

  test('its claims are holds, and Ctrl-C releases them and reports', async () => {
    const changes = client.watch({ kinds: ['allocations'] });
    const running = billet(...words('bench --rate 2000 --duration 1m'));
    for await (const { events } of changes) {
      if (events.length === 0) continue;
      assert.equal(events[0].object.state, 'held');
      break;
    }
    interrupt();
    const { code, stdout } = await running;
    assert.deepEqual([code, await placed()], [130, theirs]);
    assert.match(stdout, /^MILLISECONDS +p50 +p90 +p99 +p99\.9 +max\nlatency( +[\d.]+){5}$/m);
  });

  test('refusals are counted, and are exit code 2', async () => {
    const { code, stdout, stderr } = await billet(
      ...words('bench --rate 100 --duration 30ms --vcpus 999999'),
    );
    assert.equal(code, 2);
    assert.match(stdout, /Placed and released 0, refused 3,/);
    assert.match(stderr, /^error: the first request that was not placed: no valid host/);
  });

  test('a bad request ends the run', async () => {
    assertFails(await billet(...words('bench --duration 1h --flavor tny')), 1, /did you mean "tiny"/);
  });

  test('BILLET_URL is not enough', async () => {
    process.env.BILLET_URL = 'not an address';
    assertFails(await runInProcess('bench'), 1, /required option '--url/);
  });
});

describe('the open loop', () => {
  const PLACED = [{ placements: [] }];
  const run = (call, count) =>
    drive({ call }, { flavor: 'any' }, { rate: 10_000, count }, new AbortController().signal);

  test('sends on while nothing has been answered', async () => {
    const waiting = [];
    const { report } = await run(async (op) => {
      if (op === 'release') return;
      return new Promise(
        (resolve) => waiting.push(resolve) === 20 && waiting.forEach((answer) => answer(PLACED)),
      );
    }, 20);
    assert.equal(report.placed, 20);
  });

  test('a stall of the sender counts against every request that it held up', async () => {
    let stallMs = 50;
    const { report } = await run(async () => {
      Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, stallMs);
      stallMs = 0;
      return PLACED;
    }, 20);
    // All were due in the first 2 ms, and all but the first were answered at once.
    assert.ok(report.latency_ms.p50 > 45 && report.send_lag_ms.p50 > 45);
  });

  test('calls that are turned away are counted, and such a release is sent again', async () => {
    const calls = [];
    const { report } = await run(async (op, args) => {
      calls.push([op, ...(args.instances ?? args.requests[0].instances)]);
      if ([2, 3].includes(calls.length))
        throw new BilletError({ code: 'overloaded', reason: 'queue_full', message: 'busy' });
      return PLACED;
    }, 2);
    const [[, first]] = calls;
    assert.deepEqual([report.placed, report.overloaded, calls.slice(4)], [1, 1, [['release', first]]]);
  });
});
