// Damaged calls against a whole daemon, by each way in.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import fc from 'fast-check';
import { pack } from 'msgpackr';
import { DEFAULT_CONFIG } from '../../src/model/config.js';
import { runs } from '../properties/dice.js';
import { bearer, daemonWithTokens } from '../server/in-process.js';
import { ask, guests, rawSocket, TRANSPORTS } from '../server/support.js';
import { assertClear, byteDamage, damagedText, damagedValue, fuzz } from './damage.js';
import { CALLS, FLEET, POLICY, REVIEW } from './samples.js';

/** Each call finds the state that the last one left, so a run is replayed whole, and not shrunk. */
const settings = (count) => ({ ...runs(count), endOnFailure: true });

const argumentsOf = (args) => fc.oneof(damagedValue(args), fc.constant(args));
const bytesOf = (value, encode) =>
  fc
    .tuple(value, fc.option(byteDamage, { freq: 2 }))
    .map(([each, damage]) => (damage ? damage(encode(each)) : encode(each)));
const json = (value) => Buffer.from(JSON.stringify(value));

const frames = fc.oneof(
  fc.uint8Array({ maxLength: 12 }),
  ...Object.entries(CALLS).map(([op, args]) =>
    bytesOf(argumentsOf({ id: 1, op, budget_ms: 600_000, ...args }), pack),
  ),
);
const posts = fc.oneof(
  ...Object.entries(CALLS).map(([op, args]) =>
    fc.tuple(fc.constant(`/v1/${op}`), bytesOf(argumentsOf(args), json)),
  ),
  { arbitrary: fc.tuple(fc.constant('/kubernetes/mutate'), bytesOf(argumentsOf(REVIEW), json)), weight: 3 },
);

async function target(t, transport) {
  const daemon = await daemonWithTokens(t, {
    transport,
    seed: FLEET,
    config: { ...DEFAULT_CONFIG, policy: POLICY },
  });
  const { service } = daemon;
  await service.call('schedule', guests('vm'));
  /** Says whether the call was taken. One that was not has changed nothing, and neither ends the daemon. */
  const judge = async (call) => {
    const before = service.engine.revision;
    const { error, result } = await call();
    const errors = Array.isArray(result) ? result.map((entry) => entry.error) : [error];
    errors.filter(Boolean).forEach(assertClear);
    const isTaken = !errors.every(Boolean);
    assert.ok(service.ready && (isTaken || service.engine.revision === before));
    return isTaken;
  };
  return { ...daemon, judge };
}

for (const transport of TRANSPORTS) {
  test(`fuzz: each frame gets one reply on ${transport}`, async (t) => {
    const { url, judge } = await target(t, transport);
    const client = await rawSocket(url, { headers: bearer('admin') });
    const nextReply = async () => {
      const message = await client.next();
      return 'id' in message ? message : nextReply();
    };
    await fuzz(settings(150), frames, (frame) =>
      judge(() => {
        client.socket.send(frame);
        return nextReply();
      }),
    );
    client.send({ id: 'last', op: 'hello' });
    assert.equal((await nextReply()).id, 'last');
  });

  test(`fuzz: HTTP bodies on ${transport}`, async (t) => {
    const { http, judge } = await target(t, transport);
    await fuzz(settings(80), posts, ([path, body]) =>
      judge(() => ask(http + path, { body, headers: bearer('admin') })),
    );
  });

  test(`fuzz: the headers that let a caller in, on ${transport}`, async (t) => {
    const { http, judge } = await target(t, transport);
    // Node sends no other characters, and uWebSockets.js reads 4 KiB of headers.
    const header = (good) =>
      fc.oneof(
        fc.constant(good),
        damagedText(good).filter((text) => /^[ -~]{1,500}$/.test(text)),
      );
    const headers = fc.record({
      authorization: header('Bearer secret-host'),
      origin: header('http://[::1]:7878'),
    });
    await fuzz(settings(40), headers, async (given) => {
      const isTaken = await judge(() =>
        ask(`${http}/v1/hello`, { headers: { ...given, host: '[::1]:7878' } }),
      );
      if (isTaken) assert.match(given.authorization, /^ *Bearer +secret-host *$/);
      return isTaken;
    });
  });
}
