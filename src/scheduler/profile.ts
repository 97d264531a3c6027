import type { OptionalFields } from '../filters/request.js';
import type { Filter, GuestFilter, CycleFilter, ClassFilter } from '../filters/filter.js';
import { BUILT_IN_FILTERS, filtersOf } from '../filters/index.js';
import { pluginFilter } from '../filters/plugin.js';
import { invalid, quote } from '../model/errors.js';
import type { Plugin } from '../model/plugin.js';
import type { Policy } from '../model/policy.js';
import { BUILT_IN_WEIGHERS, weighersOf } from '../weighers/index.js';
import { pluginWeigher } from '../weighers/plugin.js';
import type { Weigher } from '../weighers/weigher.js';

/** Forced hosts face only Placement's rules, and a rebuild only the filters that look at the image. */
export type Mode = 'place' | 'forced' | 'rebuild';

/** The filters of one mode, by what they are compiled from. */
export class Pipeline {
  readonly ofClass: ClassFilter[];
  readonly ofGuest: GuestFilter[];
  readonly ofCycle: CycleFilter[];
  /** Where the resource classes stand among the filters: last of Placement's rules. */
  readonly resourcesOrder: number;
  private readonly order: Map<string, number>;

  constructor(placement: readonly Filter[], scheduler: readonly Filter[]) {
    const all = [...placement, ...scheduler];
    this.ofClass = all.filter((filter) => filter.of === 'class');
    this.ofGuest = all.filter((filter) => filter.of === 'guest');
    this.ofCycle = all.filter((filter) => filter.of === 'cycle');
    this.resourcesOrder = placement.length - 0.5;
    this.order = new Map(all.map(({ name }, at) => [name, at]));
  }

  has(name: string): boolean {
    return this.order.has(name);
  }

  orderOf(name: string): number {
    return this.order.get(name)!;
  }
}

/** A policy, with its names resolved to filters and weighers. */
export class SchedulerProfile {
  readonly pipelines: Record<Mode, Pipeline>;
  readonly weighers: readonly Weigher[];
  /** What some enabled rule reads of a request, beyond what every class has. */
  readonly needs: ReadonlySet<keyof OptionalFields>;

  constructor(
    readonly policy: Policy,
    plugins: readonly Plugin[],
  ) {
    checkPlugins(plugins);
    const { placement, scheduler } = filtersOf(
      policy,
      plugins.filter((each) => each.filter).map(pluginFilter),
    );
    const onRebuild = (filter: Filter) => filter.of === 'class' && filter.onRebuild;
    this.pipelines = {
      place: new Pipeline(placement, scheduler),
      forced: new Pipeline(placement, []),
      rebuild: new Pipeline(placement.filter(onRebuild), scheduler.filter(onRebuild)),
    };
    this.weighers = weighersOf(policy, plugins.filter((each) => each.weigh).map(pluginWeigher));
    const rules = [...placement, ...scheduler, ...this.weighers];
    this.needs = new Set(rules.flatMap((rule) => (rule.of === 'class' && rule.needs) || []));
  }
}

const READABLE = ['flavor', 'image', 'project', 'availability_zone', 'hints'];

function checkPlugins(plugins: readonly Plugin[]): void {
  const taken = new Set([...BUILT_IN_FILTERS, ...BUILT_IN_WEIGHERS].map(({ name }) => name));
  for (const [at, { name, filter, weigh, reads = [], multiplier = 1 }] of plugins.entries()) {
    if (typeof name !== 'string' || !/^\w{1,64}$/.test(name)) {
      throw invalid(`plugins[${at}].name`, 'a plug-in needs a name of letters, digits and underscores');
    }
    const refuse = (problem: string) => invalid(`plugins[${at}]`, `the plug-in ${quote(name)} ${problem}`);
    const functions = [filter, weigh].filter((each) => each !== undefined);
    if (taken.has(name)) throw refuse('has the name of another filter or weigher');
    if (functions.length === 0 || functions.some((each) => typeof each !== 'function')) {
      throw refuse('needs a filter function, a weigh function or both');
    }
    if (!Array.isArray(reads) || reads.some((field) => !READABLE.includes(field))) {
      throw refuse(`may read only ${READABLE.join(', ')}`);
    }
    if (typeof multiplier !== 'number' || !(Math.abs(multiplier) <= 1e15))
      throw refuse('needs a number as multiplier');
    taken.add(name);
  }
}
