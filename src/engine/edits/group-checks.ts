// Whether server groups would still hold after a set of edits.
import { countIn } from '../../fleet/counts.js';
import { membersByRow } from '../../fleet/spread.js';
import { mostPerDomain } from '../../filters/server-groups.js';
import { conflict, quote } from '../../model/errors.js';
import type { ServerGroup } from '../../model/fleet.js';
import type { Host } from '../../model/host.js';
import { own } from '../../model/values.js';
import { MIDWAY, type Steps } from '../../model/steps.js';
import type { Core } from '../core.js';
import type { EditsOf } from './edit.js';

export function* checkGroups(
  core: Core,
  hostEdits: EditsOf<'hosts'>,
  edits: EditsOf<'server_groups'>,
): Steps {
  const { state, hosts } = core;
  const suspects = new Map([...edits.values()].map(({ key, path }) => [key, path]));
  for (const { key, path, isReport } of hostEdits.values()) {
    const row = hosts.rows.get(key);
    if (row === undefined || isReport) continue;
    yield MIDWAY;
    for (const group of state.ledger.groupsOn(row)) suspects.set(group, path);
  }
  const asEdited = (row: number): Host => hostEdits.get(hosts.names[row]!)?.value ?? asItIs(core, row);

  for (const [name, path] of suspects) {
    if (!state.ledger.groups.has(name)) continue;
    yield MIDWAY;
    const after = edits.has(name) ? edits.get(name)!.value : state.get('server_groups', name);
    if (after === undefined)
      throw conflict('group_in_use', `the group ${quote(name)} still has members`, path);
    if (breaches(core, after, asEdited) > breachesOf(core, name)) {
      throw conflict(
        'group_broken',
        `the members of ${quote(name)} would no longer satisfy its ${after.policy}`,
        path,
      );
    }
  }
}

function asItIs({ hosts: { table } }: Core, row: number): Host {
  return { ...table.identity(row), labels: table.document('labels', row) };
}

export function breachesOf(core: Core, group: string): number {
  return breaches(core, core.state.get('server_groups', group)!, (row) => asItIs(core, row));
}

/** How far a group's members are from satisfying it. Forced and adopted guests may already breach it. */
function breaches({ state }: Core, group: ServerGroup, hostOf: (row: number) => Host): number {
  if (group.policy !== 'affinity' && group.policy !== 'anti-affinity') return 0;
  const domainOf = (row: number) => {
    const { name, service = name, labels } = hostOf(row);
    return group.scope === undefined ? service : own(labels, group.scope);
  };
  const counts = new Map<unknown, number>();
  for (const [row, count] of membersByRow(state, group.name, domainOf, []))
    countIn(counts, domainOf(row), count);
  const unlabelled = counts.get(undefined) ?? 0;
  counts.delete(undefined);
  if (group.policy === 'affinity') return unlabelled + Math.max(0, counts.size - 1);
  return [...counts.values()].reduce(
    (sum, count) => sum + Math.max(0, count - mostPerDomain(group)),
    unlabelled,
  );
}
