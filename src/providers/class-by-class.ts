// The usual request has one group, and no trait that a provider could bear on. No class then depends on another, so each
// simply takes the first provider that has room. That is the solution that the search would find first.
import { withProviders } from '../fleet/charge.js';
import { deepFreeze } from '../fleet/dictionary.js';
import type { Hosts } from '../fleet/hosts.js';
import type { ProviderNode, Providers } from '../fleet/providers.js';
import type { Allocations } from '../model/provider.js';
import type { HardwareAssignment } from '../model/records.js';
import type { Traits } from './flavor-groups.js';
import { HostProvider } from './host-provider.js';
import { ProviderFit } from './provider-fit.js';
import type { ProviderRequest } from './search.js';

/** The caller checks `ofHost`, and the classes that no provider has, before it asks the result about a host. */
export function quickestFit(
  request: ProviderRequest,
  ofHost: Traits,
  hosts: Hosts,
  providers: Providers,
): ProviderFit {
  const { resources, required, forbidden } = request.groups[0]!;
  const isPlain =
    request.groups.length === 1 &&
    required.length === ofHost.required.length &&
    forbidden.length === ofHost.forbidden.length &&
    !forbidden.some((trait) => providers.traits.has(trait)) &&
    Object.keys(resources).some((resource) => !providers.classes.has(resource));
  return new (isPlain ? ClassByClass : ProviderFit)(request, hosts, providers);
}

const takes = (provider: ProviderNode, resource: string, amount: number) =>
  provider.gives(resource, amount) && provider.used(resource) + amount <= provider.limit(resource);

class ClassByClass extends ProviderFit {
  private readonly wanted: {
    readonly resource: string;
    readonly amount: number;
    from: ProviderNode | undefined;
  }[];
  /** For the providers in `wanted`, until one of those changes. Like guests then share it all the way into the ledger. */
  private assignment: { readonly value: HardwareAssignment | undefined } | undefined;

  constructor(request: ProviderRequest, hosts: Hosts, providers: Providers) {
    super(request, hosts, providers);
    this.wanted = Object.entries(request.groups[0]!.resources)
      .filter(([resource]) => providers.classes.has(resource))
      .map(([resource, amount]) => ({ resource, amount, from: undefined }));
  }

  override passes(row: number): boolean {
    const host = new HostProvider(this.hosts, row);
    for (const each of this.wanted) {
      const { resource, amount } = each;
      let from: ProviderNode | undefined;
      if (!takes(host, resource, amount)) {
        from = this.providers.reachOf(row).find((provider) => takes(provider, resource, amount));
        if (from === undefined) return false;
      }
      if (from !== each.from) this.assignment = undefined;
      each.from = from;
    }
    return true;
  }

  override assign(row: number, hardware: HardwareAssignment | undefined): HardwareAssignment | undefined {
    if (!this.passes(row)) return hardware;
    this.assignment ??= { value: deepFreeze(withProviders(undefined, this.allocations())) };
    return hardware ? withProviders(hardware, this.assignment.value?.providers) : this.assignment.value;
  }

  private allocations(): Allocations | undefined {
    const drawn = new Map<string, Record<string, number>>();
    for (const { resource, amount, from } of this.wanted)
      if (from) drawn.set(from.name, { ...drawn.get(from.name), [resource]: amount });
    return drawn.size > 0 ? Object.fromEntries(drawn) : undefined;
  }
}
