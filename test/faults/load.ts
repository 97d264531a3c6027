// The reference workload from several connections, each with batches in flight. Whatever is not answered is sent
// again, as a control plane would, and whatever is answered goes in the ledger.
import assert from 'node:assert/strict';
import { setTimeout as sleep } from 'node:timers/promises';
import { Load as BenchLoad } from '../../native-free-bench/wire/load.js';
import * as workload from '../../native-free-bench/workload.js';
import { Client } from '../../src/client/index.js';
import { until } from './daemon.js';
import { essenceOf, Ledger } from './ledger.js';

const CONNECTIONS = 3;
const BATCHES_PER_CONNECTION = 2;
const RETRY_MS = 20;
/** The workload puts 8% of its guests in groups; this many guests for each group makes about four members. */
const GUESTS_PER_GROUP = 50;

/** A client that is made again once its connection is lost. */
class Line {
  private connecting;

  constructor(
    private readonly address,
    private readonly name,
  ) {}

  async exchange(op, args) {
    const connecting = (this.connecting ??= Client.connect(this.address, { name: this.name }));
    try {
      return await (await connecting).exchange(op, args);
    } catch (error) {
      if (this.connecting === connecting && error.code === 'unavailable') await this.close();
      throw error;
    }
  }

  async close() {
    const { connecting } = this;
    this.connecting = undefined;
    await connecting?.then((client) => client.close()).catch(() => {});
  }
}

export class Load {
  readonly ledger = new Ledger();
  /** The highest that has been acknowledged. */
  revision = 0;
  /** Batches that were sent again after a fault though they had been answered, and were answered alike. */
  repeated = 0;
  private readonly lines;
  private readonly requests;
  private readonly random;
  /** Guests that may be released. */
  private readonly settled = [];
  private lanes = [];
  private failure;
  private isStopping = false;
  private isAbandoned = false;
  /** When the next batch may be sent, under a `rate`. */
  private dueAt = 0;

  /** Odd from a fault until every call that it met has been answered. */
  private epoch = 0;
  private readonly inFlight = new Set();
  private onWrite;

  /** `address` is a URL, or a list of those of a cluster. */
  constructor(
    private readonly address,
    private readonly size,
  ) {
    const { guests, seed } = size;
    this.lines = Array.from({ length: CONNECTIONS }, (_, at) => new Line(address, `load-${at}`));
    this.random = workload.random(seed);
    this.groups = Math.ceil(guests / GUESTS_PER_GROUP);
    // A fixed set of groups, so that the state does not grow with the length of the run.
    this.requests = workload.varied(workload.requests('spread', seed), ({ group }, n) =>
      group ? { group: `group-${n % this.groups}` } : {},
    );
  }

  /** Gives an empty store its fleet, and resolves once that is full. The load then goes on. */
  async start() {
    const { hosts, guests, seed } = this.size;
    const policy = 'anti-affinity';
    const server_groups = Array.from({ length: this.groups }, (_, at) => ({ name: `group-${at}`, policy }));
    const client = { apply: (args) => this.call(this.lines[0], 'apply', args) };
    await new BenchLoad(client, undefined, {}).apply({ ...workload.fleet(hosts, seed), server_groups });
    const lines = Array(BATCHES_PER_CONNECTION).fill(this.lines).flat();
    this.lanes = lines.map((line) => this.lane(line).catch((error) => (this.failure ??= error)));
    await this.until(`${guests} guests are placed`, () => this.ledger.claims.size >= guests);
  }

  /** Throws what a connection has found wrong. */
  check() {
    if (this.failure) throw this.failure;
  }

  until(what, holds) {
    return until(what, () => {
      this.check();
      return holds();
    });
  }

  /** Lets some batches through, and then a random while, so that what follows meets no set phase of the work. */
  async churn(mostMs) {
    const enough = this.ledger.placed + this.size.batch * this.lanes.length;
    await this.until('the load is served', () => this.ledger.placed >= enough);
    await sleep(this.random() * mostMs);
  }

  /**
   * Runs `fault` under load. Resolves to the time from when it calls `struck` to the acknowledgement of the first
   * new claim: one sent after that, since earlier replies may have been on their way.
   */
  async survive(fault) {
    let [struckAt, outageMs] = [];
    this.epoch++;
    await fault(() => {
      struckAt = performance.now();
      this.onWrite = (sentAt) => (outageMs ??= sentAt > struckAt ? performance.now() - struckAt : undefined);
    });
    await this.until('a write is acknowledged again', () => outageMs !== undefined);
    const met = [...this.inFlight];
    await this.until('every call is answered', () => !met.some((call) => this.inFlight.has(call)));
    this.epoch++;
    return outageMs;
  }

