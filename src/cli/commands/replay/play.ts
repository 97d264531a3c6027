// Calls on one connection take effect in order, so a guest's release is sent without waiting to hear whether
// it was placed. That is safe on a daemon in service only because ids are never the trace's own: each run
// makes them from a random prefix, so a release can free nothing but this run's guests.
import { randomBytes } from 'node:crypto';
import type { Client } from '../../../client/index.js';
import type { TraceGuest } from '../../../formats/trace.js';
import type { ResourceUse } from '../../../model/results.js';
import { listAll, releaseAll } from '../../support/caller.js';
import { pipeline } from '../../../model/pipeline.js';
import { progressBar } from '../../support/progress-bar.js';
import { termsMaker } from './requests.js';
import { Tally, type Refusals } from './tally.js';
import { timeline, type Step } from './timeline.js';

export interface Report {
  placed: number;
  refused: number;
  live_at_end: number;
  peak_guests: number;
  peak_hosts: number;
  peak_use: Record<string, ResourceUse>;
  refusals: Refusals[];
  seconds: number;
  requests_per_s: number;
}

/** Together these stay well within what a daemon queues for one connection. */
const GUESTS_PER_CALL = 256;
const CALLS_IN_FLIGHT = 1024;

/** Plays a trace as fast as the daemon answers. However it ends, the guests still placed are then released. */
export async function play(
  client: Client,
  trace: readonly TraceGuest[],
  signal: AbortSignal,
): Promise<Report> {
  const owner = `replay-${randomBytes(8).toString('hex')}`;
  const idOf = (guest: number) => `${owner}-${guest}`;
  const capacities = await capacitiesOf(client);
  const termsOf = await termsMaker(client, trace, [...capacities.keys()]);
  const tally = new Tally();
  const progress = progressBar('{bar} {percentage}%  {value}/{total} guests, {eta_formatted} left');

  async function send({ kind, guests }: Step): Promise<void> {
    if (kind === 'leave') {
      const instances = guests.map(idOf);
      await client.release({ instances });
      for (const instance of instances) tally.left(instance);
    } else {
      const requests = guests.map((guest) => ({
        instances: [idOf(guest)],
        ...termsOf(trace[guest]!),
        owner,
      }));
      for (const outcome of await client.schedule({ requests })) tally.arrived(outcome);
      progress.increment(guests.length);
    }
  }

  const startedAt = performance.now();
  progress.start(trace.length, 0);
  try {
    await pipeline(timeline(trace, GUESTS_PER_CALL), { depth: CALLS_IN_FLIGHT, signal }, send);
    return reportOf(tally, capacities, (performance.now() - startedAt) / 1000);
  } finally {
    progress.stop();
    await releaseAll(client, tally.live.keys());
  }
}

/** Every host is in exactly one zone. */
async function capacitiesOf(client: Client): Promise<Map<string, number>> {
  const capacities = new Map<string, number>();
  for (const { use } of await listAll(client, 'zones')) {
    for (const [name, { capacity }] of Object.entries(use.resources)) {
      capacities.set(name, (capacities.get(name) ?? 0) + capacity);
    }
  }
  return capacities;
}

function reportOf(tally: Tally, capacities: ReadonlyMap<string, number>, seconds: number): Report {
  const { placed, refused } = tally;
  return {
    placed,
    refused,
    live_at_end: tally.live.size,
    peak_guests: tally.peakGuests,
    peak_hosts: tally.peakHosts,
    peak_use: Object.fromEntries(
      [...tally.peakUse].map(([name, used]) => [name, { used, capacity: capacities.get(name) ?? 0 }]),
    ),
    refusals: [...tally.refusals.values()].sort((a, b) => b.count - a.count),
    seconds: Number(seconds.toFixed(3)),
    requests_per_s: Math.round((placed + refused) / seconds),
  };
}
