// Compiles requests, and keeps what it compiles. All of it is tied to one layout, to the aggregates' keys and to
// the providers' classes and traits. A compiler that is out of date or over its budget is replaced, which bounds
// its memory.
import type { FleetState } from '../../fleet/state.js';
import type { ClassFields, Guest, OptionalFields } from '../../filters/request.js';
import { TENANT_KEY } from '../../filters/tenant-aggregates.js';
import { compact } from '../../model/values.js';
import { fieldsWhere, type Constraints } from '../../model/request.js';
import type { ClassWeigher, CycleWeigher } from '../../weighers/weigher.js';
import type { ScanContext } from '../feasibility/cached-scan.js';
import { ScanCache } from '../feasibility/scan-cache.js';
import type { Mode, SchedulerProfile } from '../profile.js';
import { ActiveWeighers } from '../ranking/active-weighers.js';
import { Ranker } from '../ranking/ranker.js';
import { CompiledRequest } from './compiled-request.js';
import type { ResolvedConstraints } from './constraints.js';
import { DatasetTerms } from './dataset-terms.js';
import { Guests, type CachedGuest } from './guests.js';
import { RequestClass } from './request-class.js';

const BUDGET_BYTES = 128 * 1024 * 1024;
const COMPILED_REQUEST_BYTES = 1000;

const IN_CLASS = fieldsWhere('inClass');

export class RequestCompiler {
  readonly guests: Guests;
  readonly scans: ScanCache;
  readonly ranker: Ranker;
  readonly cycleWeighers: readonly CycleWeigher[];
  private readonly classWeighers: readonly ClassWeigher[];
  private readonly datasetTerms: DatasetTerms;
  /** Projects that some aggregate is kept for. */
  private fencedProjects: ReadonlySet<string | undefined> = new Set();
  private aggregateEdits: number;
  private readonly providerNames: number;
  private spentBytes = 0;

  /** The ranker of the `previous` compiler is kept if it still holds. */
  constructor(
    private readonly state: FleetState,
    private readonly profile: SchedulerProfile,
    context: ScanContext,
    previous?: RequestCompiler,
  ) {
    const spend = (bytes: number) => void (this.spentBytes += bytes);
    this.guests = new Guests(state, profile.policy, spend);
    this.datasetTerms = new DatasetTerms(state, profile.policy, spend);
    this.scans = new ScanCache(context, spend);
    this.aggregateEdits = state.edits.aggregates;
    this.providerNames = state.providers.namesVersion;
    const active = this.readAggregates();
    this.cycleWeighers = active.weighers.filter((weigher) => weigher.of === 'cycle');
    this.classWeighers = active.weighers.filter((weigher) => weigher.of === 'class');
    this.ranker = previous?.ranker.active.isLike(active)
      ? previous.ranker
      : new Ranker(state.hosts, active, context.stats);
    this.ranker.forgetClasses();
  }

  isCurrent(): boolean {
    const { active } = this.ranker;
    if (active.table !== this.state.hosts.table || this.spentBytes > BUDGET_BYTES) return false;
    if (this.providerNames !== this.state.providers.namesVersion) return false;
    if (this.aggregateEdits === this.state.edits.aggregates) return true;
    this.aggregateEdits = this.state.edits.aggregates;
    return active.isLike(this.readAggregates());
  }

  /** `guest` must come from this compiler's `guests`. */
  compile(guest: CachedGuest, where: ResolvedConstraints, mode: Mode): CompiledRequest {
    const requestClass = this.classOf(guest, where, mode);
    const known = guest.first?.requestClass === requestClass ? guest.first : guest.others?.get(requestClass);
    if (known) return known;
    const compiled = new CompiledRequest(guest, requestClass, this.profile.policy, this.scans, this.state);
    if (guest.first === undefined) return (guest.first = compiled);
    (guest.others ??= new Map()).set(requestClass, compiled);
    this.spentBytes += COMPILED_REQUEST_BYTES;
    return compiled;
  }

  private classOf(guest: CachedGuest, where: ResolvedConstraints, mode: Mode): RequestClass {
    const { needs, pipelines, policy } = this.profile;
    const { parsed } = guest;
    const { zone, constraints } = where;
    const terms = constraints?.datasets?.length ? this.datasetTerms.of(constraints.datasets) : undefined;
    // The usual request finds its class by objects that like requests share, with no key to build.
    const isUsual = needs.size === 0 && mode === 'place';
    if (isUsual && constraints && (parsed.last?.constraints !== constraints || parsed.last.terms !== terms))
      parsed.last = { constraints, terms, classByZone: new Map() };
    const byZone = isUsual ? (constraints ? parsed.last! : parsed).classByZone : undefined;
    const usual = byZone?.get(zone);
    if (usual) return usual;

    const fields = {
      zone,
      ...this.optionalFields(guest, where),
      ...(constraints && classFieldsOf(constraints)),
    };
    const json = JSON.stringify(fields);
    const key = `${mode} ${terms?.serial} ${json}`;
    let requestClass = parsed.classByKey.get(key);
    if (requestClass === undefined) {
      const all = Object.assign({ parsed, data: terms?.data }, fields);
      // Datasets that are only preferred rule no host out, so all those classes filter alike.
      const likeKey = terms?.data.required.length === 0 ? `${mode} preferring ${json}` : key;
      const like = parsed.classByKey.get(likeKey);
      requestClass = new RequestClass(all, pipelines[mode], this.classWeighers, policy, this.scans, like);
      parsed.classByKey.set(key, requestClass).set(likeKey, requestClass);
      this.spentBytes += key.length * 2;
    }
    byZone?.set(zone, requestClass);
    return requestClass;
  }

  /** Only those that some enabled rule reads. */
  private optionalFields(
    { spec }: Guest,
    { project, constraints }: ResolvedConstraints,
  ): OptionalFields | undefined {
    const { needs } = this.profile;
    if (needs.size === 0) return undefined;
    const all: OptionalFields = {
      project,
      projectHasAggregates: this.fencedProjects.has(project),
      flavorName: spec.flavor.name,
      flavor: spec.flavor,
      bootFromVolume: spec.bootFromVolume,
      allHints: constraints?.hints,
    };
    const needed: Record<string, unknown> = {};
    for (const need of needs) needed[need] = all[need];
    return needed;
  }

  private readAggregates(): ActiveWeighers {
    const metadata = [...this.state.catalog.aggregates.values()].flatMap(({ value }) =>
      Object.entries(value!.metadata ?? {}),
    );
    this.fencedProjects = new Set(
      metadata.flatMap(([key, value]) => (key.startsWith(TENANT_KEY) ? [String(value)] : [])),
    );
    const { weighers, policy } = this.profile;
    return new ActiveWeighers(
      this.state.hosts.table,
      weighers,
      policy,
      new Set(metadata.map(([key]) => key)),
    );
  }
}

/** What a class has of a request's constraints. Hosts and instances by name stay out. */
function classFieldsOf(constraints: Constraints): Partial<ClassFields> {
  const { hints, destination } = constraints;
  const fields: Record<string, unknown> = {};
  for (const field of IN_CLASS) if (constraints[field]) fields[field] = constraints[field];
  const ofHosts =
    hints && compact({ query: hints.query, build_near_host_ip: hints.build_near_host_ip, cidr: hints.cidr });
  if (ofHosts && Object.keys(ofHosts).length > 0) fields.hints = ofHosts;
  if (destination?.cell !== undefined) {
    fields[destination.allow_cross_cell_move ? 'preferredCell' : 'requiredCell'] = destination.cell;
  }
  return fields;
}
