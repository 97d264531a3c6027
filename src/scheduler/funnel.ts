// How many hosts each step removes.
import type { Hosts } from '../fleet/hosts.js';
import { Flag } from '../fleet/layout.js';
import type { Check } from '../filters/filter.js';
import { requestedHosts } from '../filters/named-hosts.js';
import type { FilterCount } from '../model/errors.js';
import type { Plan } from './classes/plan.js';
import type { Step } from './classes/steps.js';
import type { Shortlist } from './shortlist.js';
import { Sweep } from './sweep.js';

const NOT_A_HOST = -1;
const MOST_KEPT = 256;

function firstFailed(checks: readonly Check[], row: number): number {
  let at = 0;
  while (at < checks.length && checks[at]!.passes(row)) at++;
  return at;
}

/** The step at which each host falls out of a plan, mended from the change log so that refusals stay cheap. */
export class Stops {
  readonly stopOf: Int16Array;
  /** By step; the last counts the hosts that pass them all. */
  readonly counts: number[];
  readonly sweep: Sweep;
  private readonly steps: readonly Step[];

  constructor(
    readonly plan: Plan,
    private readonly hosts: Hosts,
  ) {
    const steps = (this.steps = plan.steps());
    this.stopOf = new Int16Array(hosts.table.layout.rows).fill(NOT_A_HOST);
    this.counts = new Array<number>(steps.length + 1).fill(0);
    this.sweep = new Sweep(hosts, (row) => this.mend(row));
  }

  private mend(row: number): void {
    const { stopOf, counts } = this;
    if (stopOf[row] !== NOT_A_HOST) counts[stopOf[row]!]!--;
    stopOf[row] = this.hosts.table.has(row, Flag.Present) ? firstFailed(this.steps, row) : NOT_A_HOST;
    if (stopOf[row] !== NOT_A_HOST) counts[stopOf[row]!]!++;
  }
}

export class Funnels {
  private readonly kept = new Map<Plan, Stops>();
  private readonly askedAbout = new WeakSet<Plan>();

  /** The hosts asked for by name come first, and the other steps that read more than a row come last. */
  of({ plan, locals, situation }: Shortlist, stops?: Stops): FilterCount[] {
    const { hosts } = situation.state;
    const steps = plan.steps();
    const requested = locals.find(({ filter }) => filter === requestedHosts);
    const later = locals.filter((local) => local !== requested);
    const laterChecks = later.map(({ check }) => check);
    const removed = new Array<number>(steps.length + later.length + 1).fill(0);

    if (requested) {
      const checks = [...steps, ...laterChecks];
      for (const row of requested.check.only!) removed[firstFailed(checks, row)]!++;
      removed.unshift(hosts.rows.size - requested.check.only!.length);
    } else {
      const { stopOf, counts, sweep } = stops ?? this.stops(plan, hosts);
      sweep.advance();
      for (let at = 0; at < steps.length; at++) removed[at] = counts[at]!;
      for (let left = later.length > 0 ? counts[steps.length]! : 0, row = -1; left > 0; left--) {
        row = stopOf.indexOf(steps.length, row + 1);
        removed[steps.length + firstFailed(laterChecks, row)]!++;
      }
    }
    let end = hosts.rows.size;
    const named = [...(requested ? [requested.filter] : []), ...steps, ...later.map(({ filter }) => filter)];
    return named.map(({ name }, at) => ({ name, start: end, end: (end -= removed[at]!) }));
  }

  /** Most questions are asked once, and what is kept for those would only bring on a full collection. */
  stopsForQuestion(plan: Plan, hosts: Hosts): Stops {
    if (this.kept.has(plan) || this.askedAbout.has(plan)) return this.stops(plan, hosts);
    this.askedAbout.add(plan);
    return new Stops(plan, hosts);
  }

  private stops(plan: Plan, hosts: Hosts): Stops {
    let stops = this.kept.get(plan);
    if (stops === undefined) {
      if (this.kept.size === MOST_KEPT) this.kept.delete(this.kept.keys().next().value!);
      this.kept.set(plan, (stops = new Stops(plan, hosts)));
    }
    return stops;
  }
}
