import type { Client } from '../../../client/index.js';
import type { Fleet } from '../../../model/fleet.js';
import type { Request } from '../../../model/request.js';
import { pipeline } from '../../../model/pipeline.js';

export const BURST = { hosts: 5000, guests: 50_000, batch: 100 };

const ZONE = 'burst';
const CALLS_IN_FLIGHT = 16;
const CORES = [32, 48, 64, 96, 128];
const FLAVORS = ['m1.small', 'm1.medium', 'm1.large'];

/** Adds a zone of generated hosts to the example fleet, and times a run of the example's flavors onto it. */
export async function burst(
  client: Client,
  signal: AbortSignal,
): Promise<{ placed: number; seconds: number }> {
  await client.apply({ fleet: generatedFleet() });
  let placed = 0;
  const startedAt = performance.now();
  await pipeline(batches(), { depth: CALLS_IN_FLIGHT, signal }, async (requests) => {
    for (const { placements = [] } of await client.schedule({ requests })) placed += placements.length;
  });
  return { placed, seconds: (performance.now() - startedAt) / 1000 };
}

function generatedFleet(): Fleet {
  const hosts = Array.from({ length: BURST.hosts }, (_, at) => {
    const cores = CORES[at % CORES.length]!;
    const inventory = {
      VCPU: { total: cores, allocation_ratio: 4 },
      MEMORY_MB: { total: cores * 4096, reserved: 4096 },
      DISK_GB: { total: cores * 60 },
    };
    return { name: `${ZONE}-${at}`, inventory };
  });
  const zone = { name: ZONE, availability_zone: ZONE, hosts: hosts.map(({ name }) => name) };
  // The example's shared flavors ask for this metadata.
  return { hosts, aggregates: [{ ...zone, metadata: { pinned: 'false' } }] };
}

function* batches(): Generator<Request[]> {
  for (let first = 0; first < BURST.guests; first += BURST.batch) {
    yield Array.from({ length: BURST.batch }, (_, at) => ({
      instances: [`guest-${first + at}`],
      flavor: FLAVORS[(first + at) % FLAVORS.length]!,
      availability_zone: ZONE,
    }));
  }
}
