import { hostsNamedBy, type FleetObject, type Kind } from '../model/fleet.js';
import { RECORD_KINDS, type ObjectRecord, type RecordKind } from '../model/records.js';
import type { ClaimsById, SavedState } from '../model/saved-state.js';
import { finish, ITEMS_PER_STEP, MIDWAY, type Steps } from '../model/steps.js';
import { ValueMap } from '../model/value-map.js';
import { cachesOf, membershipOf } from './annotations.js';
import { ClaimTable } from './claims/claim-table.js';
import { deepFreeze } from './dictionary.js';
import { Domains } from './domains.js';
import { Hosts, type HostDefaults } from './hosts.js';
import type { Membership } from './layout.js';
import { Ledger } from './ledger.js';
import { MultiMap } from './multi-map.js';
import { Providers } from './providers.js';
import { StoredState } from './stored-state.js';

/** The kinds of object that are not kept in shared memory. */
export type CatalogKind = Exclude<Kind, 'hosts'>;
type Catalog = { [K in Exclude<RecordKind, 'hosts'>]: Map<string, ObjectRecord<K>> };

/** The whole fleet and every claim on it. It takes records as they are: checking them comes before. */
export class FleetState {
  readonly ledger: Ledger;
  readonly providers: Providers;
  readonly catalog: Catalog = {
    aggregates: new Map(),
    flavors: new Map(),
    images: new Map(),
    server_groups: new Map(),
    datasets: new Map(),
    providers: new Map(),
    tombstones: new Map(),
    provider_generations: new Map(),
    custom_classes: new Map(),
    custom_traits: new Map(),
  };
  /** Keys of the aggregates and datasets that name each host or service. */
  readonly naming = { aggregates: new MultiMap<string, string>(), datasets: new MultiMap<string, string>() };
  /** How many edits these kinds have had. */
  readonly edits = { aggregates: 0, datasets: 0 };
  private readonly domains = new Map<string | undefined, Domains>();
  private readonly sortedKeys = new Map<RecordKind, string[]>();

  /** `objects` come on top of what `hosts` has. */
  constructor(
    readonly hosts: Hosts,
    objects: Iterable<ObjectRecord>,
    claims: ClaimTable,
  ) {
    this.providers = new Providers(hosts);
    this.ledger = new Ledger(hosts, this.providers, claims);
    finish(this.put([...objects]));
    this.ledger.chargeAll();
  }

  /** A `ClaimTable` in `saved` is taken over as it is. */
  static restore(defaults: HostDefaults, saved: SavedState<ClaimsById>): FleetState {
    const { objects, claims } = saved;
    const table = claims instanceof ClaimTable ? claims : new ClaimTable();
    if (table !== claims) for (const claim of claims.values()) table.set(claim.instance, claim);
    const hosts = new Hosts(defaults);
    if (saved instanceof StoredState) hosts.putBatches(saved.hostBatches.splice(0), saved.editedHosts);
    const [ofHosts, ...others] = RECORD_KINDS.map((kind) => [...objects.get(kind)!.values()]);
    ofHosts!.sort((a, b) => a.rank! - b.rank!);
    return new FleetState(hosts, ofHosts!.concat(...others), table);
  }

  get<K extends CatalogKind>(kind: K, key: string): FleetObject<K> | undefined {
    return this.catalog[kind].get(key)?.value as FleetObject<K> | undefined;
  }

  record<K extends Kind>(kind: K, key: string): ObjectRecord<K> | undefined {
    if (kind !== 'hosts') return this.catalog[kind as CatalogKind].get(key) as ObjectRecord<K> | undefined;
    const row = this.hosts.rows.get(key);
    return row === undefined ? undefined : (this.hosts.record(row) as ObjectRecord<K>);
  }

  keysInOrder(kind: CatalogKind): readonly string[] {
    if (!this.sortedKeys.has(kind)) this.sortedKeys.set(kind, [...this.catalog[kind].keys()].sort());
    return this.sortedKeys.get(kind)!;
  }

