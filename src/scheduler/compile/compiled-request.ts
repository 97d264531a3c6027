import { UNSEEN } from '../../fleet/change-log.js';
import { footprintOf } from '../../fleet/footprint.js';
import type { HostTable } from '../../fleet/host-table.js';
import type { FleetState } from '../../fleet/state.js';
import type { Guest } from '../../filters/request.js';
import { resourceChecks, type ResourceCheck } from '../../filters/resources.js';
import type { Policy } from '../../model/policy.js';
import type { GuestSpec } from '../../model/records.js';
import { quickestFit } from '../../providers/class-by-class.js';
import { requestBeyondHost } from '../../providers/flavor-groups.js';
import type { ProviderFit } from '../../providers/provider-fit.js';
import type { CachedScan } from '../feasibility/cached-scan.js';
import { jobOf } from '../feasibility/jobs.js';
import type { ScanCache } from '../feasibility/scan-cache.js';
import { UsageStep, type Step } from '../feasibility/steps.js';
import type { RequestClass } from './request-class.js';

const NONE: readonly never[] = [];

/** A class of requests together with one guest's amounts: every check that reads only a host's own row. */
export class CompiledRequest {
  /** Undefined if the host alone must serve the guest. */
  readonly providerFit: ProviderFit | undefined;
  /** The spec with only the resources that no other provider has. */
  readonly specOnHost: GuestSpec;
  /** What the guest needs of each of `STANDARD_CLASSES`. */
  readonly amounts: readonly number[];
  /** The checks of other classes, which the kernel does not check. */
  readonly customResources: readonly ResourceCheck[];
  readonly usage: readonly UsageStep[];
  /** The hosts' generation when none passed. Until a host changes, every request that compiles to this is refused. */
  refusedAt = UNSEEN;
  private readonly table: HostTable;
  private checks: readonly ResourceCheck[] | undefined;
  private funnel: readonly Step[] | undefined;

  constructor(
    readonly guest: Guest,
    readonly requestClass: RequestClass,
    policy: Policy,
    cache: ScanCache,
    { hosts, providers }: FleetState,
  ) {
    const { pipeline } = requestClass;
    const { spec, parsed } = guest;
    const request = requestBeyondHost(parsed.groups, spec.resources, parsed.traitsOfHost, providers);
    this.providerFit = request && quickestFit(request, parsed.traitsOfHost, hosts, providers);
    const onHost = request && Object.entries(spec.resources).filter(([name]) => !providers.classes.has(name));
    this.specOnHost = onHost ? { ...spec, resources: Object.fromEntries(onHost) } : spec;
    const { vcpu, pcpu, memory, disk, otherClasses } = footprintOf(this.specOnHost);
    this.amounts = [vcpu, pcpu, memory, disk];
    this.table = hosts.table;
    this.customResources = otherClasses ? resourceChecks(otherClasses, hosts.table) : NONE;
    this.usage = requestClass.usage;
    for (const filter of pipeline.ofGuest) {
      const args = filter.preFilter(guest, policy);
      if (args === undefined) continue;
      const step = new UsageStep(jobOf('filter', filter, args), pipeline.orderOf(filter.name), filter, cache);
      this.usage = [...this.usage, step];
    }
  }

  /** The checks of all its classes. */
  get resources(): readonly ResourceCheck[] {
    return (this.checks ??= resourceChecks(this.specOnHost.resources, this.table));
  }

  /** Every step, in the order that a refusal lists them. */
  steps(): readonly Step[] {
    const order = this.requestClass.pipeline.resourcesOrder;
    return (this.funnel ??= [
      ...this.requestClass.described,
      ...this.resources.map((check) => ({
        name: `resources:${check.resource}`,
        order,
        passes: (row: number) => check.passes(row),
        explain: (row: number) => check.explain(row),
      })),
      ...this.usage,
    ].sort((a, b) => a.order - b.order));
  }

  /** Decides for each costly filter whether to check hosts on demand or use a cached scan. */
  review(): void {
    for (let at = 0; at < this.usage.length; at++) this.usage[at]!.review();
  }

  /** The cached scans that `catchUp` might have work for. */
  scans(): readonly CachedScan[] {
    let scans: readonly CachedScan[] = this.requestClass.isCurrent ? NONE : this.requestClass.scans();
    for (const { scan, emptied } of this.usage) if (scan) scans = scans.concat(scan, emptied ?? []);
    return scans;
  }

  /** Must run after any change to a host, before a step is asked. */
  catchUp(): void {
    this.requestClass.catchUp();
    for (const { scan } of this.usage) scan?.catchUp();
  }
}
