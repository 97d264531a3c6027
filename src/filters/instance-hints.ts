import type { Situation } from './demand.js';
import type { LocalFilter } from './filter.js';
import { exceptRows, onlyRows } from './named-hosts.js';

/** The hosts of the instances that a hint names; undefined if it names none. */
function hostsOf(
  { constraints, state }: Situation,
  hint: 'same_host' | 'different_host',
): number[] | undefined {
  const given = constraints?.hints?.[hint];
  if (!given?.length) return undefined;
  const { claims, arrivals } = state.ledger;
  const rows = [given]
    .flat()
    .flatMap((id) => [claims.get(id)?.row ?? [], arrivals.get(id)?.row ?? []].flat());
  const services = state.domainsOf({});
  return services ? rows.flatMap((row) => [...services.rowsIn(services.of(row)!)]) : rows;
}

export const sameHost: LocalFilter = {
  name: 'SameHostFilter',
  of: 'situation',
  compile(situation) {
    const rows = hostsOf(situation, 'same_host');
    return rows && onlyRows(rows, 'runs none of the instances in same_host');
  },
};

export const differentHost: LocalFilter = {
  name: 'DifferentHostFilter',
  of: 'situation',
  compile(situation) {
    const rows = hostsOf(situation, 'different_host');
    return rows && exceptRows(rows, 'runs an instance in different_host');
  },
};