  /** Undefined where each host is a domain of its own. */
  domainsOf({ scope }: { scope?: string }): Domains | undefined {
    if (scope === undefined && this.hosts.services.size === 0) return undefined;
    if (!this.domains.has(scope)) this.domains.set(scope, new Domains(this.hosts, scope));
    return this.domains.get(scope)!.refresh();
  }

  *put(records: readonly ObjectRecord[]): Steps {
    const { hosts } = this;
    const isNewHost = ({ kind, key, value }: ObjectRecord) =>
      kind === 'hosts' && value && !hosts.rows.has(key);
    yield* hosts.memory.makeRoomFor(records.filter(isNewHost).length);
    const affected = new Set<string>();
    for (const record of records) {
      if (record.kind === 'hosts') this.putHost(record, affected);
      else {
        if (record.kind === 'aggregates' || record.kind === 'datasets')
          yield* this.indexMembers(record, affected);
        this.putInCatalog(record);
      }
      yield MIDWAY;
    }
    const memberships = new ValueMap<{ membership: Membership | undefined }>();
    for (const name of affected) {
      const row = hosts.rows.get(name);
      if (row !== undefined) this.annotate(row, name, memberships);
      yield MIDWAY;
    }
  }

  private putHost(record: ObjectRecord<'hosts'>, affected: Set<string>): void {
    if (record.value === undefined) return this.hosts.remove(record.key);
    if (!this.hosts.isKnownAs(record.value)) affected.add(record.key);
    const { row, recount } = this.hosts.put(record.value, record);
    if (recount) this.ledger.recount(row);
    this.ledger.suspect(row);
  }

  private *indexMembers(record: ObjectRecord<'aggregates' | 'datasets'>, affected: Set<string>): Steps {
    const { kind, key } = record;
    const { services } = this.hosts;
    this.edits[kind]++;
    for (const [object, change] of [
      [this.get(kind, key), 'delete'] as const,
      [record.value, 'add'] as const,
    ]) {
      for (const [at, name] of hostsNamedBy(kind, object).entries()) {
        this.naming[kind][change](name, key);
        affected.add(name);
        if (services.size > 0) for (const node of services.get(name)) affected.add(node);
        if ((at + 1) % ITEMS_PER_STEP === 0) yield MIDWAY;
      }
    }
  }

  private putInCatalog(record: ObjectRecord<keyof Catalog>): void {
    const { kind, key } = record;
    const records = this.catalog[kind] as Map<string, ObjectRecord>;
    const old = records.get(key);
    if (record.value) records.set(key, deepFreeze(record));
    else records.delete(key);
    if (record.kind === 'providers') this.providers.put(key, record.value);
    // Those of scopes still in use are made again when next needed.
    if (old?.kind === 'server_groups' && old.value!.scope !== undefined)
      this.domains.delete(old.value!.scope);
    if (!old || !record.value) this.sortedKeys.delete(kind);
  }

  private annotate(
    row: number,
    name: string,
    memberships: ValueMap<{ membership: Membership | undefined }>,
  ): void {
    const service = this.hosts.services.size > 0 ? this.hosts.table.identity(row).service : undefined;
    const naming = (kind: keyof typeof this.naming): readonly string[] => {
      const keys = this.naming[kind].get(name);
      return service === undefined ? keys : [...new Set([...keys, ...this.naming[kind].get(service)])];
    };
    const aggregates = naming('aggregates');
    const { membership } =
      memberships.get(aggregates) ??
      memberships.add(aggregates, {
        membership: deepFreeze(membershipOf(aggregates.map((key) => this.get('aggregates', key)!))),
      });
    this.hosts.annotate('membership', row, membership);
    this.ledger.suspect(row); // An aggregate can lower a ratio.
    this.hosts.annotate(
      'caches',
      row,
      cachesOf(naming('datasets'), (key) => this.get('datasets', key)!),
    );
  }
}