  /** Stops the load, and holds the daemon to the ledger. */
  async finish() {
    this.isStopping = true;
    await this.until('the load ends', () => Promise.race([Promise.all(this.lanes), sleep(20, false)]));
    this.check();
    const call = async (op, args) => (await this.call(this.lines[0], op, args)).result;
    await this.ledger.audit({ call });
  }

  abandon() {
    this.isStopping = this.isAbandoned = true;
    for (const line of this.lines) void line.close();
  }

  private async lane(line) {
    let last = { requests: [], placements: [], epoch: this.epoch };
    while (!this.isStopping) {
      await this.pace();
      const { epoch } = this;
      const sentAt = performance.now();
      const requests = Array.from({ length: this.size.batch }, () => this.requests.next().value);
      const [batch] = await Promise.all([this.schedule(line, requests), this.trim(line)]);
      for (const placement of batch.placements) this.ledger.claim(placement);
      if (batch.placements.length > 0) this.onWrite?.(sentAt);

      if (last.epoch !== this.epoch) await this.repeat(line, last);
      for (const { instance } of last.placements) this.settled.push(instance);
      last = { ...batch, epoch };
    }
  }

  /** The fleet is filled at full speed. Time that is lost to a fault is not made up. */
  private async pace() {
    const { rate, batch, guests } = this.size;
    if (!rate || this.ledger.placed < guests) return;
    const waitMs = Math.max(0, this.dueAt - performance.now());
    this.dueAt = performance.now() + waitMs + (1000 * batch) / rate;
    await sleep(waitMs);
  }

  /** Gives the requests that were placed, and their placements. */
  private async schedule(line, requests) {
    const { result } = await this.call(line, 'schedule', { requests });
    for (const { error } of result) if (error) assert.equal(error.code, 'no_valid_host', error.message);
    return {
      requests: requests.filter((_, at) => !result[at].error),
      placements: result.flatMap(({ placements = [] }) => placements),
    };
  }

  /** The last batch before a fault is the likeliest to have been lost. */
  private async repeat(line, { requests, placements }) {
    const again = await this.schedule(line, requests);
    const message = 'an acknowledged batch was answered differently after a fault';
    assert.deepEqual(again.placements.map(essenceOf), placements.map(essenceOf), message);
    this.repeated++;
  }

  private async trim(line) {
    const { settled, epoch } = this;
    const instances = [];
    while (settled.length > this.size.guests) {
      const at = Math.floor(this.random() * settled.length);
      instances.push(settled[at]);
      settled[at] = settled.at(-1);
      settled.pop();
    }
    if (instances.length === 0) return;
    const { released } = (await this.call(line, 'release', { instances })).result;
    // A release is all or nothing, and one that met a fault may have been made by its first sending.
    const mayBeRepeat = epoch % 2 === 1 || epoch !== this.epoch;
    if (released > 0 || !mayBeRepeat)
      assert.equal(released, instances.length, 'acknowledged claims were lost');
    this.ledger.release(instances);
  }

  private async call(line, op, args) {
    const { revision } = this;
    this.inFlight.add(args);
    for (;;) {
      try {
        const answer = await line.exchange(op, args);
        assert.ok(
          answer.revision >= revision,
          `the revision went back from ${revision} to ${answer.revision}`,
        );
        this.revision = Math.max(this.revision, answer.revision);
        this.inFlight.delete(args);
        return answer;
      } catch (error) {
        if (error.code !== 'unavailable' || this.isAbandoned) throw error;
        await sleep(RETRY_MS);
      }
    }
  }
}

/** Gives `use` a load that has filled the daemons' fleet, then audits them. It ends them, whatever happens. */
export async function underLoad(daemons, size, use) {
  let load;
  try {
    for (const daemon of daemons) await daemon.start();
    const urls = daemons.map(({ url }) => url);
    load = new Load(urls.length === 1 ? urls[0] : urls, size);
    await load.start();
    const figures = await use(load);
    await load.finish();
    const { placed, released, claims } = load.ledger;
    return { ...figures, placed, released, audited: claims.size, repeated: load.repeated };
  } finally {
    load?.abandon();
    await Promise.all(daemons.map((daemon) => daemon.kill()));
  }
}
