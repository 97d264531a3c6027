import { ProviderSearch } from '../../providers/search.js';
import type { Books } from '../books/books.js';
import type { ResourceProvider } from '../books/resource-provider.js';
import type { CandidateRequest, Group } from './request.js';

/** The candidates of one tree, with the sharing providers in its reach. It can be started again on another. */
export class TreeSearch {
  readonly search: ProviderSearch;
  /** Its root first. */
  tree: readonly ResourceProvider[] = [];

  constructor(
    private readonly books: Books,
    private readonly request: CandidateRequest,
  ) {
    const groups = request.groups.map((group) => ({ ...group, allows: this.ruleOf(group) }));
    this.search = new ProviderSearch({ ...request, groups });
  }

  /** The provider of each demand, in the solution just found. */
  get chosen(): readonly ResourceProvider[] {
    return this.search.chosen as ResourceProvider[];
  }

  start(tree: readonly ResourceProvider[]): void {
    this.tree = tree;
    this.search.start(tree.concat(poolsOf(this.books, tree)));
  }

  /** Before 1.29, a caller knows nothing of trees, and is given at most one provider of each. */
  get isUsable(): boolean {
    return (
      this.request.version >= 29 || new Set(this.chosen.filter((each) => this.tree.includes(each))).size <= 1
    );
  }

  private ruleOf({ suffix, inTree, aggregates: { required, forbidden } }: Group) {
    if (inTree === undefined && required.length + forbidden.length === 0) return undefined;
    const { directory } = this.books;
    const named = inTree === undefined ? undefined : directory.withUuid(inTree);
    const wanted = named && directory.rootOf(named);
    const isMember = (provider: ResourceProvider) => required.every((anyOf) => provider.isInAny(anyOf));
    return (provider: ResourceProvider): boolean => {
      const root = this.tree[0]!;
      const isShared = provider.listing.isSharing && provider !== root;
      if (inTree !== undefined && (isShared ? provider : root).name !== wanted?.name) return false;
      if (provider.isInAny(forbidden)) return false;
      if (suffix !== '') return isMember(provider);
      // For the unsuffixed group, a root's aggregates count for its whole tree.
      if (root.isInAny(forbidden)) return false;
      return isShared ? inTree === undefined && isMember(provider) : isMember(provider) || isMember(root);
    };
  }
}

/** The sharing providers in a tree's reach, other than its own root. */
export function poolsOf({ directory, state }: Books, tree: readonly ResourceProvider[]): ResourceProvider[] {
  if (directory.sharing.size === 0) return [];
  const pools = state.providers.sharedWith(tree.flatMap(({ listing }) => listing.aggregates));
  return pools.flatMap(({ name }) => (name === tree[0]!.name ? [] : directory.named(name)!));
}
