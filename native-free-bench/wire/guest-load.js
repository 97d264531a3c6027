// Load on someone else's daemon. It uses the hosts and flavors that are there, and changes none of them.
import assert from 'node:assert/strict';
import { randomUUID } from 'node:crypto';
import { BilletError, Client } from 'billet/client';
import { sum } from '../statistics.js';
import { Traffic } from '../traffic.js';
import { byShare, random } from '../workload.js';
import { withCleanup } from './cleanup.js';
import { BATCHES_IN_FLIGHT, Load, paged } from './load.js';

/** The share of the fleet's free room that the guests take, roughly. */
const ROOM_TAKEN = 0.25;
const IDS_PER_RELEASE = 10_000;

/** Gives `use` a load whose claims are all released afterwards, also on Ctrl-C. */
export async function withGuestLoad({ url, batch, seed }, use) {
  const owner = `bench-${randomUUID()}`;
  const client = await Client.connect(url);
  const work = async () => {
    const flavors = await flavorsByRoom(client);
    assert(flavors.length > 0, `the daemon at ${url} has no flavor that fits a host`);
    console.error(`The benchmark's claims have the owner ${owner}.`);
    // Each flavor is drawn in proportion to how many of it fit, so each takes a like part of the room.
    const fill = Math.ceil((ROOM_TAKEN * sum(flavors.map(({ share }) => share))) / flavors.length);
    const traffic = new Traffic(requestsFor(flavors, owner, seed), fill, seed);
    return use(
      new Load(client, traffic, { batch: Math.min(batch, Math.ceil(fill / BATCHES_IN_FLIGHT / 4)) }),
    );
  };
  // Closing waits for the replies still due, so no claim is made after the release has begun.
  return withCleanup(work, () => client.close().then(() => releaseAll(url, owner)));
}

async function flavorsByRoom(client) {
  const flavors = [];
  for await (const { name } of paged(client, 'list', { kind: 'flavors' }, 'items')) {
    try {
      const { fits } = await client.capacity({ request: { flavor: name } });
      if (fits > 0) flavors.push({ name, share: fits });
    } catch (error) {
      // A flavor may be of no use without an image.
      if (!(error instanceof BilletError && error.code === 'invalid')) throw error;
    }
  }
  return flavors;
}

function* requestsFor(flavors, owner, seed) {
  const next = random(seed);
  for (let n = 0; ; n++) yield { instances: [`${owner}-${n}`], flavor: byShare(flavors, next).name, owner };
}

async function releaseAll(url, owner) {
  const client = await Client.connect(url);
  try {
    const ids = [];
    for await (const { instance } of paged(client, 'allocations', { owner }, 'allocations'))
      ids.push(instance);
    while (ids.length > 0) await client.release({ instances: ids.splice(-IDS_PER_RELEASE) });
  } finally {
    await client.close();
  }
}
