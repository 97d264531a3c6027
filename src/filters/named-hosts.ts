// The request's lists of hosts: `among`, `destination`, the forced and the ignored.
import type { CycleState } from './request.js';
import type { CycleCheck, CycleFilter } from './filter.js';

export function onlyRows(rows: Iterable<number>, lack: string): CycleCheck {
  const allowed = new Set(rows);
  return { only: [...allowed], passes: (row) => allowed.has(row), explain: () => lack };
}

export function exceptRows(rows: Iterable<number>, lack: string): CycleCheck {
  const barred = new Set(rows);
  return { passes: (row) => !barred.has(row), explain: () => lack };
}

/** As in Nova, an empty list is the same as none. */
export function isForced(constraints: CycleState['constraints']): boolean {
  return Boolean(constraints?.force_hosts?.length || constraints?.force_nodes?.length);
}

const NONE: readonly string[] = [];

type Naming = Pick<CycleState, 'state' | 'constraints'>;

export const requestedHosts = {
  name: 'requested_hosts',
  of: 'cycle',
  compile({ constraints, state: { hosts } }: Naming) {
    if (constraints === undefined) return undefined;
    const { among = NONE, force_hosts = NONE, force_nodes = NONE, destination } = constraints;
    if (among.length + force_hosts.length + force_nodes.length === 0 && !destination) return undefined;
    const { host, node } = destination ?? {};
    const byNodeName = (name: string) => hosts.rows.get(name) ?? [];
    const lists = [
      among.length > 0 && [...new Set(among)].flatMap((name) => hosts.named(name)),
      force_hosts.length > 0 && hosts.namedLoosely(force_hosts),
      force_nodes.length > 0 && force_nodes.flatMap(byNodeName),
      host !== undefined && hosts.named(host),
      node !== undefined && [node].flatMap(byNodeName),
    ].flatMap((rows) => (rows ? [new Set(rows)] : []));
    if (lists[0] === undefined) return undefined;
    const inAll = [...lists[0]].filter((row) => lists.every((rows) => rows.has(row)));
    return onlyRows(inAll, 'is not one of the hosts asked for');
  },
} satisfies CycleFilter;

export const ignoredHosts = {
  name: 'ignore_hosts',
  of: 'cycle',
  compile({ constraints, state: { hosts } }: Naming) {
    if (!constraints?.ignore_hosts?.length) return undefined;
    return exceptRows(hosts.namedLoosely(constraints.ignore_hosts), 'is ignored');
  },
} satisfies CycleFilter;

export const avoidedHosts: CycleFilter = {
  name: 'avoided_hosts',
  of: 'cycle',
  compile({ avoided, state: { hosts } }) {
    if (avoided.length === 0) return undefined;
    return exceptRows(
      avoided.flatMap((name) => hosts.rows.get(name) ?? []),
      'is being left, or has been tried',
    );
  },
};
