// The daemon's metrics, described in docs/metrics.md. Only calls are observed as they happen; the rest is
// read from the engine's plain counters at a scrape, so that a placement pays nothing for being counted.
import { collectDefaultMetrics, Counter, Gauge, Histogram, Registry } from 'prom-client';
import type { Config } from '../model/config.js';
import { ErrorCode } from '../model/errors.js';
import type { Service } from '../service/index.js';

type Census = ReturnType<Service['engine']['census']>;

/** One value, or a value for each value of a label. */
type Reading = number | Iterable<readonly [string, number]>;

const PREFIX = 'billet_';
const SECONDS = [
  1e-5, 2.5e-5, 5e-5, 1e-4, 2.5e-4, 5e-4, 1e-3, 2.5e-3, 5e-3, 0.01, 0.025, 0.05, 0.1, 0.25, 1, 2.5, 10,
];
const REQUESTS = [1, 4, 16, 64, 256, 1024, 4096, 16_384, 65_536];
const STAGES = ['queue', 'filter', 'weigh', 'claim', 'commit'];
const OUTCOMES = ['placed', ...ErrorCode.anyOf.map((code) => code.const)] as const;

const MOST_RESOURCE_CLASSES = 64;
const STANDARD_CLASSES = ['VCPU', 'PCPU', 'MEMORY_MB', 'DISK_GB'];

export class Metrics {
  readonly #registry = new Registry();
  readonly contentType = this.#registry.contentType;
  readonly #readers: ((census: Census) => void)[] = [];
  /** A class keeps its label once it has one, so a fleet that changes cannot add series without end. */
  readonly #labelledClasses = new Set(STANDARD_CLASSES);

  constructor(
    private readonly service: Service,
    version: string,
    private readonly config?: Config,
  ) {
    this.#observeCalls();
    this.#readEngine();
    this.#readFleet();
    this.#readService(version);
    this.#readProcess();
  }

