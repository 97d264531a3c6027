// Placement's rule for spreading one request over providers, as a backtracking search that can stop and go on.
//
// A request is a list of demands, each of which takes one provider: one for each class of the unsuffixed group, and one
// for each suffixed group. Solutions come in the order of the providers given, the first demand varying slowest.
import type { ProviderNode } from '../fleet/providers.js';
import { sumOf, type Amounts } from '../model/provider.js';
import { firstMatching } from '../numa/matching.js';

export interface RequestGroup {
  /** Empty for the unsuffixed group. */
  readonly suffix: string;
  readonly resources: Amounts;
  /** Any one trait of each list. */
  readonly required: readonly (readonly string[])[];
  readonly forbidden: readonly string[];
  /** A further rule for each provider that the group takes. */
  allows?(provider: ProviderNode): boolean;
}

export interface ProviderRequest {
  readonly groups: readonly RequestGroup[];
  /** No two suffixed groups may take one provider. */
  readonly isolates: boolean;
  /** Lists of suffixes. In each, one group's provider must be, or be above, those of all the others. */
  readonly sameSubtree: readonly (readonly string[])[];
}

export interface Demand {
  readonly group: RequestGroup;
  readonly resources: Amounts;
  readonly classes: readonly string[];
}

export type FreeAmount = (provider: ProviderNode, resource: string) => number;
export const freeNow: FreeAmount = (provider, resource) => provider.limit(resource) - provider.used(resource);

export class ProviderSearch {
  readonly demands: readonly Demand[];
  /** After `next` has found a solution, the provider of each demand. */
  readonly chosen: ProviderNode[] = [];
  /** The work done since `start`. */
  steps = 0;
  /** For each demand, the rules that can be checked once it has its provider. */
  private readonly rules: (() => boolean)[][];
  private readonly options: ProviderNode[][];
  private readonly tried: number[];
  /** For each demand, its latest option that led to no solution; and how many had been found when it took its present one. */
  private readonly fruitless: (ProviderNode | undefined)[];
  private readonly foundBefore: number[];
  private providers: readonly ProviderNode[] = [];
  private free = freeNow;
  private depth = -1;
  private found = 0;

  constructor(private readonly request: ProviderRequest) {
    const demands = (this.demands = request.groups
      .toSorted((a, b) => Number(a.suffix !== '') - Number(b.suffix !== ''))
      .flatMap(demandsOf));
    this.rules = demands.map(() => []);
    this.options = demands.map(() => []);
    this.tried = demands.map(() => 0);
    this.foundBefore = demands.map(() => 0);
    this.fruitless = demands.map(() => undefined);
    const placesOf = (suffixes: readonly string[]) =>
      demands.flatMap(({ group }, at) => (suffixes.includes(group.suffix) ? [at] : []));

    const unsuffixed = placesOf(['']);
    for (const anyOf of unsuffixed.length > 0 ? demands[0]!.group.required : [])
      this.rules[unsuffixed.at(-1)!]!.push(() => unsuffixed.some((at) => hasAny(this.chosen[at]!, anyOf)));
    for (const places of request.sameSubtree.map(placesOf)) {
      const isTop = (top: number) => places.every((at) => this.isWithin(this.chosen[at]!, this.chosen[top]!));
      if (places.length > 0) this.rules[places.at(-1)!]!.push(() => places.some(isTop));
    }
  }

  /** `providers` are one tree, its root first, and the sharing providers that it may draw on. */
  start(providers: readonly ProviderNode[], free = freeNow): void {
    this.providers = providers;
    this.free = free;
    this.steps = this.found = 0;
    this.depth = -1;
    for (let at = 0; at < this.demands.length; at++) {
      this.options[at] = this.optionsFor(this.demands[at]!);
      if (this.options[at]!.length === 0) return;
    }
    if (this.request.groups.length <= 2 || this.couldFit()) this.enter(0);
  }

  /** It pauses once `steps` has reached `mostSteps`, and can then be called again. */
  next(mostSteps = Infinity): 'found' | 'exhausted' | 'paused' {
    const { chosen, tried, demands } = this;
    while (this.depth >= 0) {
      if (this.steps >= mostSteps) return 'paused';
      const { depth } = this;
      this.steps += 1 + depth;
      const option = this.options[depth]![tried[depth]!++];
      if (option === undefined) {
        if (--this.depth >= 0 && this.foundBefore[this.depth] === this.found)
          this.fruitless[this.depth] = chosen[this.depth];
      } else if (this.takes(depth, option)) {
        this.foundBefore[depth] = this.found;
        if (depth + 1 < demands.length) this.enter(depth + 1);
        else if (++this.found) return 'found';
      }
    }
    return 'exhausted';
  }

  /** False if the solution just found must be the last. */
  get hasChoices(): boolean {
    return this.options.some((options, at) => this.tried[at]! < options.length);
  }

