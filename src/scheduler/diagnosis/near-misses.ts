import { availabilityZone } from '../../filters/availability-zone.js';
import { cell } from '../../filters/cell.js';
import type { Check } from '../../filters/filter.js';
import { ignoredHosts, requestedHosts } from '../../filters/named-hosts.js';
import type { Hosts } from '../../fleet/hosts.js';
import type { Explanation, Lack } from '../../model/results.js';
import type { CompiledRequest } from '../compile/compiled-request.js';
import type { Candidates } from '../candidates.js';
import { Sweep } from './sweep.js';

/** The steps by which a request says where to look, the most particular first. */
const PLACES = [requestedHosts, ignoredHosts, cell, availabilityZone].map(({ name }) => name);

/** Every step that stops this host. The request must have caught up. */
export function lacksOf(candidates: Candidates, row: number): Lack[] {
  return allSteps(candidates)
    .filter(({ check }) => !check.passes(row))
    .map(({ name, check }) => ({ filter: name, message: check.explain(row) }));
}

function allSteps({ compiled, cycleSteps }: Candidates): { name: string; check: Check }[] {
  return [
    ...compiled.steps().map((step) => ({ name: step.name, check: step })),
    ...cycleSteps.map(({ filter, check }) => ({ name: filter.name, check })),
  ];
}

/** The hosts where the request says to look. A place that would leave none, such as a mistyped zone, is passed over. */
function askedFor(candidates: Candidates, all: readonly number[]): readonly number[] {
  const steps = allSteps(candidates);
  return PLACES.reduce((rows, place) => {
    const check = steps.find(({ name }) => name === place)?.check;
    const left = check ? rows.filter((row) => check.passes(row)) : rows;
    return left.length > 0 ? left : rows;
  }, all);
}

/** How far each host is from passing a request: the steps it fails, a resource counting by the share missing. */
export class NearMisses {
  readonly sweep: Sweep;
  private readonly distances: Float64Array;

  constructor(
    readonly compiled: CompiledRequest,
    private readonly hosts: Hosts,
  ) {
    this.distances = new Float64Array(hosts.table.layout.rows);
    const steps = [...compiled.requestClass.described, ...compiled.usage];
    this.sweep = new Sweep(hosts, (row) => {
      let distance = 0;
      for (const check of compiled.resources) if (!check.passes(row)) distance += check.shortfall(row);
      for (const step of steps) if (!step.passes(row)) distance++;
      this.distances[row] = distance;
    });
  }

  /** The request must have caught up. */
  nearest(candidates: Candidates, limit: number): Explanation['nearest_misses'] {
    if (limit === 0) return [];
    this.sweep.advance();
    const nearest: { row: number; distance: number }[] = [];
    let furthest = Infinity;
    for (const row of askedFor(candidates, this.hosts.inOrder())) {
      let distance = this.distances[row]!;
      if (distance < furthest)
        for (const { check } of candidates.cycleSteps) if (!check.passes(row)) distance++;
      if (distance >= furthest) continue;
      nearest.splice(nearest.findLastIndex((each) => each.distance <= distance) + 1, 0, { row, distance });
      nearest.length = Math.min(nearest.length, limit);
      furthest = nearest[limit - 1]?.distance ?? Infinity;
    }
    return nearest.map(({ row }) => ({
      host: this.hosts.names[row]!,
      lacks: lacksOf(candidates, row),
    }));
  }
}
