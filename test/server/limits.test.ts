// The limits on a call, on each transport and by both ways in.
import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { describe, test } from 'node:test';
import { pack } from 'msgpackr';
import { LIMITS } from '../../src/model/limits.js';
import { checkBodyBulk, checkFrameBulk } from '../../src/server/bulk.js';
import { daemonFor } from './in-process.js';
import { ask, rawSocket, TRANSPORTS } from './support.js';

const times = (length, make) => Array.from({ length }, (_, at) => make(at));
const nest = (depth) => (depth === 0 ? 0 : [nest(depth - 1)]);
const trial = (more) => ({ requests: [{ instances: ['vm'], flavor: 'small', dry_run: true, ...more }] });
// The unknown host ends the call after its sizes have passed, so that the fleet stays small.
const onHost = (report) => ['heartbeat', { hosts: [{ name: 'none', ...report }] }];
const inventoryOf = (classes) => Object.fromEntries(times(classes, (at) => [`CUSTOM_${at}`, { total: 1 }]));

/** `call` makes a call of size `n`. Where one at the limit would take long, it is only tried past it. */
const cases = [
  { limit: 'nesting', call: (n) => ['hello', { x: nest(n - 1) }] },
  {
    limit: 'id_bytes',
    code: 'invalid',
    call: (n) => ['release', { instances: ['é'.repeat(n >> 1) + 'x'.repeat(n % 2)] }],
  },
  { limit: 'requests_per_batch', isSlow: true, call: (n) => ['schedule', { requests: Array(n).fill(0) }] },
  {
    limit: 'requests_per_atomic_batch',
    call: (n) => ['schedule', { requests: Array(n).fill(0), atomic: true }],
  },
  { limit: 'instances_per_request', call: (n) => ['schedule', trial({ instances: times(n, String) })] },
  {
    limit: 'settings_bytes',
    call: (n) => ['schedule', trial({ image: { properties: { a: 'x'.repeat(n - '{"a":""}'.length) } } })],
  },
  { limit: 'alternates', code: 'invalid', call: (n) => ['schedule', trial({ alternates: n })] },
  { limit: 'page_items', code: 'invalid', call: (n) => ['allocations', { limit: n }] },
  {
    limit: 'cpus_per_host',
    call: (n) => [
      'apply',
      { fleet: { hosts: [{ name: 'wide', numa: [{ id: 0, shared_cpus: `${n - 1}` }] }] } },
    ],
  },
  { limit: 'numa_nodes', call: (n) => onHost({ numa: times(n, (id) => ({ id })) }) },
  { limit: 'devices_per_host', call: (n) => onHost({ devices: times(n, (at) => ({ address: `${at}` })) }) },
  {
    limit: 'resource_classes',
    isSlow: true,
    call: (n) => ['apply', { fleet: { hosts: [{ name: 'c', inventory: inventoryOf(n) }] } }],
  },
  {
    limit: 'traits',
    isSlow: true,
    call: (n) => ['apply', { fleet: { hosts: [{ name: 'c', traits: times(n, (at) => `CUSTOM_${at}`) }] } }],
  },
  {
    limit: 'hosts_times_classes',
    isSlow: true,
    call(n) {
      const hosts = times(Math.ceil(n / 1000), (at) => ({ name: `${at}` }));
      return ['apply', { fleet: { hosts: [{ name: 'c', inventory: inventoryOf(1000) }, ...hosts] } }];
    },
  },
];

const errorOf = ({ error, result }) => error ?? result[0]?.error;

/** A list of empty lists, `count` lists in all. */
function emptyLists(count) {
  const frame = Buffer.alloc(4 + count, 0x90);
  frame.writeUInt32BE(count - 1, frame.writeUInt8(0xdd));
  return { frame, body: Buffer.from(`[${'[],'.repeat(count - 2)}[]]`) };
}

for (const transport of TRANSPORTS) {
  describe(`limits on ${transport}`, () => {
    test('a call past one is refused with its value, and one that meets it is not', async (t) => {
      const { url, http, service } = await daemonFor(t, { transport });
      const client = await rawSocket(url);
      for (const { limit, code = 'too_large', isSlow, call } of cases) {
        await t.test(limit, async () => {
          const value = new RegExp(`\\b(${LIMITS[limit]}|${LIMITS[limit] - 1})\\b`);
          const errorsAt = async (size) => {
            const [op, body] = call(size);
            return [await client.call(op, body), await ask(`${http}/v1/${op}`, { body })].map(errorOf);
          };
          const before = service.engine.revision;
          for (const error of await errorsAt(LIMITS[limit] + 1)) {
            assert.equal(error?.code, code);
            assert.match(error.message, value);
          }
          assert.equal(service.engine.revision, before);
          if (isSlow) return;
          for (const error of await errorsAt(LIMITS[limit]))
            assert.ok(error?.code !== code || !value.test(error.message), error?.message);
        });
      }
    });

    test('maps_and_lists', async (t) => {
      const { url, http } = await daemonFor(t, { transport });
      const client = await rawSocket(url);
      const { frame, body } = emptyLists(LIMITS.maps_and_lists + 1);
      client.socket.send(frame);
      for (const { error } of [await client.next(), await ask(`${http}/v1/hello`, { body })]) {
        assert.deepEqual(
          [error.code, error.message],
          ['too_large', 'a call may have at most 2000000 maps and lists'],
        );
      }
    });

    test('watches_per_connection', async (t) => {
      const client = await rawSocket((await daemonFor(t, { transport })).url);
      const codes = [];
      for (let id = 0; id <= 64; id++) client.send({ id, op: 'watch' });
      while (codes.length <= 64) codes.push((await client.next()).error?.code);
      assert.deepEqual(codes, [...Array(64).fill(undefined), 'too_large']);
    });
  });
}

test('maps and lists are counted exactly, and not within text', () => {
  const { frame, body } = emptyLists(LIMITS.maps_and_lists);
  assert.doesNotThrow(() => checkFrameBulk(frame));
  assert.doesNotThrow(() => checkBodyBulk(body));
  const many = LIMITS.maps_and_lists + 1;
  assert.doesNotThrow(() => checkFrameBulk(pack(['Ā'.repeat(many)]))); // Each ends in the byte of an empty map.
  assert.doesNotThrow(() => checkBodyBulk(Buffer.from(JSON.stringify([`"${'['.repeat(many)}`]))));
});

test('the manual states every limit that hello reports, with its value', async (t) => {
  const { limits } = (await (await daemonFor(t)).service.call('hello', {})).result;
  const manual = readFileSync(new URL('../../docs/reference/limits.md', import.meta.url), 'utf8');
  const units = { KiB: 1024, MiB: 1024 * 1024, s: 1000, h: 3_600_000 };
  const stated = [...manual.matchAll(/^\| `(\w+)` +\| ([\d,]+) (\w*)/gm)].map(([, name, figure, unit]) => [
    name,
    Number(figure.replaceAll(',', '')) * (units[unit] ?? 1),
  ]);
  assert.deepEqual(Object.fromEntries(stated), limits);
});
