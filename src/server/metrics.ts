// The daemon's metrics, described in docs/reference/metrics.md. Only calls are observed as they happen; the rest is
// read from plain counters at a scrape, so that a placement pays nothing for being counted.
import { collectDefaultMetrics, Registry } from 'prom-client';
import { STANDARD_CLASSES } from '../fleet/layout.js';
import type { Config } from '../model/config.js';
import { ErrorCode } from '../model/errors.js';
import type { Census } from '../engine/index.js';
import type { Service } from '../service/index.js';
import { observeCalls } from './metrics/calls.js';
import { FailureRisk } from './metrics/failure-risk.js';
import { Headroom } from './metrics/headroom.js';
import { BoundedLabels } from './metrics/labels.js';
import { PREFIX, Readings } from './metrics/readings.js';
import { readSync } from './metrics/sync.js';
import { Totals } from './metrics/totals.js';

const OUTCOMES = ['placed', ...ErrorCode.anyOf.map((code) => code.const)] as const;

const MOST_RESOURCE_CLASSES = 64;
const MOST_ZONES = 128;
const MOST_POOLS = 128;

type Measure = 'capacity' | 'used';
interface Figures extends Census {
  readonly zones: ReadonlyMap<string, Census['resources']>;
}

export class Metrics {
  readonly #registry = new Registry();
  readonly contentType = this.#registry.contentType;
  readonly #readings = new Readings<Figures>(this.#registry);
  /** For a part of the daemon that keeps counts of its own. */
  readonly counter = this.#readings.counter;
  readonly #totals: Totals;
  readonly #headroom: Headroom;
  readonly #failureRisk: FailureRisk;
  readonly #classes = new BoundedLabels(MOST_RESOURCE_CLASSES, STANDARD_CLASSES);
  readonly #pools = new BoundedLabels(MOST_POOLS);
  readonly #zones = new BoundedLabels(MOST_ZONES);
  #figures: Figures | undefined;

