// An engine with a fleet and guests on it, from which cases take copies to work on.
import assert from 'node:assert/strict';
import { Engine, SavedState } from 'billet/engine';
import { Traffic } from '../traffic.js';
import * as workload from '../workload.js';

export const BATCH = 256;

export class Site {
  constructor(engine, fleet, traffic) {
    this.engine = engine;
    this.fleet = fleet;
    this.traffic = traffic;
  }

  /** The reference fleet, filled by one profile's requests. */
  static filled(profile, { hosts, perHost, seed }) {
    return Site.empty(workload.fleet(hosts, seed), profile, seed).filledTo(hosts * perHost);
  }

  static empty(fleet, profile, seed) {
    const engine = new Engine({ policy: workload.policy(profile), random: workload.random(seed) });
    engine.call('apply', { fleet });
    return new Site(engine, fleet, new Traffic(workload.requests(profile, seed), 0, seed));
  }

  filledTo(guests) {
    this.traffic.fill = guests;
    for (let left = guests; left > 0; left -= BATCH) this.place(Math.min(left, BATCH));
    this.traffic.checkPlaced();
    return this;
  }

  /** The same guests in a new engine, with the ordinary requests of another seed still to come. */
  copy(seed, { policy, ...options } = {}) {
    const saved = new SavedState(this.engine.revision);
    for (const part of this.engine.snapshot()) saved.add(part);
    const engine = new Engine({
      ...options,
      saved,
      policy: { ...this.engine.policy, ...policy },
      random: workload.random(seed),
    });
    const traffic = new Traffic(workload.requests('spread', seed), this.traffic.fill, seed);
    traffic.live = [...this.traffic.live];
    return new Site(engine, this.fleet, traffic);
  }

  apply(fleet) {
    this.engine.call('apply', { fleet });
  }

  /** The next requests, with the groups that they name in place. */
  draw(count) {
    const requests = this.traffic.draw(count);
    const server_groups = this.traffic.newGroups();
    if (server_groups.length > 0) this.apply({ server_groups });
    return requests;
  }

  place(count) {
    return this.traffic.record(this.engine.call('schedule', { requests: this.draw(count) }));
  }

  release(instances) {
    if (instances.length === 0) return;
    assert.equal(this.engine.call('release', { instances }).released, instances.length);
  }

  /** Leaves the present guests where they are, and keeps `fill` more from another stream. */
  switchTo(stream, fill, seed) {
    this.traffic = new Traffic(stream, fill, seed);
  }

  /** Keeps the present guests in play, with another stream's requests. */
  continueWith(stream, seed) {
    const { live, fill } = this.traffic;
    this.switchTo(stream, fill, seed);
    this.traffic.live = live;
  }

  /** Places a stream's requests until most of a batch is refused, and returns the guests that it placed. */
  crowd(stream, seed) {
    this.switchTo(stream, 0, seed);
    while (this.place(BATCH) > BATCH / 2);
    return this.traffic.live;
  }

  /** Fills the pinned hosts and releases a random tenth, which leaves a few scattered CPUs on each. */
  fragment(seed) {
    const pinned = (offset) => workload.requests('spread', seed + offset, { pinnedOnly: true });
    const guests = this.crowd(pinned(100), seed);
    this.switchTo(pinned(200), Math.floor(guests.length * 0.9), seed);
    this.traffic.live = guests;
    this.release(this.traffic.surplus());
  }
}
