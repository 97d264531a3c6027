// One guest's request against one host after another, with the providers in each one's reach.
import { withProviders } from '../fleet/charge.js';
import type { Hosts } from '../fleet/hosts.js';
import type { ProviderNode, Providers } from '../fleet/providers.js';
import { quote, tooLarge } from '../model/errors.js';
import type { Allocations, Amounts } from '../model/provider.js';
import type { HardwareAssignment } from '../model/records.js';
import { HostProvider } from './host-provider.js';
import { freeNow, ProviderSearch, type Demand, type FreeAmount, type ProviderRequest } from './search.js';

/** Packing groups into providers is NP-hard. A host that takes more steps than this counts as not fitting. */
const MOST_STEPS_ON_HOST = 100_000;
/** An ordinary host takes fewer than this. What hosts take beyond it is added up, and bounded too. */
const USUAL_STEPS = 1000;
const MOST_UNUSUAL_STEPS = 2_000_000;
const MOST_NAMED = 3;

const freeIfEmpty: FreeAmount = (provider, resource) => provider.limit(resource);

/** The classes that a guest keeps are free nowhere else, and what it has is its own even in an overfilled pool. */
function freeIfKeeping(kept: ReadonlyMap<string, Amounts>): FreeAmount {
  const classes = new Set([...kept.values()].flatMap((amounts) => Object.keys(amounts)));
  return (provider, resource) => {
    if (!classes.has(resource)) return freeNow(provider, resource);
    const amount = kept.get(provider.name)?.[resource];
    return amount === undefined ? 0 : Math.max(amount, freeNow(provider, resource));
  };
}

export class ProviderFit {
  private readonly search: ProviderSearch;
  private unusualSteps = 0;

  constructor(
    private readonly request: ProviderRequest,
    protected readonly hosts: Hosts,
    protected readonly providers: Providers,
    /** A narrower view of what is free, which is tried first. */
    private readonly preferred?: FreeAmount,
  ) {
    this.search = new ProviderSearch(request);
  }

  /**
   * To be called for each request, which gets its own budget of steps. A guest that has a place and `holds` part of a
   * pool stays on that pool if it can, since its disk lies there.
   */
  forRequest(holds: Allocations | undefined): ProviderFit {
    this.unusualSteps = 0;
    const kept = holds && this.providers.sharedPartOf(holds);
    if (!kept?.length) return this;
    return new ProviderFit(this.request, this.hosts, this.providers, freeIfKeeping(new Map(kept)));
  }

  passes(row: number): boolean {
    const inReach = this.inReachOf(row);
    return (
      (this.preferred !== undefined && this.find(inReach, this.preferred)) || this.find(inReach, freeNow)
    );
  }

  /** Adds what a guest would draw on others than the host, if it fits, to the hardware that it has there. */
  assign(row: number, hardware: HardwareAssignment | undefined): HardwareAssignment | undefined {
    if (!this.passes(row)) return hardware;
    let drawn: Allocations | undefined;
    for (const [provider, amounts] of this.search.allocations())
      if (!(provider instanceof HostProvider)) drawn = { ...drawn, [provider.name]: amounts };
    return withProviders(hardware, drawn);
  }

  /** For a host that fails: a sentence whose subject is the host. */
  explain(row: number): string {
    const { search } = this;
    const inReach = this.inReachOf(row);
    this.find(inReach, freeNow);
    const unmet = search.demands.find((demand) => search.optionsFor(demand).length === 0);
    if (unmet) return lackOf(unmet, inReach);
    if (search.steps >= MOST_STEPS_ON_HOST)
      return 'has too many ways to serve the request groups to try them all';
    return 'has no providers that serve all the request groups together, with their traits';
  }

  /**
   * Makes a function that says how many such guests, up to `most`, a host takes. What it gives one host of a sharing
   * provider is not there for the next.
   */
  counter(fleet: 'now' | 'emptied'): (row: number, most: number) => number {
    const spent = new Map<ProviderNode, Record<string, number>>();
    const freeAtFirst = fleet === 'now' ? freeNow : freeIfEmpty;
    const free: FreeAmount = (provider, resource) =>
      freeAtFirst(provider, resource) - (spent.get(provider)?.[resource] ?? 0);
    return (row, most) => {
      const inReach = this.inReachOf(row);
      let room = 0;
      while (room < most && this.find(inReach, free)) {
        const allocations = this.search.allocations();
        let guests = most - room;
        for (const [provider, amounts] of allocations)
          for (const resource in amounts)
            guests = Math.min(guests, Math.floor(free(provider, resource) / amounts[resource]!));
        for (const [provider, amounts] of allocations) {
          const sums = spent.get(provider) ?? spent.set(provider, {}).get(provider)!;
          for (const resource in amounts)
            sums[resource] = (sums[resource] ?? 0) + guests * amounts[resource]!;
        }
        room += guests;
      }
      spent.delete(inReach[0]!);
      return room;
    };
  }

  private inReachOf(row: number): ProviderNode[] {
    const inReach: ProviderNode[] = [new HostProvider(this.hosts, row)];
    for (const provider of this.providers.reachOf(row)) inReach.push(provider);
    return inReach;
  }

  private find(inReach: readonly ProviderNode[], free: FreeAmount): boolean {
    const { search } = this;
    search.start(inReach, free);
    const isFound = search.next(MOST_STEPS_ON_HOST) === 'found';
    if (search.steps > USUAL_STEPS && (this.unusualSteps += search.steps) > MOST_UNUSUAL_STEPS)
      throw tooLarge('flavor.extra_specs', 'the request groups can be served in too many ways to search');
    return isFound;
  }
}

function lackOf({ group, resources, classes }: Demand, inReach: readonly ProviderNode[]): string {
  const forGroup = group.suffix === '' ? '' : ` for the group ${quote(group.suffix)}`;
  for (const resource of classes) {
    const amount = resources[resource]!;
    const offering = inReach.filter((provider) => provider.gives(resource, amount));
    if (offering.length === 0) return `has no provider that gives ${amount} ${resource}${forGroup}`;
    if (offering.some((provider) => freeNow(provider, resource) >= amount)) continue;
    const frees = offering
      .slice(0, MOST_NAMED)
      .map((provider) => `${quote(provider.name)} has ${Math.max(0, freeNow(provider, resource))} free`);
    return `needs ${amount} ${resource}${forGroup}, and ${frees.join(', ')}`;
  }
  return `has no provider with both the resources and the traits${forGroup}`;
}
