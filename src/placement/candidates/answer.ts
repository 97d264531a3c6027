// The body of an answer, written as the candidates are found. It is built as text, since there may be thousands.
import { sumOf } from '../../model/provider.js';
import type { Books } from '../books/books.js';
import type { ResourceProvider } from '../books/resource-provider.js';
import { Tree } from '../books/tree.js';
import type { CandidateRequest } from './request.js';
import type { TreeSearch } from './tree-search.js';

/** A candidate's JSON, with a demand's index wherever the UUID of its provider goes. */
type Template = readonly (string | number)[];

export class CandidateList {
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

  get count(): number {
    return this.candidates.length;
  }

  /** Adds the solution just found, unless it has been seen or is `except`. Gives its JSON if it was added. */
  add(found: TreeSearch, except?: string): string | undefined {
    const { chosen } = found;
    if (chosen.every(({ listing }) => listing.isSharing)) {
      const key = chosen.map(({ uuid }) => uuid).join();
      if (this.ofPools.size === this.ofPools.add(key).size) return undefined;
    }
    let shape = '';
    for (const provider of chosen) shape += String.fromCharCode(chosen.indexOf(provider));
    if (!this.templates.has(shape)) this.templates.set(shape, templateOf(found, this.request.version));
    const json = this.templates
      .get(shape)!
      .map((piece) => (typeof piece === 'string' ? piece : chosen[piece]!.uuid))
      .join('');
    if (json === except) return undefined;
    this.write(this.candidates, json);
    this.summarise(found);
    return json;
  }

  /** Adds a candidate that draws on this tree alone. From 1.29. */
  addKnown(json: string, tree: Tree): void {
    this.write(this.candidates, json);
    this.summariseTree(tree);
  }

  /** Made by one join, since it may be megabytes. */
  body(): string {
    const { candidates, summaries } = this;
    const between = `${candidates.at(-1) ?? ''}],"provider_summaries":{${summaries[0] ?? ''}`;
    const texts = candidates.slice(0, -1).concat(between, summaries.slice(1));
    texts[0] = `{"allocation_requests":[${texts[0]}`;
    texts[texts.length - 1] += '}}';
    return texts.join();
  }

  private write(texts: string[], text: string): void {
    texts.push(text);
    this.length += text.length;
  }

  /** Notes the providers that the solution just found draws on, and from 1.29 the rest of their trees. */
  private summarise({ search, chosen, tree }: TreeSearch): void {
    chosen.forEach((provider, at) => {
      if (search.demands[at]!.classes.length === 0) return;
      const root = provider.listing.isSharing ? provider : tree[0]!;
      if (this.request.version < 29) {
        if (this.isNew(provider)) this.write(this.summaries, this.summaryOf(provider, root));
      } else if (!this.summarised.has(root.uuid)) {
        // It may have been edited during a pause. The summary must have the providers that the candidate names.
        const current = this.books.directory.currentTree(root);
        this.summariseTree(root !== tree[0] || current.members === tree ? current : new Tree(tree));
      }
    });
  }

  private summariseTree(tree: Tree): void {
    const root = tree.members[0]!;
    if (!this.isNew(root)) return;
    const json =
      tree.recall('summary') ??
      tree.remember('summary', tree.members.map((each) => this.summaryOf(each, root)).join());
    this.write(this.summaries, json);
  }

  private isNew({ uuid }: ResourceProvider): boolean {
    return this.summarised.size < this.summarised.add(uuid).size;
  }

  private summaryOf(provider: ResourceProvider, root: ResourceProvider): string {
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
    const place = `"parent_provider_uuid":${parent ? `"${parent.uuid}"` : null},"root_provider_uuid":"${root.uuid}"}`;
    // A join makes one flat string, which is quicker to copy each time that it is recalled.
    return [json, place].join();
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
