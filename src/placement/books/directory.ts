// Finds hosts and providers by UUID. It is a cache, repaired from the fleet's change log when Placement's API is next
// called, so billet's own ops pay nothing for it.
import { UNSEEN } from '../../fleet/change-log.js';
import { Flag } from '../../fleet/layout.js';
import { MultiMap } from '../../fleet/multi-map.js';
import type { FleetState } from '../../fleet/state.js';
import { SHARING_TRAIT } from '../../model/provider.js';
import { HostProvider } from '../../providers/host-provider.js';
import { parseUuid, uuidFromName } from '../uuid.js';
import { ResourceProvider, type TraitSet } from './resource-provider.js';
import { Tree } from './tree.js';

const MOST_REMEMBERED = 4096;

export class Directory {
  private readonly byRow: (ResourceProvider | undefined)[] = [];
  /** All but the hosts. */
  private readonly byName = new Map<string, ResourceProvider>();
  /** billet's own API does not refuse a UUID that is taken. */
  private readonly byUuid = new MultiMap<string, ResourceProvider>();
  /** Rows of hosts, and names of other providers, that may have changed. */
  private readonly stale: Set<number | string>;
  private seen = UNSEEN;
  /** Like hosts share one. */
  private readonly traitSets = new Map<string, TraitSet>();
  private readonly aggregateUuids = new Map<string, string>();
  /** By root. An edit of a host makes a new root; one of any other provider empties this. */
  private readonly trees = new Map<ResourceProvider, Tree>();
  /** Providers whose use has changed since `trees` was last read. */
  private readonly drawn = new Set<string>();
  readonly sharing = new Set<ResourceProvider>();

  constructor(private readonly state: FleetState) {
    this.stale = new Set(state.catalog.providers.keys());
    state.providers.onChange = (name) => this.stale.add(name);
    state.providers.onDraw = (name) => {
      if (this.drawn.add(name).size === MOST_REMEMBERED) this.forgetTrees();
    };
  }

  /** Takes in the edits that it has not seen, until `mustStop`. Says whether that was all. */
  catchUp(mustStop = () => false): boolean {
    const { described, end } = this.state.hosts;
    if (described.reaches(this.seen)) for (const row of described.since(this.seen)) this.stale.add(row);
    else for (let row = 0; row < end; row++) this.stale.add(row);
    this.seen = described.generation;
    for (const key of this.stale) {
      if (mustStop()) return false;
      this.stale.delete(key);
      this.refresh(key);
    }
    return true;
  }

  withUuid(uuid: string): ResourceProvider | undefined {
    return this.byUuid.get(uuid)[0];
  }

  named(name: string): ResourceProvider | undefined {
    const row = this.state.hosts.rows.get(name);
    return row === undefined ? this.byName.get(name) : this.byRow[row];
  }

  /** The same provider after any edits, unless it has gone. */
  latest({ name, uuid, listing: { row } }: ResourceProvider): ResourceProvider | undefined {
    const found = row === undefined ? this.byName.get(name) : this.byRow[row];
    return found?.uuid === uuid ? found : undefined;
  }

  hostsByRow(): (ResourceProvider | undefined)[] {
    return this.byRow.slice();
  }

  /** Hosts first, in the order of their registration. */
  all(): ResourceProvider[] {
    return this.state.hosts
      .inOrder()
      .map((row) => this.byRow[row]!)
      .concat([...this.byName.values()]);
  }

  parentOf({ parent }: ResourceProvider): ResourceProvider | undefined {
    return parent === undefined ? undefined : this.named(parent);
  }

  rootOf(provider: ResourceProvider): ResourceProvider {
    const parent = this.parentOf(provider);
    return parent ? this.rootOf(parent) : provider;
  }

  /** `top`, and then all below it. */
  treeOf(top: ResourceProvider): ResourceProvider[] {
    const { providers } = this.state;
    if (providers.children.size === 0) return [top];
    return [top, ...providers.descendantsOf(top.name).map(({ name }) => this.byName.get(name)!)];
  }

  /** The same for a root, with what is remembered of it. */
  currentTree(root: ResourceProvider): Tree {
    if (this.drawn.size > 0) this.forgetDrawn();
    const known = this.trees.get(root);
    const { row } = root.listing;
    const generation = row === undefined ? 0 : this.state.hosts.table.usage.changedAt[row]!;
    if (known?.generation === generation) return known;
    this.trees.delete(root);
    return remembered(this.trees, root, () => new Tree(known?.members ?? this.treeOf(root), generation));
  }

  /** An aggregate that Placement's API made has its UUID as its name. */
  uuidOfAggregate(name: string): string {
    return remembered(this.aggregateUuids, name, () => parseUuid(name) ?? uuidFromName(name));
  }

  private forgetTrees(): void {
    this.trees.clear();
    this.drawn.clear();
  }

  private forgetDrawn(): void {
    for (const name of this.drawn) {
      const provider = this.named(name);
      if (provider) this.trees.delete(this.rootOf(provider));
    }
    this.drawn.clear();
  }

  private refresh(key: number | string): void {
    const old = typeof key === 'number' ? this.byRow[key] : this.byName.get(key);
    const fresh = typeof key === 'number' ? this.readHost(key) : this.readProvider(key);
    if (typeof key === 'number') this.byRow[key] = fresh;
    else if (fresh) this.byName.set(key, fresh);
    else this.byName.delete(key);
    if (typeof key === 'string' && this.trees.size > 0) this.forgetTrees();
    if (old) this.byUuid.delete(old.uuid, old);
    if (old) this.sharing.delete(old);
    if (fresh) this.byUuid.add(fresh.uuid, fresh);
    if (fresh?.listing.isSharing) this.sharing.add(fresh);
  }

  private readHost(row: number): ResourceProvider | undefined {
    const { hosts } = this.state;
    const { table } = hosts;
    if (!table.has(row, Flag.Present)) return undefined;
    return new ResourceProvider(new HostProvider(hosts, row), {
      ...this.identify(table.identity(row), table.traits(row), table.membership(row).aggregates),
      row,
      isSharing: false,
      revision: table.facts.revision[row]!,
      classes: [...table.resources].flatMap(([name, { stepSize }]) => (stepSize[row] === 0 ? [] : name)),
    });
  }

  private readProvider(name: string): ResourceProvider | undefined {
    const stored = this.state.providers.get(name);
    if (stored === undefined) return undefined;
    const { object, isSharing } = stored;
    const { traits = [], inventory = {}, shared_with, member_of = [] } = object;
    return new ResourceProvider(stored, {
      ...this.identify(object, isSharing ? [...traits, SHARING_TRAIT] : traits, shared_with ?? member_of),
      row: undefined,
      isSharing,
      revision: this.state.catalog.providers.get(name)!.generation,
      classes: Object.keys(inventory),
    });
  }

  private identify(
    { name, uuid = '' }: { name: string; uuid?: string },
    traits: string[],
    aggregates: readonly string[],
  ) {
    const names = new Set(traits.toSorted());
    const json = JSON.stringify([...names]);
    return {
      uuid: parseUuid(uuid) ?? uuidFromName(name),
      traits: remembered(this.traitSets, json, () => ({ names, json })),
      aggregates,
      aggregateUuids: [...new Set(aggregates.map((each) => this.uuidOfAggregate(each)))],
    };
  }
}

function remembered<K, T>(cache: Map<K, T>, key: K, make: () => T): T {
  if (!cache.has(key)) {
    if (cache.size === MOST_REMEMBERED) cache.clear();
    cache.set(key, make());
  }
  return cache.get(key)!;
}
