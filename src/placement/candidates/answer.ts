// The body of an answer, written as the candidates are found. There may be thousands, so it is kept as pieces of text,
// most of which they share, and joined once.
import { sumOf } from '../../model/provider.js';
import type { Books } from '../books/books.js';
import type { ResourceProvider } from '../books/resource-provider.js';
import type { CandidateRequest } from './request.js';
import type { TreeSearch } from './tree-search.js';

/** A candidate's JSON, with a demand's index wherever the UUID of its provider goes. */
type Template = readonly (string | number)[];

export class CandidateList {
  count = 0;
  /** Of the text so far. */
  length = 0;
  private readonly candidates: string[] = [];
  private readonly summaries: string[] = [];
  private readonly summarised = new Set<string>();
  /** By which demands share a provider. Candidates that are alike in that differ only in their UUIDs. */
  private readonly templates = new Map<string, Template>();
  /** A candidate of sharing providers alone is found from each tree that reaches them. */
  private readonly ofPools = new Set<string>();
  private readonly classesAsked: ReadonlySet<string>;

  constructor(
    private readonly books: Books,
    private readonly request: CandidateRequest,
  ) {
    this.classesAsked = new Set(Object.keys(sumOf(request.groups.map(({ resources }) => resources))));
  }

  /** Adds the solution just found, and says whether it was new. */
  add(found: TreeSearch): boolean {
    const { chosen } = found;
    if (chosen.every(({ listing }) => listing.isSharing)) {
      const key = chosen.map(({ uuid }) => uuid).join();
      if (this.ofPools.size === this.ofPools.add(key).size) return false;
    }
    let shape = '';
    for (const provider of chosen) shape += String.fromCharCode(chosen.indexOf(provider));
    if (!this.templates.has(shape)) this.templates.set(shape, templateOf(found, this.request.version));
    if (this.count++ > 0) this.write(this.candidates, ',');
    for (const piece of this.templates.get(shape)!)
      this.write(this.candidates, typeof piece === 'string' ? piece : chosen[piece]!.uuid);
    this.summarise(found);
    return true;
  }

  body(): string {
    return ['{"allocation_requests":[']
      .concat(this.candidates, '],"provider_summaries":{', this.summaries, '}}')
      .join('');
  }

  private write(pieces: string[], text: string): void {
    pieces.push(text);
    this.length += text.length;
  }

  /** Notes the providers that the solution just found draws on, and from 1.29 the rest of their trees. */
  private summarise({ search, chosen, tree }: TreeSearch): void {
    chosen.forEach((provider, at) => {
      if (search.demands[at]!.classes.length === 0 || this.summarised.has(provider.uuid)) return;
      const members =
        provider === tree[0] || !provider.listing.isSharing ? tree : this.books.directory.treeOf(provider);
      for (const each of this.request.version < 29 ? [provider] : members)
        this.writeSummary(each, members[0]!);
    });
  }

  private writeSummary(provider: ResourceProvider, root: ResourceProvider): void {
    const { summaries, summarised } = this;
    const { version } = this.request;
    const { uuid, classes, traits } = provider.listing;
    if (summarised.size === summarised.add(uuid).size) return;
    const resources =
      version < 27
        ? provider.summaryOf(classes.filter((name) => this.classesAsked.has(name)))
        : provider.summary;
    const start = summaries.length;
    summaries.push(start === 0 ? '"' : ',"', uuid, '":{"resources":', resources);
    if (version >= 17) summaries.push(',"traits":', traits.json);
    if (version >= 29) {
      const parent = this.books.directory.parentOf(provider);
      if (parent) summaries.push(',"parent_provider_uuid":"', parent.uuid, '","root_provider_uuid":"');
      else summaries.push(',"parent_provider_uuid":null,"root_provider_uuid":"');
      summaries.push(root.uuid, '"}');
    } else summaries.push('}');
    for (let at = start; at < summaries.length; at++) this.length += summaries[at]!.length;
  }
}

/** No class or suffix can have a `#` in it. */
function templateOf({ search, chosen }: TreeSearch, version: number): Template {
  const markOf = (provider: unknown) => `#${chosen.indexOf(provider as ResourceProvider)}#`;
  const given = Array.from(
    search.allocations(),
    ([each, resources]) => [markOf(each), { resources }] as const,
  );
  const mappings = new Map<string, string[]>();
  search.demands.forEach(({ group: { suffix } }, at) =>
    mappings.set(suffix, [...new Set(mappings.get(suffix)).add(markOf(chosen[at]))]),
  );
  const candidate = {
    allocations:
      version < 12
        ? given.map(([uuid, amounts]) => ({ resource_provider: { uuid }, ...amounts }))
        : Object.fromEntries(given),
    mappings: version < 34 ? undefined : Object.fromEntries(mappings),
  };
  return JSON.stringify(candidate)
    .split('#')
    .map((piece, at) => (at % 2 === 0 ? piece : Number(piece)));
}
