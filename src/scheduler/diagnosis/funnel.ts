// How many hosts each step removes.
import type { Hosts } from '../../fleet/hosts.js';
import { Flag } from '../../fleet/layout.js';
import type { Check } from '../../filters/filter.js';
import { requestedHosts } from '../../filters/named-hosts.js';
import type { FilterCount } from '../../model/errors.js';
import type { CompiledRequest } from '../compile/compiled-request.js';
import type { Step } from '../feasibility/steps.js';
import type { Candidates } from '../candidates.js';
import { Sweep } from './sweep.js';

const NOT_A_HOST = -1;
const MOST_KEPT = 256;

function firstFailed(checks: readonly Check[], row: number): number {
  let at = 0;
  while (at < checks.length && checks[at]!.passes(row)) at++;
  return at;
}

/** The step at which each host fails a request, kept up from the change log so that refusals stay cheap. */
export class Stops {
  readonly stopOf: Int16Array;
  /** By step; the last counts the hosts that pass them all. */
  readonly counts: number[];
  readonly sweep: Sweep;
  private readonly steps: readonly Step[];

  constructor(
    readonly compiled: CompiledRequest,
    private readonly hosts: Hosts,
  ) {
    const steps = (this.steps = compiled.steps());
    this.stopOf = new Int16Array(hosts.table.layout.rows).fill(NOT_A_HOST);
    this.counts = new Array<number>(steps.length + 1).fill(0);
    this.sweep = new Sweep(hosts, (row) => this.refresh(row));
  }

  private refresh(row: number): void {
    const { stopOf, counts } = this;
    if (stopOf[row] !== NOT_A_HOST) counts[stopOf[row]!]!--;
    stopOf[row] = this.hosts.table.has(row, Flag.Present) ? firstFailed(this.steps, row) : NOT_A_HOST;
    if (stopOf[row] !== NOT_A_HOST) counts[stopOf[row]!]!++;
  }
}

export class Funnels {
  private readonly kept = new Map<CompiledRequest, Stops>();
  private readonly askedAbout = new WeakSet<CompiledRequest>();

  /** The hosts asked for by name come first, and the other steps that read more than a row come last. */
  of({ compiled, cycleSteps, cycle }: Candidates, stops?: Stops): FilterCount[] {
    const { hosts } = cycle.state;
    const steps = compiled.steps();
    const requested = cycleSteps.find(({ filter }) => filter === requestedHosts);
    const later = cycleSteps.filter((local) => local !== requested);
    const laterChecks = later.map(({ check }) => check);
    const removed = new Array<number>(steps.length + later.length + 1).fill(0);

    if (requested) {
      const checks = [...steps, ...laterChecks];
      for (const row of requested.check.only!) removed[firstFailed(checks, row)]!++;
      removed.unshift(hosts.rows.size - requested.check.only!.length);
    } else {
      const { stopOf, counts, sweep } = stops ?? this.stops(compiled, hosts);
      sweep.advance();
      for (let at = 0; at < steps.length; at++) removed[at] = counts[at]!;
      for (let left = later.length > 0 ? counts[steps.length]! : 0, row = -1; left > 0; left--) {
        row = stopOf.indexOf(steps.length, row + 1);
        removed[steps.length + firstFailed(laterChecks, row)]!++;
      }
    }
    let end = hosts.rows.size;
    const counts: FilterCount[] = [];
    const count = (name: string) => counts.push({ name, start: end, end: (end -= removed[counts.length]!) });
    if (requested) count(requested.filter.name);
    for (const { name } of steps) count(name);
    for (const { filter } of later) count(filter.name);
    return counts;
  }

  /** Most questions are asked once, and what is kept for those would only bring on a full collection. */
  stopsForQuestion(compiled: CompiledRequest, hosts: Hosts): Stops {
    if (this.kept.has(compiled) || this.askedAbout.has(compiled)) return this.stops(compiled, hosts);
    this.askedAbout.add(compiled);
    return new Stops(compiled, hosts);
  }

  private stops(compiled: CompiledRequest, hosts: Hosts): Stops {
    let stops = this.kept.get(compiled);
    if (stops === undefined) {
      if (this.kept.size === MOST_KEPT) this.kept.delete(this.kept.keys().next().value!);
      this.kept.set(compiled, (stops = new Stops(compiled, hosts)));
    }
    return stops;
  }
}
