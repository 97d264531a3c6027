// One of Nova's requests against the books: a boot of one or more guests, or the move of one.
import { isDeepStrictEqual } from 'node:util';
import { BilletError } from '../../model/errors.js';
import type { InlineFlavor } from '../../model/fleet.js';
import type { Allocation, Placement } from '../../model/placement.js';
import { textMap } from '../../model/primitives.js';
import type { Books } from './books.js';
import type { NovaRequest, Placed } from './messages.js';
import { directionsOf, groupOf, guestOf, hardwareOf } from './request-spec.js';

const essence = ({ vcpus, ram, disk = 0, ephemeral = 0, swap = 0, extra_specs }: InlineFlavor) => [
  [vcpus, ram, disk, ephemeral, swap],
  textMap(extra_specs),
];

export class Scheduling {
  readonly guest;
  readonly directions;
  /** The claim of a guest that is to leave its host. */
  readonly mover: Allocation | undefined;

  static async open(books: Books, request: NovaRequest): Promise<Scheduling> {
    const { instances } = request;
    const read = async () => new Scheduling(books, request, await books.claims({ instances }));
    const scheduling = await read();
    if (!(await scheduling.#hasArrived())) return scheduling;
    await books.call('confirm', { instances });
    return read();
  }

  private constructor(
    private readonly books: Books,
    private readonly request: NovaRequest,
    private readonly claims: readonly Allocation[],
  ) {
    this.guest = guestOf(request.spec);
    this.directions = directionsOf(request.spec);
    // Nova does not say what it is doing, but it names the cell of a guest that has been built.
    const isBuilt = this.directions.destination?.cell !== undefined && request.instances.length === 1;
    this.mover = isBuilt ? claims.find(({ state }) => state !== 'held') : undefined;
  }

  /** Adds a group that the mirror has not seen yet, and ends any earlier try at the same guests. */
  async prepare(): Promise<void> {
    const { books, mover, request } = this;
    const group = groupOf(request.spec);
    if (!mover && this.claims.length > 0) await books.call('release', { instances: request.instances });
    // A guest that the mirror found has no hints until now.
    const guests = mover ? [{ ...this.#staying(mover), move: false as const }] : [];
    if (group || mover) await books.record(guests, group && { server_groups: [group] });
  }

  /** Holds billet's choice, or opens its move, unless it is a dry run. */
  async choose(options: { alternates?: number; dry_run?: boolean }): Promise<Placement[]> {
    const { books, guest, directions, mover } = this;
    if (mover) {
      const kind = this.#kindOf(mover);
      const flavor = kind === 'resize' ? guest.flavor : undefined;
      const args = { instance: mover.instance, kind, flavor, ...directions, ...options };
      return [(await books.call('move', args)).placement];
    }
    const { instances, hold_ms } = this.request;
    const requests = [{ instances, ...guest, ...directions, hold_ms, ...options }];
    const [outcome] = await books.call('schedule', { requests });
    if (outcome!.error) throw new BilletError(outcome!.error);
    return outcome!.placements;
  }

  /** Those that the books do not yet have where Nova has put them. */
  elsewhere(placed: readonly Placed[]): Placed[] {
    const hosts = new Map(
      this.claims.map(({ instance, host, move }) => [instance, move?.placement.host ?? host]),
    );
    return placed.filter(({ instance, node }) => hosts.get(instance) !== node);
  }

  /** Holds the hosts that Nova chose, whatever billet thinks of them. */
  async follow(placed: readonly Placed[]): Promise<void> {
    const { guest, mover, request } = this;
    const states = placed.map((each) => {
      const site = { host: each.node, flavor: guest.flavor, image: guest.image, ...hardwareOf(each) };
      if (mover) return { ...this.#staying(mover), move: { kind: this.#kindOf(mover), ...site } };
      return { instance: each.instance, ...guest, ...site, expires_at: Date.now() + request.hold_ms };
    });
    const group = groupOf(request.spec);
    await this.books.record(states, group && { server_groups: [group] });
  }

  /** Gives up what was held for a request that Nova did not place. */
  async abandon(): Promise<void> {
    const instances = this.claims.filter(({ state }) => state !== 'active').map(({ instance }) => instance);
    if (instances.length > 0) await this.books.call('revert', { instances });
  }

  /** Whether the guest's last move has ended ahead of the mirror. Nova tells by ruling out the host that it is on. */
  async #hasArrived(): Promise<boolean> {
    const { books, mover, directions } = this;
    if (!mover?.move) return false;
    const ends = [mover.host, mover.move.placement.host];
    const hosts = await books.hosts(ends);
    const [atSource, atDestination] = ends.map((name) =>
      directions.ignore_hosts?.includes(hosts.get(name)?.service ?? name),
    );
    return Boolean(atDestination) && !atSource;
  }

  #staying({ instance, host, flavor }: Allocation) {
    // The mirror binds a guest to its present zone unless it knows better.
    return { instance, availability_zone: false as const, ...this.guest, host, flavor };
  }

  /** To the books, an evacuation is a migration. */
  #kindOf({ flavor }: Allocation): 'migrate' | 'resize' {
    return isDeepStrictEqual(essence(flavor), essence(this.guest.flavor)) ? 'migrate' : 'resize';
  }
}

/** Gives back a refusal for want of a host, and throws any other error. */
export function refusalIn(error: unknown): string {
  if (error instanceof BilletError && error.body.code === 'no_valid_host') return error.message;
  throw error;
}

/** Whether it is the request that billet could not take, rather than the moment. */
export function isOfRequest(error: unknown): error is BilletError {
  return error instanceof BilletError && !['unavailable', 'overloaded'].includes(error.body.code);
}
