import type { CycleState } from './request.js';
import type { CycleFilter } from './filter.js';
import { exceptRows, onlyRows } from './named-hosts.js';

/** The hosts of the instances that a hint names; undefined if it names none. */
function hostsOf(
  { constraints, state }: CycleState,
  hint: 'same_host' | 'different_host',
): number[] | undefined {
  const given = constraints?.hints?.[hint];
  if (!given?.length) return undefined;
  const { ledger } = state;
  const rows = [given]
    .flat()
    .flatMap((id) => [ledger.rowOf(id) ?? [], ledger.arrivals.get(id)?.row ?? []].flat());
  const services = state.domainsOf({});
  return services ? rows.flatMap((row) => [...services.rowsIn(services.of(row)!)]) : rows;
}

export const sameHost: CycleFilter = {
  name: 'SameHostFilter',
  of: 'cycle',
  compile(cycle) {
    const rows = hostsOf(cycle, 'same_host');
    return rows && onlyRows(rows, 'runs none of the instances in same_host');
  },
};

export const differentHost: CycleFilter = {
  name: 'DifferentHostFilter',
  of: 'cycle',
  compile(cycle) {
    const rows = hostsOf(cycle, 'different_host');
    return rows && exceptRows(rows, 'runs an instance in different_host');
  },
};
