// Child and sharing providers. Few hosts have any, so they are sparse tables beside the hosts' columns.
import type { Inventory } from '../model/host.js';
import { own } from '../model/values.js';
import type { Allocations, Amounts, Provider } from '../model/provider.js';
import { countIn } from './counts.js';
import type { Hosts } from './hosts.js';
import type { Membership } from './layout.js';
import { MultiMap } from './multi-map.js';

/** A host or another provider, as a search sees it. */
export interface ProviderNode {
  readonly name: string;
  readonly parent: string | undefined;
  /** Providers that differ in nothing but name and use have the same one. */
  readonly model: string | undefined;
  hasTrait(trait: string): boolean;
  /** With overcommit. 0 for a class that it lacks. */
  limit(resource: string): number;
  used(resource: string): number;
  /** Whether it has the class, and one guest may be given this amount. */
  gives(resource: string, amount: number): boolean;
}

export class StoredProvider implements ProviderNode {
  readonly name: string;
  readonly parent: string | undefined;
  readonly model: string;
  private readonly traits: ReadonlySet<string>;

  constructor(
    readonly object: Provider,
    private readonly usage: ReadonlyMap<string, number>,
  ) {
    this.name = object.name;
    this.parent = object.parent;
    this.model = JSON.stringify({ ...object, name: undefined, uuid: undefined });
    this.traits = new Set(object.traits);
  }

  get isSharing(): boolean {
    return this.object.shared_with !== undefined;
  }

  hasTrait(trait: string): boolean {
    return this.traits.has(trait);
  }

  limit(resource: string): number {
    const { total = 0, reserved = 0, allocation_ratio = 1 } = this.inventoryOf(resource) ?? {};
    return Math.floor(Math.max(0, total - reserved) * allocation_ratio);
  }

  used(resource: string): number {
    return this.usage.get(resource) ?? 0;
  }

  gives(resource: string, amount: number): boolean {
    const inventory = this.inventoryOf(resource);
    if (inventory === undefined) return false;
    const { total, min_unit = 1, max_unit = total, step_size = 1 } = inventory;
    return amount >= min_unit && amount <= max_unit && amount % step_size === 0;
  }

  private inventoryOf(resource: string): Inventory | undefined {
    return own(this.object.inventory, resource);
  }
}

const NO_USAGE: ReadonlyMap<string, number> = new Map();

export class Providers {
  /** How many providers have each class, and each trait. */
  readonly classes = new Map<string, number>();
  readonly traits = new Map<string, number>();
  /** Rises when a class or a trait comes to some provider or leaves the last. */
  namesVersion = 0;
  /** Told the name of each provider that is put or deleted. */
  onChange: ((name: string) => void) | undefined;
  /** Told the name of each whose use changes. */
  onDraw: ((name: string) => void) | undefined;
  readonly children = new MultiMap<string, string>();
  private readonly byName = new Map<string, StoredProvider>();
  private readonly byAggregate = new MultiMap<string, string>();
  /** What is drawn on each provider, and on each host by guests of other hosts. */
  private readonly usage = new Map<string, Map<string, number>>();
  /** By a host's membership, and then by its name if it has children. */
  private reach = new WeakMap<Membership, Map<string | undefined, readonly StoredProvider[]>>();

  constructor(private readonly hosts: Hosts) {}

  get size(): number {
    return this.byName.size;
  }

  /** Whether no provider has anything to give. */
  get areNone(): boolean {
    return this.classes.size + this.traits.size === 0;
  }

  get(name: string): StoredProvider | undefined {
    return this.byName.get(name);
  }

  all(): Iterable<StoredProvider> {
    return this.byName.values();
  }

  /** Without `object`, it deletes. */
  put(name: string, object: Provider | undefined): void {
    const old = this.byName.get(name)?.object;
    if (object) this.countNames(object, 1);
    if (old) this.countNames(old, -1);
    if (old) this.index(old, 'delete');
    if (object) this.index(object, 'add');
    if (object) this.byName.set(name, new StoredProvider(object, this.usageFor(name)));
    else this.byName.delete(name);
    this.forgetIfUnused(name);
    this.reach = new WeakMap();
    this.onChange?.(name);
  }

  usageOf(name: string): ReadonlyMap<string, number> {
    return this.usage.get(name) ?? NO_USAGE;
  }

  /** Only the ledger calls this. */
  draw(name: string, amounts: Amounts, sign: number): void {
    const usage = this.usageFor(name);
    for (const resource in amounts) countIn(usage, resource, sign * amounts[resource]!);
    if (usage.size === 0) this.forgetIfUnused(name);
    this.onDraw?.(name);
  }

  /** All below a host or provider, each before its own children, and siblings by name. */
  descendantsOf(name: string): StoredProvider[] {
    return this.children
      .get(name)
      .toSorted()
      .flatMap((child) => [this.byName.get(child)!, ...this.descendantsOf(child)]);
  }

  /** Those that share with any of these aggregates, by name. */
  sharedWith(aggregates: readonly string[]): StoredProvider[] {
    const names = new Set(aggregates.flatMap((aggregate) => this.byAggregate.get(aggregate)));
    return [...names].sort().map((name) => this.byName.get(name)!);
  }

  sharedPartOf(allocations: Allocations = {}): [provider: string, amounts: Amounts][] {
    return Object.entries(allocations).filter(([name]) => this.get(name)?.isSharing);
  }

  /** What a guest of this host may draw on beside it: its descendants, then what is shared with any of its tree. */
  reachOf(row: number): readonly StoredProvider[] {
    const membership = this.hosts.table.membership(row);
    const name = this.hosts.names[row]!;
    const key = this.children.size > 0 && this.children.get(name).length > 0 ? name : undefined;
    let known = this.reach.get(membership);
    if (known === undefined) this.reach.set(membership, (known = new Map()));
    let reach = known.get(key);
    if (reach === undefined) {
      const below = this.descendantsOf(name);
      const aggregates = membership.aggregates.concat(below.flatMap(({ object }) => object.member_of ?? []));
      known.set(key, (reach = [...below, ...this.sharedWith(aggregates)]));
    }
    return reach;
  }

  private usageFor(name: string): Map<string, number> {
    let usage = this.usage.get(name);
    if (usage === undefined) this.usage.set(name, (usage = new Map()));
    return usage;
  }

  private forgetIfUnused(name: string): void {
    if (this.usageOf(name).size === 0 && !this.byName.has(name)) this.usage.delete(name);
  }

  private countNames({ inventory = {}, traits = [] }: Provider, by: number): void {
    const before = this.classes.size + this.traits.size;
    for (const resource in inventory) countIn(this.classes, resource, by);
    for (const trait of traits) countIn(this.traits, trait, by);
    if (this.classes.size + this.traits.size !== before) this.namesVersion++;
  }

  private index({ name, parent, shared_with = [] }: Provider, change: 'add' | 'delete'): void {
    if (parent !== undefined) this.children[change](parent, name);
    for (const aggregate of shared_with) this.byAggregate[change](aggregate, name);
  }
}
