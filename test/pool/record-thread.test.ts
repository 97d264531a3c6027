import assert from 'node:assert/strict';
import { syncBuiltinESMExports } from 'node:module';
import { test } from 'node:test';
import { setTimeout as sleep } from 'node:timers/promises';
import threads from 'node:worker_threads';
import { ClaimTable } from '../../src/fleet/claims/claim-table.js';
import { RecordThread } from '../../src/pool/index.js';
import { extend, newDraft } from '../../src/store/record-draft.js';
import { RecordEncoder } from '../../src/store/record-encoder.js';
import { entriesOf } from '../../src/store/record-reader.js';
import { claimOf } from '../store/fixtures.js';

const LARGE = 20;

/** Each revision's claims are freed at once, so the next gives their texts' numbers to others. */
function encoding(t, onError = assert.ifError) {
  const thread = new RecordThread(onError, LARGE);
  t.after(() => thread.close());
  const [table, plain] = [new ClaimTable(), new RecordEncoder()];
  // More texts than one message brings.
  for (let n = 0; n < 10_000; n++) table.write(claimOf('old', { host: `old-${n}` }));
  let serial = 0;
  async function check(guestsPerRevision) {
    const draft = newDraft(1);
    const revisions = [0, 1].map(() => {
      const claims = Array.from({ length: guestsPerRevision }, () =>
        claimOf(`vm-${++serial}`, {
          host: `old-${(serial * 7919) % 10_000}`,
          project: `p-${serial}`,
          group: `\ud800${serial >> 5}`,
        }),
      );
      const claimed = claims.map((claim) => table.write(claim));
      extend(draft, { objects: [], records: table.records, released: [], lapsed: [], claimed });
      // The last stays, so that later records use a text that they do not bring.
      for (const slot of claimed.slice(0, -1)) table.free(slot);
      return claims;
    });
    const bytes = await thread.encode(draft, 2);
    assert.deepEqual(bytes, plain.encode(draft, 2));
    assert.deepEqual(
      entriesOf(bytes).map(({ claims }) => claims),
      revisions,
    );
  }
  async function start() {
    while (thread.encoded === 0) await check(LARGE).then(() => sleep(10));
  }
  return { thread, check, start };
}

test('a record has the same bytes whichever thread encodes it', async (t) => {
  const { thread, check, start } = encoding(t);
  await start();
  for (let round = 0; round < 60; round++) await check(round % 3 === 0 ? LARGE : 3);
  assert.equal(thread.encoded, 21);
});

test('a record is not lost with the thread that was encoding it', async (t) => {
  const { thread, check, start } = encoding(t);
  await start();
  await Promise.all([check(LARGE), thread.close()]);
  await check(LARGE);
  assert.equal(thread.encoded, 1);
});

test('records are still encoded if no thread can be started, and that is logged once', async (t) => {
  const errors = [];
  const { check } = encoding(t, ({ message }) => errors.push(message));
  const { mock } = t.mock.method(threads, 'Worker', function refuse() {
    throw new Error('EAGAIN');
  });
  syncBuiltinESMExports();
  const checks = [check(LARGE), check(LARGE)];
  mock.restore();
  syncBuiltinESMExports();
  await Promise.all(checks);
  assert.deepEqual(errors, ['EAGAIN']);
});
