// Sends one connection's traffic: as fast as it is answered, or on a timetable.
import assert from 'node:assert/strict';
import { setTimeout as sleep } from 'node:timers/promises';
import { Client } from 'billet/client';
import { percentile } from '../statistics.js';
import { Traffic } from '../traffic.js';
import * as workload from '../workload.js';

export const BATCHES_IN_FLIGHT = 4;
const OBJECTS_PER_CALL = 2000;
/** At a fixed rate, the surplus is released after this many requests. */
const RELEASE_EVERY = 64;

export class Load {
  /** With `hasGroups`, the server groups that its requests name are applied as they are needed. */
  constructor(client, traffic, { batch, hasGroups }) {
    this.client = client;
    this.traffic = traffic;
    this.batch = batch;
    this.hasGroups = hasGroups;
  }

  /** Gives an empty daemon the reference fleet. */
  static async reference(url, profile, { hosts, perHost, batch, seed }) {
    const traffic = new Traffic(workload.requests(profile, seed), hosts * perHost, seed);
    const load = new Load(await Client.connect(url), traffic, { batch, hasGroups: true });
    await load.apply(workload.fleet(hosts, seed));
    return load;
  }

  async apply(fleet) {
    for (const [kind, objects] of Object.entries(fleet)) {
      for (let at = 0; at < objects.length; at += OBJECTS_PER_CALL) {
        await this.client.apply({ fleet: { [kind]: objects.slice(at, at + OBJECTS_PER_CALL) } });
      }
    }
  }

  /** Requests are made before the clock starts, so that the client costs as little as it can. */
  async draw(count) {
    const requests = this.traffic.draw(count);
    if (this.hasGroups) await this.apply({ server_groups: this.traffic.newGroups() });
    return requests;
  }

  /** Placements a second, with a few batches always in flight. Refusals do not count. */
  async saturate(count) {
    const requests = await this.draw(count);
    const [began, placedBefore] = [performance.now(), this.traffic.placed];
    let sent = 0;
    const lane = async () => {
      while (sent < count)
        await Promise.all([this.#schedule(requests.slice(sent, (sent += this.batch))), this.trim()]);
    };
    await Promise.all(Array.from({ length: BATCHES_IN_FLIGHT }, lane));
    const rate = ((this.traffic.placed - placedBefore) * 1000) / (performance.now() - began);
    await this.trim();
    return rate;
  }

  /**
   * Sends single requests at `rate` a second without waiting for replies, so that a stall counts against every
   * request that meets it. Gives each one's `ms` and its reply's `revision`.
   */
  async pace(requests, rate, isOver = () => false) {
    const began = performance.now();
    const samples = [];
    const calls = [];
    let failure;
    const follow = (call) => calls.push(call.catch((error) => (failure ??= error)));
    for (const [n, request] of requests.entries()) {
      while (performance.now() < began + (n * 1000) / rate) await sleep(1);
      if (failure || isOver()) break;
      const sent = performance.now();
      follow(
        this.#schedule([request]).then((revision) =>
          samples.push({ ms: performance.now() - sent, revision }),
        ),
      );
      if (n % RELEASE_EVERY === 0) follow(this.trim());
    }
    await Promise.all(calls);
    if (failure) throw failure;
    await this.trim();
    return samples;
  }

  async trim() {
    const instances = this.traffic.surplus();
    if (instances.length === 0) return;
    assert.equal((await this.client.release({ instances })).released, instances.length);
  }

  async #schedule(requests) {
    const { result, revision } = await this.client.exchange('schedule', { requests });
    this.traffic.record(result);
    return revision;
  }
}

export function latencies(samples) {
  const times = samples.map(({ ms }) => ms);
  return { p50_ms: percentile(times, 0.5), p99_ms: percentile(times, 0.99), max_ms: percentile(times, 1) };
}

/** Every item of a paged op, whose result holds them under `field`. */
export async function* paged(client, op, args, field) {
  let after;
  do {
    const page = await client.call(op, { ...args, after, limit: 10_000 });
    yield* page[field];
    after = page.next;
  } while (after !== undefined);
}
