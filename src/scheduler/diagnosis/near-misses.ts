import type { Hosts } from '../../fleet/hosts.js';
import type { Explanation } from '../../model/results.js';
import type { CompiledRequest } from '../compile/compiled-request.js';
import type { Candidates } from '../candidates.js';
import { Sweep } from './sweep.js';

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
  nearest({ cycleSteps }: Candidates, limit: number): Explanation['nearest_misses'] {
    if (limit === 0) return [];
    this.sweep.advance();
    const named = cycleSteps.map(({ filter, check }) => ({ name: filter.name, ...check }));
    const nearest: { row: number; distance: number }[] = [];
    let furthest = Infinity;
    for (const row of this.hosts.inOrder()) {
      let distance = this.distances[row]!;
      if (distance < furthest) for (const check of named) if (!check.passes(row)) distance++;
      if (distance >= furthest) continue;
      nearest.splice(nearest.findLastIndex((each) => each.distance <= distance) + 1, 0, { row, distance });
      nearest.length = Math.min(nearest.length, limit);
      furthest = nearest[limit - 1]?.distance ?? Infinity;
    }
    return nearest.map(({ row }) => ({
      host: this.hosts.names[row]!,
      lacks: [...this.compiled.steps(), ...named]
        .filter((step) => !step.passes(row))
        .map((step) => ({ filter: step.name, message: step.explain(row) })),
    }));
  }
}
