import type { ProviderNode } from '../../fleet/providers.js';
import { quote } from '../../model/errors.js';
import type { Amounts } from '../../model/provider.js';

export interface TraitSet {
  readonly names: ReadonlySet<string>;
  /** The same as a sorted list. */
  readonly json: string;
}

export interface Listing {
  readonly uuid: string;
  /** Undefined unless it is a host. */
  readonly row: number | undefined;
  /** It is a root that serves the trees in its aggregates. */
  readonly isSharing: boolean;
  /** Of its last edit, by either API. */
  readonly revision: number;
  readonly classes: readonly string[];
  readonly traits: TraitSet;
  /** By billet's names, and by Placement's UUIDs. */
  readonly aggregates: readonly string[];
  readonly aggregateUuids: readonly string[];
}

/** A host or another provider, as Placement sees it. An edit makes a new one; only its amounts are read live. */
export class ResourceProvider implements ProviderNode {
  readonly name: string;
  readonly parent: string | undefined;
  readonly model: string | undefined;
  readonly uuid: string;

  constructor(
    private readonly source: ProviderNode,
    readonly listing: Listing,
  ) {
    this.name = source.name;
    this.parent = source.parent;
    this.model = source.model;
    this.uuid = listing.uuid;
  }

  /** For messages. */
  get label(): string {
    return `${quote(this.name)} (${this.uuid})`;
  }

  hasTrait(trait: string): boolean {
    return this.listing.traits.names.has(trait);
  }

  isInAny(aggregateUuids: readonly string[]): boolean {
    return aggregateUuids.some((uuid) => this.listing.aggregateUuids.includes(uuid));
  }

  limit(resource: string): number {
    return this.source.limit(resource);
  }

  used(resource: string): number {
    return this.source.used(resource);
  }

  gives(resource: string, amount: number): boolean {
    return this.source.gives(resource, amount);
  }

  hasRoomFor(amounts: Amounts): boolean {
    for (const resource in amounts) {
      const amount = amounts[resource]!;
      if (!this.gives(resource, amount) || this.used(resource) + amount > this.limit(resource)) return false;
    }
    return true;
  }
}
