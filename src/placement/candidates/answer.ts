// The body of an answer, written as the candidates are found. It is built as text, since there may be thousands.
import { sumOf } from '../../model/provider.js';
import type { Books } from '../books/books.js';
import type { ResourceProvider } from '../books/resource-provider.js';
import type { CandidateRequest } from './request.js';
import type { TreeSearch } from './tree-search.js';

export class CandidateList {
  /** Of the text so far. */
  length = 0;
  private readonly candidates: string[] = [];
  private readonly summaries = new Map<string, string>();
  /** A candidate of sharing providers alone is found from each tree that reaches them. */
  private readonly ofPools = new Set<string>();
  private readonly classesAsked: ReadonlySet<string>;

  constructor(
    private readonly books: Books,
    private readonly request: CandidateRequest,
  ) {
    this.classesAsked = new Set(Object.keys(sumOf(request.groups.map(({ resources }) => resources))));
  }

  get count(): number {
    return this.candidates.length;
  }

  /** Adds the solution just found, and says whether it was new. */
  add(found: TreeSearch): boolean {
    const candidate = this.describe(found);
    if (candidate === undefined) return false;
    this.candidates.push(candidate);
    this.length += candidate.length;
    this.summarise(found);
    return true;
  }

  body(): string {
    const summaries = [...this.summaries.values()].join();
    return `{"allocation_requests":[${this.candidates.join()}],"provider_summaries":{${summaries}}}`;
  }

  /** In JSON; undefined if it has been seen. */
  private describe({ search, chosen }: TreeSearch): string | undefined {
    const { version } = this.request;
    const allocations: string[] = [];
    for (const [node, amounts] of search.allocations()) {
      const { uuid } = node as ResourceProvider;
      const head = version < 12 ? `{"resource_provider":{"uuid":"${uuid}"},` : `"${uuid}":{`;
      allocations.push(`${head}"resources":${JSON.stringify(amounts)}}`);
    }
    if (chosen.every(({ listing }) => listing.isSharing)) {
      const key = chosen.map(({ uuid }) => uuid).join();
      if (this.ofPools.size === this.ofPools.add(key).size) return undefined;
    }
    if (version < 12) return `{"allocations":[${allocations.join()}]}`;
    const mappings = version < 34 ? '' : `,"mappings":{${mappingsOf(search, chosen)}}`;
    return `{"allocations":{${allocations.join()}}${mappings}}`;
  }

  /** Notes the providers that the solution just found draws on, and from 1.29 the rest of their trees. */
  private summarise({ search, chosen, tree }: TreeSearch): void {
    chosen.forEach((provider, at) => {
      if (search.demands[at]!.classes.length === 0 || this.summaries.has(provider.uuid)) return;
      const members =
        provider === tree[0] || !provider.listing.isSharing ? tree : this.books.directory.treeOf(provider);
      for (const each of this.request.version < 29 ? [provider] : members) {
        const summary = this.summaryOf(each, members);
        this.summaries.set(each.uuid, summary);
        this.length += summary.length;
      }
    });
  }

  private summaryOf(provider: ResourceProvider, tree: readonly ResourceProvider[]): string {
    const { version } = this.request;
    const { uuid, classes, traits } = provider.listing;
    let resources = '';
    for (const name of classes) {
      if (version < 27 && !this.classesAsked.has(name)) continue;
      resources += `${resources && ','}"${name}":{"capacity":${provider.limit(name)},"used":${provider.used(name)}}`;
    }
    let json = `"${uuid}":{"resources":{${resources}}`;
    if (version >= 17) json += `,"traits":${traits.json}`;
    if (version < 29) return `${json}}`;
    const parent = this.books.directory.parentOf(provider);
    return `${json},"parent_provider_uuid":${parent ? `"${parent.uuid}"` : null},"root_provider_uuid":"${tree[0]!.uuid}"}`;
  }
}

/** A group's demands are next to each other. */
function mappingsOf({ demands }: TreeSearch['search'], chosen: readonly ResourceProvider[]): string {
  let json = '';
  for (let at = 0, first = 0; at < demands.length; at++) {
    const { group } = demands[at]!;
    if (group !== demands[first]!.group) first = at;
    if (at === first) json += `${json && '],'}"${group.suffix}":["${chosen[at]!.uuid}"`;
    else if (chosen.indexOf(chosen[at]!, first) === at) json += `,"${chosen[at]!.uuid}"`;
  }
  return `${json}]`;
}
