// A client's side of a steady load: what to ask for next, who is running, and whom to release.
import assert from 'node:assert/strict';
import { random, serverGroups } from './workload.js';

/** Even a fleet with room refuses a few requests, since zones, traits and groups narrow the choice. */
const MOST_REFUSED = 0.02;

export class Traffic {
  /** The ids of the guests that were placed and have not been given out for release. */
  live = [];
  placed = 0;
  refused = 0;
  #stream;
  #random;
  #drawn = 0;
  #groups = 0;

  /** `fill` is how many guests to keep. */
  constructor(stream, fill, seed) {
    this.#stream = stream;
    this.#random = random(seed);
    this.fill = fill;
  }

  draw(count) {
    this.#drawn += count;
    return Array.from({ length: count }, () => this.#stream.next().value);
  }

  /** The server groups that the requests drawn so far can name, and that no earlier call gave. */
  newGroups() {
    const groups = serverGroups(this.#drawn, this.#groups);
    this.#groups += groups.length;
    return groups;
  }

  /** Takes in the result of a `schedule`, and returns how many guests it placed. */
  record(outcomes) {
    const before = this.placed;
    for (const { placements, error } of outcomes) {
      if (error) {
        assert.equal(error.code, 'no_valid_host', error.message);
        this.refused++;
      } else {
        for (const { instance } of placements) this.live.push(instance);
        this.placed += placements.length;
      }
    }
    return this.placed - before;
  }

  /** Random guests whose release brings the fleet back to its fill. */
  surplus() {
    const { live } = this;
    const instances = [];
    while (live.length > this.fill) {
      const at = Math.floor(this.#random() * live.length);
      instances.push(live[at]);
      live[at] = live.at(-1);
      live.pop();
    }
    return instances;
  }

  checkPlaced(mostRefused = MOST_REFUSED) {
    const { placed, refused } = this;
    assert(
      refused <= mostRefused * (placed + refused),
      `${refused} of ${placed + refused} requests were refused, so the figures would not be those of ` +
        'placements: use more --hosts or fewer --per-host',
    );
  }
}
