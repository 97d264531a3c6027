import { movesIn, spreadOf } from '../fleet/spread.js';
import { quote } from '../model/errors.js';
import type { ServerGroup } from '../model/fleet.js';
import type { Claim } from '../model/records.js';
import type { CycleState } from './request.js';
import type { CycleFilter } from './filter.js';
import { onlyRows } from './named-hosts.js';

export function mostPerDomain(group: ServerGroup): number {
  return group.rules?.max_server_per_host ?? 1;
}

const unlabelled = ({ scope }: ServerGroup) => `lacks the label ${quote(scope!)}`;
const there = ({ scope }: ServerGroup) => (scope === undefined ? '' : ` in its ${scope}`);

export const antiAffinity: CycleFilter = {
  name: 'ServerGroupAntiAffinityFilter',
  of: 'cycle',
  everyInstance: true,
  compile({ group, spread }) {
    if (group?.policy !== 'anti-affinity' || !spread) return undefined;
    const most = mostPerDomain(group);
    return {
      passes: (row) => spread.countAt(row) < most && spread.covers(row),
      explain: (row) =>
        spread.covers(row)
          ? `already has ${spread.countAt(row)} of the group${there(group)}`
          : unlabelled(group),
    };
  },
};

export const affinity: CycleFilter = {
  name: 'ServerGroupAffinityFilter',
  of: 'cycle',
  everyInstance: true,
  compile(cycle) {
    const { state, group, own } = cycle;
    if (group?.policy !== 'affinity') return undefined;
    const travelling = claimsInTransit(cycle, group);
    const spread = travelling.length > 0 ? spreadOf(state, group, [...own, ...travelling]) : cycle.spread!;
    if (spread.occupiedCount > 0) return onlyRows(spread.occupied(), `has none of the group${there(group)}`);
    if (travelling.length > 0) return onlyRows([], "cannot join the group until its member's move has ended");
    return { passes: (row) => spread.covers(row), explain: () => unlabelled(group) };
  },
};

/** Both claims of each member that is moving between domains. It may end up in either, so neither is safe. */
function claimsInTransit({ state, own }: CycleState, group: ServerGroup): Claim[] {
  const domains = state.domainsOf(group);
  return movesIn(state, group.name, (row) => domains?.of(row) ?? row).flatMap(
    ({ claim, arrival, isLocal }) =>
      isLocal || own.some(({ instance }) => instance === claim.instance) ? [] : [claim, arrival],
  );
}