  constructor(
    private readonly service: Service,
    version: string,
    config: Config,
  ) {
    this.#totals = new Totals(() => service.engine.stats);
    this.#headroom = new Headroom(service, config.capacity_flavors);
    this.#failureRisk = new FailureRisk(service, config);
    service.observer = observeCalls(this.#registry, () => this.#totals.keepUp());
    this.#readDecisions();
    this.#readFleet();
    this.#readHeadroom();
    readSync(this.#readings);
    this.#readFailureRisk();
    this.#readService(version);
    this.#readProcess();
  }

  scrape(): Promise<string> {
    const { engine } = this.service;
    // Half of a change may yet be rolled back, so the last scrape's figures stand in for it.
    if (!engine.isMidway || !this.#figures)
      this.#figures = { ...engine.census(), zones: engine.useByZone(this.#zones.of) };
    this.#readings.take(this.#figures);
    return this.#registry.metrics();
  }

  close(): void {
    this.#headroom.stop();
    this.#failureRisk.stop();
  }

  #readDecisions(): void {
    const { counter } = this.#readings;
    const totals = this.#totals;
    const outcomes = () => {
      const counts = totals.by('outcomes');
      return OUTCOMES.map((outcome) => [outcome, counts.get(outcome) ?? 0] as const);
    };
    const refusals = () => totals.by('refusals');
    const scans = () => Object.entries({ pool: totals.of('poolScans'), main: totals.of('mainScans') });
    const staleVerdicts = () => totals.of('staleVerdicts');
    counter('requests_total', 'Requests decided, by placed or error code.', outcomes, 'outcome');
    counter('refusals_total', 'Refusals, by the step that removed the last host.', refusals, 'filter');
    counter('instances_placed_total', 'Instances placed.', () => totals.of('placed'));
    counter('instances_released_total', 'Instances released.', () => totals.of('released'));
    counter('holds_lapsed_total', 'Holds that ran out unconfirmed.', () => totals.of('lapsed'));
    counter('stale_verdicts_total', 'Verdicts redone since their host had changed.', staleVerdicts);
    const plainRankings = () => totals.of('plainRankings');
    counter('plain_rankings_total', 'Slow rankings, made because WebAssembly got no memory.', plainRankings);
    counter('scans_total', 'Scans of the fleet, by the thread that ran them.', scans, 'thread');
  }

  #readFleet(): void {
    const { gauge } = this.#readings;
    const age = ({ oldestMoveOpenedAt: at }: Census) =>
      at === undefined ? 0 : Math.max(0, Date.now() - at) / 1000;
    const inAll =
      (measure: Measure) =>
      ({ resources }: Figures) =>
        this.#byClass(resources, measure);
    const byZone =
      (measure: Measure) =>
      ({ zones }: Figures) =>
        [...zones].flatMap(([zone, use]) =>
          Array.from(this.#byClass(use, measure), (row) => [zone, ...row] as const),
        );
    // Rows with the same labels add up.
    const byPool =
      (measure: Measure) =>
      ({ pools }: Figures) =>
        [...pools].flatMap(([pool, use]) =>
          Array.from(this.#byClass(use, measure), (row) => [this.#pools.of(pool), ...row] as const),
        );
    gauge('hosts', 'Hosts registered.', ({ hosts }) => hosts.total);
    gauge('hosts_disabled', 'Hosts that an operator disabled.', ({ hosts }) => hosts.disabled);
    gauge('hosts_down', 'Hosts that are down.', ({ hosts }) => hosts.down);
    gauge('hosts_flagged', 'Hosts that lack something that their guests hold.', ({ hosts }) => hosts.flagged);
    gauge('claims', 'Guests, by the state of their claim.', ({ claims }) => Object.entries(claims), 'state');
    gauge('oldest_move_age_seconds', 'Age of the oldest open move, or 0.', age);
    gauge('resource_capacity', 'Capacity after reserves and overcommit.', inAll('capacity'), 'class');
    gauge('resource_used', 'Resources claimed.', inAll('used'), 'class');
    gauge('zone_resource_capacity', 'Capacity, by availability zone.', byZone('capacity'), 'zone', 'class');
    gauge('zone_resource_used', 'Resources claimed, by availability zone.', byZone('used'), 'zone', 'class');
    gauge('pool_resource_capacity', 'Capacity, by sharing provider.', byPool('capacity'), 'pool', 'class');
    gauge('pool_resource_used', 'Resources claimed, by sharing provider.', byPool('used'), 'pool', 'class');
  }

  #readFailureRisk(): void {
    const { gauge } = this.#readings;
    const { counts, errors } = this.#failureRisk;
    const atRisk = () => Array.from(counts, ([each, count]) => [each, count.atRisk] as const);
    const checked = () => Array.from(counts, ([each, count]) => [each, count.checkedAt / 1000] as const);
    const reasons = () => Array.from(errors, ([each, reason]) => [each, reason, 1] as const);
    gauge('domains_at_risk', 'Hosts, racks or zones whose failure would strand a guest.', atRisk, 'each');
    gauge('survival_checked_timestamp_seconds', 'When that count last held.', checked, 'each');
    gauge('survival_error', '1 for a kind of domain that cannot be counted.', reasons, 'each', 'reason');
  }

  #readHeadroom(): void {
    const { gauge } = this.#readings;
    const { fits, errors } = this.#headroom;
    const reasons = () => Array.from(errors, ([flavor, reason]) => [flavor, reason, 1] as const);
    gauge('flavor_fits', 'How many more guests of a flavor fit.', () => fits, 'flavor');
    gauge('flavor_error', '1 for a flavor whose room cannot be counted.', reasons, 'flavor', 'reason');
  }

  #readService(version: string): void {
    const { gauge } = this.#readings;
    const { service } = this;
    gauge('build_info', 'Always 1; the label has the version.', () => [[version, 1]], 'version');
    gauge('policy_info', 'Always 1; the label has its digest.', () => [[service.policyDigest, 1]], 'digest');
    gauge('policy_reload_failed', '1 if the last reload failed.', () =>
      Number(service.reloadError !== undefined),
    );
    gauge('ready', '1 while the daemon takes calls.', () => Number(service.ready));
    gauge('leader', '1 while this daemon leads.', () => Number(service.role === 'leader'));
    gauge('has_leader', '1 while this daemon leads or knows who does.', () => Number(service.hasLeader));
    gauge('follower_lag_seconds', 'Time since a follower last had every change.', () => service.lagMs / 1000);
    gauge('revision', 'The latest revision decided.', () => service.engine.revision);
    gauge('durable_revision', 'The latest revision on disk.', () => service.durableRevision);
    gauge('connections', 'Open WebSocket connections.', () => service.connections);
    gauge('queue_depth', 'Calls accepted and not yet answered.', () => service.queueDepth);
    gauge('pool_depth', 'Scan tasks queued or running in the pool.', () => service.poolDepth);
  }

  #readProcess(): void {
    collectDefaultMetrics({ register: this.#registry, prefix: PREFIX });
    // These gauges are named like counters, which `promtool check metrics` refuses. Each is a sum of another.
    for (const kind of ['handles', 'requests', 'resources']) {
      this.#registry.removeSingleMetric(`${PREFIX}nodejs_active_${kind}_total`);
    }
  }

  #byClass(resources: Census['resources'], measure: Measure): Map<string, number> {
    const sums = new Map<string, number>();
    for (const [name, use] of resources) {
      const label = this.#classes.of(name);
      sums.set(label, (sums.get(label) ?? 0) + use[measure]);
    }
    return sums;
  }
}
