import type { CycleCheck, CycleFilter } from '../filters/filter.js';
import { avoidedHosts } from '../filters/named-hosts.js';
import type { CycleState } from '../filters/request.js';
import type { ProviderFit } from '../providers/provider-fit.js';
import type { Preference } from '../weighers/weigher.js';
import type { CompiledRequest } from './compile/compiled-request.js';
import type { RequestCompiler } from './compile/compiler.js';
import type { RequestClass } from './compile/request-class.js';
import { uncheckedInCycle } from './compile/warnings.js';
import type { HostSet, Ranking, RankingRequest } from './ranking/ranking.js';

export interface CycleStep {
  readonly filter: Pick<CycleFilter, 'name' | 'everyInstance'> & Partial<CycleFilter>;
  check: CycleCheck;
}

/** The last step, for a guest that may draw on other providers than its host. */
export const PROVIDERS = { name: 'providers' };

const NONE: readonly never[] = [];

/** The hosts that one request may have, as the state is now. Nothing else may change the state while it is in use. */
export class Candidates implements RankingRequest {
  readonly requestClass: RequestClass;
  readonly eligible: HostSet;
  readonly amounts: readonly number[];
  readonly providerFit: ProviderFit | undefined;
  ruledOut: number[] | undefined;
  /** The filters that read other claims or hosts' names, and that this request calls for. */
  cycleSteps: readonly CycleStep[] = NONE;
  /** Those of the latest ranking. */
  preferences: readonly Preference[] = NONE;
  /** False for the usual request, which needs nothing of the cycle state. */
  private readonly readsCycle: boolean;
  private placedOn: Set<number> | undefined;

  constructor(
    readonly compiler: RequestCompiler,
    readonly compiled: CompiledRequest,
    readonly cycle: CycleState,
  ) {
    this.requestClass = compiled.requestClass;
    this.eligible = compiled.requestClass.eligible;
    this.amounts = compiled.amounts;
    const { constraints, group, avoided } = cycle;
    this.readsCycle = constraints !== undefined || group !== undefined || avoided.length > 0;
    if (!this.readsCycle && compiled.providerFit === undefined) return;
    const steps: CycleStep[] = (this.cycleSteps = []);
    for (const filter of this.readsCycle ? this.requestClass.pipeline.ofCycle : NONE) {
      const check = filter.compile(cycle);
      if (check) steps.push({ filter, check });
    }
    this.providerFit = compiled.providerFit?.forRequest(cycle.own[0]?.seat?.providers);
    if (this.providerFit) steps.push({ filter: PROVIDERS, check: this.providerFit });
  }

  get hasOtherChecks(): boolean {
    return this.cycleSteps.length + this.compiled.usage.length + this.compiled.customResources.length > 0;
  }

  get only(): readonly number[] | undefined {
    let fewest: readonly number[] | undefined;
    for (const { check } of this.cycleSteps)
      if (check.only && check.only.length < (fewest?.length ?? Infinity)) fewest = check.only;
    return fewest;
  }

  get warnings(): readonly string[] {
    const { warnings, pipeline } = this.requestClass;
    if (!this.readsCycle) return warnings;
    return warnings.concat(uncheckedInCycle(this.cycle, pipeline, this.compiler.cycleWeighers));
  }

  /** Rules out more hosts. `only` lists them if few can pass. */
  restrict(passes: (row: number) => boolean, only?: readonly number[]): void {
    const check = { passes, only, explain: () => 'is not wanted' };
    this.cycleSteps = [...this.cycleSteps, { filter: avoidedHosts, check }];
  }

  /** Says that an instance of this request has just been placed, and that another will follow. */
  afterPlacingOn(row: number): void {
    (this.placedOn ??= new Set()).add(row);
    this.cycle.spread?.add(row);
    this.ruledOut ??= [];
    for (const step of this.cycleSteps) {
      // A group that is bound to some hosts stays bound to those.
      if (!step.filter.everyInstance || step.check.only) continue;
      step.check = step.filter.compile!(this.cycle)!;
      if (step.check.only) this.ruledOut = [];
    }
  }

  passes(row: number, hasRoom: boolean): boolean {
    const { cycleSteps } = this;
    const { usage } = this.compiled;
    const resources = hasRoom ? this.compiled.customResources : this.compiled.resources;
    for (let at = 0; at < resources.length; at++) if (!resources[at]!.passes(row)) return false;
    for (let at = 0; at < cycleSteps.length; at++) {
      if (cycleSteps[at]!.check.passes(row)) continue;
      // Placing more instances never makes these checks pass a host that they have failed.
      this.ruledOut?.push(row);
      return false;
    }
    for (let at = 0; at < usage.length; at++) {
      const step = usage[at]!;
      if (!step.passes(row) && !(step.filter.oncePerRequest && this.placedOn?.has(row))) return false;
    }
    return true;
  }

  /** `compiled` must have caught up. */
  rank(): Ranking {
    let { preferences } = this.requestClass;
    for (const weigher of this.compiler.cycleWeighers) {
      const preference = weigher.compile(this.cycle);
      if (preference) preferences = [...preferences, preference];
    }
    return this.compiler.ranker.rank(this, (this.preferences = preferences));
  }
}
