import { exactCacheLabel } from '../../fleet/annotations.js';
import type { FleetState } from '../../fleet/state.js';
import type { Guest, Particulars, Profile } from '../../filters/demand.js';
import { dataAffinity, type DataAffinity } from '../../model/data-affinity.js';
import { notFound } from '../../model/errors.js';
import { datasetKey } from '../../model/fleet.js';
import type { Policy } from '../../model/policy.js';
import { compact } from '../../model/primitives.js';
import type { Constraints, DatasetUse } from '../../model/request.js';

/** Where a guest may go, apart from what it is. */
export interface Wish {
  readonly project: string | undefined;
  readonly zone: string | undefined;
  readonly group: string | undefined;
  readonly constraints: Constraints | undefined;
}

/** The part of a profile that comes from a request's constraints. Hosts and instances by name stay out. */
export function steeringOf(constraints: Constraints, state: FleetState, policy: Policy): Partial<Profile> {
  const { hints: { query, build_near_host_ip, cidr } = {}, destination, datasets } = constraints;
  const hints = compact({ query, build_near_host_ip, cidr });
  const mayLeaveCell = destination?.allow_cross_cell_move;
  return compact({
    hints: Object.keys(hints).length > 0 ? hints : undefined,
    node_selector: constraints.node_selector,
    affinity: constraints.affinity,
    tolerations: constraints.tolerations,
    requiredCell: mayLeaveCell ? undefined : destination?.cell,
    preferredCell: mayLeaveCell ? destination.cell : undefined,
    data: datasets?.length ? affinityTo(datasets, state, policy) : undefined,
  });
}

function affinityTo(uses: readonly DatasetUse[], state: FleetState, policy: Policy): DataAffinity {
  const { hosts } = state;
  const required = new Set(uses.filter((use) => use.required).map(datasetKey));
  const sites = new Map(
    uses.map((use, at) => {
      const key = datasetKey(use);
      const dataset = state.get('datasets', key);
      if (dataset === undefined) throw notFound(`datasets[${at}]`, 'dataset', key);
      const rows = (dataset.cached_on ?? []).flatMap((name) => hosts.named(name));
      const cacheNodes = rows.map((row) => hosts.table.document('labels', row) ?? {});
      return [key, { cacheLabel: exactCacheLabel(dataset), required: required.has(key), cacheNodes }];
    }),
  );
  return dataAffinity([...sites.values()], policy.locality_tiers);
}

export function particularsOf(
  needs: ReadonlySet<keyof Particulars>,
  { spec }: Guest,
  { project, constraints }: Wish,
  fencedProjects: ReadonlySet<string | undefined>,
): Particulars {
  const all: Particulars = {
    project,
    projectHasAggregates: fencedProjects.has(project),
    flavorName: spec.flavor.name,
    flavor: spec.flavor,
    bootFromVolume: spec.bootFromVolume,
    allHints: constraints?.hints,
  };
  const needed: Record<string, unknown> = {};
  for (const need of needs) needed[need] = all[need];
  return needed;
}