  scrape(): Promise<string> {
    const census = this.service.engine.census();
    for (const read of this.#readers) read(census);
    return this.#registry.metrics();
  }

  #observeCalls(): void {
    const registers = [this.#registry];
    const histogram = (name: string, help: string, buckets: number[], ...labelNames: string[]) =>
      new Histogram({ name: PREFIX + name, help, buckets, labelNames, registers });
    const help = 'Calls answered, by op and by ok or error code.';
    const calls = new Counter({
      name: `${PREFIX}calls_total`,
      help,
      labelNames: ['op', 'outcome'],
      registers,
    });
    const callTime = histogram('call_duration_seconds', 'Time from a call to its reply.', SECONDS, 'op');
    const stageTime = histogram('stage_duration_seconds', 'Time in each stage.', SECONDS, 'stage');
    const batchSize = histogram('batch_requests', 'Requests in a batch.', REQUESTS);
    for (const stage of STAGES) stageTime.zero({ stage });

    this.service.observer = {
      call(op, outcome, totalMs) {
        calls.inc({ op, outcome });
        callTime.observe({ op }, totalMs / 1000);
      },
      stage: (stage, ms) => stageTime.observe({ stage }, ms / 1000),
      batch: (requests) => batchSize.observe(requests),
    };
  }

  #readEngine(): void {
    const stats = () => this.service.engine.stats;
    const outcomes = () => OUTCOMES.map((outcome) => [outcome, stats().outcomes.get(outcome) ?? 0] as const);
    const scans = () => Object.entries({ pool: stats().poolScans, main: stats().mainScans });
    this.#add(Counter, 'requests_total', 'Requests decided, by placed or error code.', outcomes, 'outcome');
    this.#add(
      Counter,
      'refusals_total',
      'Refusals, by the step that removed the last host.',
      () => stats().refusals,
      'filter',
    );
    this.#add(Counter, 'instances_placed_total', 'Instances placed.', () => stats().placed);
    this.#add(Counter, 'instances_released_total', 'Instances released.', () => stats().released);
    this.#add(Counter, 'holds_lapsed_total', 'Holds that ran out unconfirmed.', () => stats().lapsed);
    this.#add(
      Counter,
      'stale_verdicts_total',
      'Verdicts redone since their host had changed.',
      () => stats().staleVerdicts,
    );
    this.#add(Counter, 'scans_total', 'Scans of the fleet, by the thread that ran them.', scans, 'thread');
  }

  #readFleet(): void {
    const age = ({ oldestMoveOpenedAt: at }: Census) =>
      at === undefined ? 0 : Math.max(0, Date.now() - at) / 1000;
    this.#add(Gauge, 'hosts', 'Hosts registered.', ({ hosts }) => hosts.total);
    this.#add(Gauge, 'hosts_disabled', 'Hosts that an operator disabled.', ({ hosts }) => hosts.disabled);
    this.#add(Gauge, 'hosts_down', 'Hosts that are down.', ({ hosts }) => hosts.down);
    this.#add(
      Gauge,
      'hosts_flagged',
      'Hosts that lack something that their guests hold.',
      ({ hosts }) => hosts.flagged,
    );
    this.#add(
      Gauge,
      'claims',
      'Guests, by the state of their claim.',
      ({ claims }) => Object.entries(claims),
      'state',
    );
    this.#add(Gauge, 'oldest_move_age_seconds', 'Age of the oldest open move, or 0.', age);
    this.#add(
      Gauge,
      'resource_capacity',
      'Capacity after reserves and overcommit.',
      (census) => this.#byClass(census, 'capacity'),
      'class',
    );
    this.#add(
      Gauge,
      'resource_used',
      'Resources claimed.',
      (census) => this.#byClass(census, 'used'),
      'class',
    );
  }

  #readService(version: string): void {
    const { service } = this;
    this.#add(Gauge, 'build_info', 'Always 1; the label has the version.', () => [[version, 1]], 'version');
    this.#add(Gauge, 'ready', '1 while the daemon takes calls.', () => Number(service.ready));
    this.#add(Gauge, 'revision', 'The latest revision decided.', () => service.engine.revision);
    this.#add(Gauge, 'durable_revision', 'The latest revision on disk.', () => service.durableRevision);
    this.#add(Gauge, 'connections', 'Open WebSocket connections.', () => service.connections);
    this.#add(Gauge, 'queue_depth', 'Calls accepted and not yet answered.', () => service.queueDepth);
    this.#add(Gauge, 'pool_depth', 'Scan tasks queued or running in the pool.', () => service.poolDepth);
  }

  #readProcess(): void {
    collectDefaultMetrics({ register: this.#registry, prefix: PREFIX });
    // These gauges are named like counters, which `promtool check metrics` refuses. Each is a sum of another.
    for (const kind of ['handles', 'requests', 'resources']) {
      this.#registry.removeSingleMetric(`${PREFIX}nodejs_active_${kind}_total`);
    }
  }

  #byClass({ resources }: Census, measure: 'capacity' | 'used'): Map<string, number> {
    const sums = new Map<string, number>();
    for (const [name, use] of resources) {
      if (this.#labelledClasses.size < MOST_RESOURCE_CLASSES) this.#labelledClasses.add(name);
      const label = this.#labelledClasses.has(name) ? name : 'other';
      sums.set(label, (sums.get(label) ?? 0) + use[measure]);
    }
    return sums;
  }

  #add(
    Kind: typeof Counter | typeof Gauge,
    name: string,
    help: string,
    read: (census: Census) => Reading,
    label?: string,
  ): void {
    const metric = new Kind({
      name: PREFIX + name,
      help,
      labelNames: label ? [label] : [],
      registers: [this.#registry],
    });
    this.#readers.push((census) => {
      const reading = read(census);
      metric.reset(); // A counter cannot be set.
      if (typeof reading === 'number') metric.inc(reading);
      else for (const [value, amount] of reading) metric.inc({ [label!]: value }, amount);
    });
  }
}
