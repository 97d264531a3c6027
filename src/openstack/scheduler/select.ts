// Decide mode: billet's hosts for a request. They stay held until the mirror sees the guests there.
import { conflict, quote } from '../../model/errors.js';
import type { Placement } from '../../model/placement.js';
import type { Books } from './books.js';
import type { NovaSpec, Select } from './messages.js';
import { groupOf } from './request-spec.js';
import { refusalIn, Scheduling } from './scheduling.js';

/** Hosts as their providers' UUIDs, since Nova goes on to ask Placement about them. */
interface Proposal {
  /** One for each instance. */
  providers: string[];
  alternates: string[];
}

/** Nova then searches alone. The lists are of services, and keep it from breaking the group meanwhile. */
interface Refusal {
  refusal: string;
  ignore_hosts: string[];
  group_hosts: string[];
}

export async function select(books: Books, request: Select): Promise<Proposal | Refusal> {
  const scheduling = await Scheduling.open(books, request);
  await scheduling.prepare();
  let placements: Placement[];
  try {
    placements = await scheduling.choose({ alternates: request.alternates });
  } catch (error) {
    return { refusal: refusalIn(error), ...(await unseenMembers(books, request.spec)) };
  }

  const chosen = placements.map(({ host }) => host);
  // As in Nova, the instances share the alternates that are left after the last of them.
  const alternates = placements.at(-1)!.alternates ?? [];
  const hosts = await books.hosts([...chosen, ...alternates]);
  const providerOf = (name: string) => {
    const uuid = hosts.get(name)?.uuid;
    if (uuid === undefined)
      throw conflict('no_uuid', `${quote(name)} has no uuid; is it a host of this cloud?`);
    return uuid;
  };
  return { providers: chosen.map(providerOf), alternates: alternates.map(providerOf) };
}

/** Nova counts a member only once it has reached its host, so requests that run together can break a group. */
async function unseenMembers(books: Books, spec: NovaSpec): Promise<Omit<Refusal, 'refusal'>> {
  const { name, policy, rules } = groupOf(spec) ?? {};
  if (policy !== 'affinity' && policy !== 'anti-affinity') return { ignore_hosts: [], group_hosts: [] };
  const members = await books.claims({ group: name });
  const arriving = members.flatMap(
    ({ state, host, move }) => move?.placement.host ?? (state === 'held' ? host : []),
  );
  const counts = new Map<string, number>();
  for (const { host, move } of members)
    for (const name of new Set([host, move?.placement.host ?? host]))
      counts.set(name, (counts.get(name) ?? 0) + 1);
  const isFull = (name: string) => counts.get(name)! >= (rules?.max_server_per_host ?? 1);
  const hosts = await books.hosts(policy === 'affinity' ? arriving : arriving.filter(isFull));
  const services = [...hosts.values()].map(({ name, service }) => service ?? name);
  return policy === 'affinity'
    ? { ignore_hosts: [], group_hosts: services }
    : { ignore_hosts: services, group_hosts: [] };
}
