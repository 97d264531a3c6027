// No op asks for a snapshot: one is due when the journal has grown by half the size of the last. So the daemon is
// restarted to write one at once, which gives that size. Padding then brings the journal nearly that far, and
// the paced requests do the rest. The log says at which revision the snapshot began, and each reply has its own.
import assert from 'node:assert/strict';
import { once } from 'node:events';
import { Client } from 'billet/client';

const PADDING_PER_CALL = 16_000;
/** About what a call's record takes beside its padding. */
const BYTES_PER_CALL = 130;
/** More than a single request and its release add to the journal, which is about 250. */
const BYTES_PER_REQUEST = 320;
/** How long to wait for a snapshot. */
const MOST_SECONDS = 60;
const WARM_UP_BATCHES = 20;

/** The samples of paced requests during `rounds` snapshots. */
export async function paceThroughSnapshots(daemon, load, policy, { rate, seconds, rounds }) {
  // Drawing requests applies their groups, so it comes before the growth of the journal is counted.
  let requests = await load.draw(Math.ceil(rounds * rate * (seconds + MOST_SECONDS)));
  await daemon.kill();
  let [[last]] = await Promise.all([
    once(daemon, 'snapshot', { signal: AbortSignal.timeout(MOST_SECONDS * 1000) }),
    daemon.start({ ...policy, snapshot_after_bytes: 1 }),
  ]);
  load.client = await Client.connect(daemon.url);
  await warmUp(load, requests);

  const during = [];
  let sentSince = 0;
  for (let round = 0; round < rounds; round++) {
    let written;
    daemon.once('snapshot', (snapshot) => (written = snapshot));
    await pad(load.client, last.bytes / 2 - (sentSince + rate * seconds) * BYTES_PER_REQUEST);
    const samples = await load.pace(requests, rate, () => written !== undefined);
    assert(written, 'the paced requests ran out before a snapshot was written');
    const first = samples.findIndex(({ revision }) => revision >= written.revision);
    // After a slow snapshot the next may be due at once, so only the first is sure to begin among the paced requests.
    assert(
      first >= (round === 0 ? 1 : 0),
      'the snapshot began before the paced requests: use more --seconds',
    );
    during.push(samples.slice(first));
    [last, sentSince, requests] = [written, samples.length - first, requests.slice(samples.length)];
  }
  return during.flat();
}

/** Dry runs fill a new process's caches, and write nothing. */
async function warmUp({ client, batch }, requests) {
  for (let at = 0; at < WARM_UP_BATCHES * batch; at += batch) {
    await client.schedule({
      requests: requests.slice(at, at + batch).map((each) => ({ ...each, dry_run: true })),
    });
  }
}

async function pad(client, bytes) {
  if (bytes <= 0) return;
  for (let left = bytes; left > 0; left -= PADDING_PER_CALL + BYTES_PER_CALL) {
    const padding = String(left).padEnd(Math.min(left, PADDING_PER_CALL));
    await client.apply({ fleet: { images: [{ name: 'padding', properties: { padding } }] } });
  }
  await client.remove({ images: ['padding'] });
}