  /** The solution just found, by provider. One that gives no resources is left out. */
  allocations(): Map<ProviderNode, Amounts> {
    const byProvider = new Map<ProviderNode, Amounts>();
    for (let at = 0; at < this.demands.length; at++) {
      const { resources, classes } = this.demands[at]!;
      const before = byProvider.get(this.chosen[at]!);
      if (classes.length > 0)
        byProvider.set(this.chosen[at]!, before ? sumOf([before, resources]) : resources);
    }
    return byProvider;
  }

  /** The providers that could serve a demand if it were the only one. */
  optionsFor({ group, resources, classes }: Demand): ProviderNode[] {
    const { providers, free } = this;
    const options: ProviderNode[] = [];
    // Unsuffixed traits that come with no resources are the root's.
    const end = group.suffix === '' && classes.length === 0 ? 1 : providers.length;
    this.steps += end;
    next: for (let at = 0; at < end; at++) {
      const provider = providers[at]!;
      for (const resource of classes) {
        const amount = resources[resource]!;
        if (!provider.gives(resource, amount) || free(provider, resource) < amount) continue next;
      }
      if (suits(provider, group)) options.push(provider);
    }
    return options;
  }

  private enter(depth: number): void {
    this.depth = depth;
    this.tried[depth] = 0;
    this.fruitless[depth] = undefined;
  }

  /** Quick tests that spare walking every permutation of a request that is too large. */
  private couldFit(): boolean {
    const { demands, options, providers } = this;
    const wanted = sumOf(demands.map(({ resources }) => resources));
    for (const resource in wanted) {
      const offering = new Set(options.filter((_, at) => resource in demands[at]!.resources).flat());
      let free = 0;
      for (const provider of offering) free += this.free(provider, resource);
      if (free < wanted[resource]!) return false;
    }
    if (!this.request.isolates) return true;
    const apart = options.filter((_, at) => demands[at]!.group.suffix !== '').map((each) => new Set(each));
    return (
      firstMatching(apart.length, providers.length, (at, p) => apart[at]!.has(providers[p]!)) !== undefined
    );
  }

  private takes(depth: number, provider: ProviderNode): boolean {
    const { demands, chosen } = this;
    const { group, resources, classes } = demands[depth]!;
    const failed = this.fruitless[depth];
    if (failed && this.areAlike(depth, failed, provider)) return false;
    if (this.request.isolates && group.suffix !== '')
      for (let at = 0; at < depth; at++)
        if (chosen[at] === provider && demands[at]!.group.suffix !== '') return false;
    // The unsuffixed demands come first, and each has a class of its own.
    if (group.suffix !== '') {
      for (const resource of classes) {
        let sum = resources[resource]!;
        for (let at = 0; at < depth; at++)
          if (chosen[at] === provider) sum += demands[at]!.resources[resource] ?? 0;
        if (sum > this.free(provider, resource) || !provider.gives(resource, sum)) return false;
      }
    }
    chosen[depth] = provider;
    for (const holds of this.rules[depth]!) if (!holds()) return false;
    return true;
  }

  /** Whether swapping the two could change nothing from this demand on. So eight like devices cost as one. */
  private areAlike(depth: number, a: ProviderNode, b: ProviderNode): boolean {
    if (a.model === undefined || a.model !== b.model) return false;
    if (this.chosen.some((each, at) => at < depth && (each === a || each === b))) return false;
    if (this.providers.some(({ parent }) => parent === a.name || parent === b.name)) return false;
    return this.demands.every(
      ({ classes }, at) =>
        this.options[at]!.includes(a) === this.options[at]!.includes(b) &&
        classes.every((resource) => this.free(a, resource) === this.free(b, resource)),
    );
  }

  private isWithin(provider: ProviderNode, top: ProviderNode): boolean {
    if (provider === top) return true;
    const parent = provider.parent && this.providers.find(({ name }) => name === provider.parent);
    return parent ? this.isWithin(parent, top) : false;
  }
}

function demandsOf(group: RequestGroup): Demand[] {
  const { suffix, resources } = group;
  const classes = Object.keys(resources);
  if (suffix !== '' || classes.length === 0) return [{ group, resources, classes }];
  return classes.map((name) => ({ group, resources: { [name]: resources[name]! }, classes: [name] }));
}

function hasAny(provider: ProviderNode, traits: readonly string[]): boolean {
  return traits.some((trait) => provider.hasTrait(trait));
}

/** The unsuffixed group's required traits may be spread over its providers, so they are checked later. */
function suits(provider: ProviderNode, group: RequestGroup): boolean {
  if (group.forbidden.length > 0 && hasAny(provider, group.forbidden)) return false;
  if (group.suffix !== '' && !group.required.every((anyOf) => hasAny(provider, anyOf))) return false;
  return group.allows?.(provider) ?? true;
}
