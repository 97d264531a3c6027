// What each of Placement's consumers holds, host by host.
import type { Host } from '../model/host.js';
import type { Amounts, Provider } from '../model/provider.js';
import type { Providers } from './providers.js';

/** What a consumer holds on one host and its children, by provider. */
export interface Share {
  /** Undefined if it holds nothing but parts of pools, or is on a provider that is no host's. */
  readonly host: string | undefined;
  readonly allocations: Record<string, Amounts>;
}

/** A consumer's part of a pool goes with its first host. */
export function consumersOf({ byUuid }: Providers, hosts: readonly Host[], others: readonly Provider[]) {
  const hostNames = new Map(hosts.map(({ uuid, name }) => [uuid, name]));
  const pools = new Set(others.map(({ uuid }) => uuid));
  const consumers = new Map<string, Share[]>();
  const isOfHost = ({ root_provider_uuid }: { root_provider_uuid: string }) =>
    hostNames.has(root_provider_uuid);
  const all = [...byUuid.values()];
  for (const provider of [...all.filter(isOfHost), ...all.filter((each) => !isOfHost(each))]) {
    const host = hostNames.get(provider.root_provider_uuid);
    const name = hostNames.get(provider.uuid) ?? provider.name;
    const isPool = host === undefined && pools.has(provider.uuid);
    for (const [consumer, amounts] of provider.allocations) {
      const shares = consumers.get(consumer) ?? [];
      const share = isPool ? shares[0] : shares.find((each) => each.host === host);
      if (share) share.allocations[name] = amounts;
      else consumers.set(consumer, [...shares, { host, allocations: { [name]: amounts } }]);
    }
  }
  return consumers;
}
