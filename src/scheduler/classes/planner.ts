// Compiles requests, and keeps what it compiles. All of it is tied to one layout and to the aggregates' keys,
// and its memory is bounded in the simplest way: a planner that is out of date or over budget is replaced.
import type { HostTable } from '../../fleet/host-table.js';
import type { FleetState } from '../../fleet/state.js';
import { TENANT_KEY } from '../../filters/tenant-aggregates.js';
import type { LocalWeigher, ProfileWeigher, Weigher } from '../../weighers/weigher.js';
import { multiplierOf } from '../../weighers/weigher.js';
import { Forest } from '../ranking/forest.js';
import { IndexRanking } from '../ranking/index-ranking.js';
import { Indexes } from '../ranking/indexes.js';
import type { Mode, Rulebook } from '../rulebook.js';
import type { SurveyContext } from '../scans/survey.js';
import { DatasetTerms } from './dataset-terms.js';
import { Guests, type KnownGuest } from './guests.js';
import { Plan } from './plan.js';
import { particularsOf, steeringOf, type Wish } from './profile.js';
import { Sieve } from './sieve.js';
import { Surveys } from './surveys.js';

const BUDGET_BYTES = 128 * 1024 * 1024;
const PLAN_BYTES = 1000;

export class Planner {
  readonly table: HostTable;
  readonly guests: Guests;
  readonly surveys: Surveys;
  readonly forest: Forest;
  readonly indexes: Indexes;
  /** The weighers that some host has a multiplier for. */
  readonly weighers: readonly Weigher[];
  readonly localWeighers: readonly LocalWeigher[];
  private readonly profileWeighers: readonly ProfileWeigher[];
  private readonly datasetTerms: DatasetTerms;
  private fencedProjects: ReadonlySet<string> = new Set();
  private aggregateEdits: number;
  private spentBytes = 0;

  /** The index of the `previous` planner is kept if it still holds. */
  constructor(
    private readonly state: FleetState,
    private readonly rules: Rulebook,
    context: SurveyContext,
    poolMinHosts: number,
    previous?: Planner,
  ) {
    const spend = (bytes: number) => void (this.spentBytes += bytes);
    this.table = state.hosts.table;
    this.guests = new Guests(state, rules.policy, spend);
    this.datasetTerms = new DatasetTerms(state, rules.policy, spend);
    this.surveys = new Surveys(context, poolMinHosts, spend);
    this.aggregateEdits = state.aggregateEdits;
    this.weighers = this.readAggregates();
    this.localWeighers = this.weighers.filter((weigher) => weigher.of === 'situation');
    this.profileWeighers = this.weighers.filter((weigher) => weigher.of === 'profile');
    const holds = previous?.table === this.table && areSame(previous.weighers, this.weighers);
    const plant = (dividedBy?: Float64Array) =>
      new Forest(state.hosts, this.weighers, rules.policy, dividedBy);
    this.indexes = new Indexes(holds ? previous.indexes.main : new IndexRanking(plant()), state.hosts, plant);
    this.forest = this.indexes.main.forest;
  }

  isFit(): boolean {
    if (this.table !== this.state.hosts.table || this.spentBytes > BUDGET_BYTES) return false;
    if (this.aggregateEdits === this.state.aggregateEdits) return true;
    this.aggregateEdits = this.state.aggregateEdits;
    return areSame(this.weighers, this.readAggregates());
  }

  plan(guest: KnownGuest, wish: Wish, mode: Mode): Plan {
    const sieve = this.sieve(guest, wish, mode);
    const known = guest.firstPlan?.sieve === sieve ? guest.firstPlan : guest.plans?.get(sieve);
    if (known) return known;
    const plan = new Plan(guest, sieve, this.rules.policy, this.surveys);
    if (guest.firstPlan === undefined) return (guest.firstPlan = plan);
    (guest.plans ??= new Map()).set(sieve, plan);
    this.spentBytes += PLAN_BYTES;
    return plan;
  }

  private sieve(guest: KnownGuest, wish: Wish, mode: Mode): Sieve {
    const { needs, pipelines, policy } = this.rules;
    const { blueprint } = guest;
    const { zone, constraints } = wish;
    const isPlain = constraints === undefined && needs.size === 0 && mode === 'place';
    const plain = isPlain && blueprint.plainSieves.get(zone);
    if (plain) return plain;

    const rest = {
      zone,
      ...particularsOf(needs, guest, wish, this.fencedProjects),
      ...(constraints && steeringOf(constraints)),
    };
    const terms = constraints?.datasets?.length ? this.datasetTerms.of(constraints.datasets) : undefined;
    const key = `${mode} ${terms?.serial} ${JSON.stringify(rest)}`;
    let sieve = blueprint.otherSieves.get(key);
    if (sieve === undefined) {
      sieve = new Sieve(
        { ...rest, blueprint, data: terms?.data },
        pipelines[mode],
        this.profileWeighers,
        policy,
        this.surveys,
      );
      blueprint.otherSieves.set(key, sieve);
      this.spentBytes += key.length * 2;
    }
    if (isPlain) blueprint.plainSieves.set(zone, sieve);
    return sieve;
  }

  private readAggregates(): Weigher[] {
    const metadata = [...this.state.catalog.aggregates.values()].flatMap(({ value }) =>
      Object.entries(value!.metadata ?? {}),
    );
    this.fencedProjects = new Set(
      metadata.flatMap(([key, value]) => (key.startsWith(TENANT_KEY) ? [String(value)] : [])),
    );
    const keys = new Set<unknown>(metadata.map(([key]) => key));
    const { weighers, policy } = this.rules;
    return weighers.filter((weigher) => multiplierOf(weigher, policy) !== 0 || keys.has(weigher.multiplier));
  }
}

function areSame<T>(a: readonly T[], b: readonly T[]): boolean {
  return a.length === b.length && a.every((each, at) => each === b[at]);
}
