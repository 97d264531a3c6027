// Gives a cloud's readings to `sync`. A guest is described only when it has changed; otherwise its id is enough.
import { crc32 } from 'node:zlib';
import { compact } from '../../model/values.js';
import { SYNCED, type Drift, type GuestState, type SyncArguments } from '../../model/sync.js';
import type { CloudReading } from '../../openstack/mirror.js';
import type { Caller } from './caller.js';
import { joinDrifts, syncAll } from './sync.js';

type SyncOptions = Pick<SyncArguments, 'up_to_revision' | 'force' | 'dry_run' | 'partial'>;

export class CloudFeed {
  /** A checksum of each guest that the daemon has as it was described. */
  #sent = new Map<string, number>();
  /** The daemon's revision when that reading began. */
  #sentRevision: number | undefined;

  async send(caller: Caller, reading: CloudReading, options: SyncOptions): Promise<Drift> {
    const { fleet, guests, unplaced, gone, isFull } = reading;
    const earlier = isFull ? undefined : this.#sent;
    this.#sent = new Map(); // If a call fails, it is not known what the daemon has.
    const sums = new Map(guests.map((guest) => [guest.instance, crc32(JSON.stringify(guest))]));
    const isKnown = ({ instance }: GuestState) => earlier?.get(instance) === sums.get(instance);
    const allocations = guests.filter((guest) => !isKnown(guest));
    const keep = { allocations: unplaced.concat(guests.filter(isKnown).map(({ instance }) => instance)) };
    // What a host can run is only a guess, so it must not replace what an import or the scheduler has told.
    const hosts = fleet.hosts!.map(({ supported_instances, ...host }) => host);
    const main = await syncAll(caller, {
      ...options,
      fleet: { ...fleet, hosts },
      allocations,
      keep,
      kept_revision: this.#sentRevision,
      gone,
    });

    const among = (ids: string[] = []) => Set.prototype.has.bind(new Set(ids));
    const add = (more: Pick<SyncArguments, 'fleet' | 'allocations'>) =>
      syncAll(caller, { ...options, ...more, partial: [...SYNCED] });
    const [isWanted, isNew] = [among(main.wanted), among(main.fleet.added.hosts)];
    const guesses = fleet.hosts!.filter(({ name }) => isNew(name));
    const rest = await add({
      fleet: {
        hosts: guesses.map(({ name, supported_instances }) => compact({ name, supported_instances })),
      },
      allocations: guests.filter(({ instance }) => isWanted(instance)),
    });
    const drift = joinDrifts([main, rest]);
    const isRefused = among(drift.errors.map(({ name }) => name));
    const counted = await add({
      allocations: guests.filter(({ instance }) => isRefused(instance)).map(plain),
    });

    for (const id of drift.spared.concat(drift.errors.map(({ name }) => name))) sums.delete(id);
    this.#sent = sums;
    this.#sentRevision = options.up_to_revision;
    const isLost = among(counted.errors.map(({ name }) => name));
    const errors = drift.errors.map((failure) => {
      if (failure.kind !== 'allocations' || isLost(failure.name)) return failure;
      const message = `${failure.error.message}; it is counted without its extra specs, image and pins`;
      return { ...failure, error: { ...failure.error, message } };
    });
    return { ...joinDrifts([drift, counted]), fleet: main.fleet, wanted: [], errors };
  }
}

/** A guest that runs is better counted without its constraints than not at all. */
function plain(guest: GuestState): GuestState {
  const bare = <S extends Pick<GuestState, 'flavor' | 'image' | 'numa'>>(site: S): S => {
    const flavor =
      typeof site.flavor === 'string' ? site.flavor : compact({ ...site.flavor, extra_specs: undefined });
    return compact({ ...site, flavor, image: undefined, numa: undefined });
  };
  return compact({ ...bare(guest), hints: undefined, move: guest.move && bare(guest.move) });
}
