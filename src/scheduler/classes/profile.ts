import type { Guest, Particulars, Profile } from '../../filters/demand.js';
import { compact } from '../../model/primitives.js';
import type { Constraints } from '../../model/request.js';

/** Where a guest may go, apart from what it is. */
export interface Wish {
  readonly project: string | undefined;
  readonly zone: string | undefined;
  readonly group: string | undefined;
  readonly constraints: Constraints | undefined;
}

/** The part of a profile that comes from a request's constraints. Hosts and instances by name stay out. */
export function steeringOf(constraints: Constraints): Partial<Profile> {
  const { hints: { query, build_near_host_ip, cidr } = {}, destination } = constraints;
  const hints = compact({ query, build_near_host_ip, cidr });
  const mayLeaveCell = destination?.allow_cross_cell_move;
  return compact({
    hints: Object.keys(hints).length > 0 ? hints : undefined,
    node_selector: constraints.node_selector,
    affinity: constraints.affinity,
    tolerations: constraints.tolerations,
    requiredCell: mayLeaveCell ? undefined : destination?.cell,
    preferredCell: mayLeaveCell ? destination.cell : undefined,
  });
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
