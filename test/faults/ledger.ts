// What the daemon has told its callers, kept by the callers. No id is used twice, so a release that is undone
// leaves a claim that the ledger lacks, and a claim that is lost either stays missing or fails to be released.
import assert from 'node:assert/strict';
import { paged } from '../../native-free-bench/wire/load.js';
import { assertAddsUp } from '../properties/audit.js';
import { cpusHeldBy } from '../support/reference/cpus.js';

/** The weight tells a guest that was placed again, even on the same host. */
export const essenceOf = (placement) => `${placement.host} ${placement.weight} ${cpusHeldBy(placement)}`;

export class Ledger {
  /** The essence of each acknowledged claim whose release has not been acknowledged. */
  readonly claims = new Map();
  placed = 0;
  released = 0;

  claim(placement) {
    this.claims.set(placement.instance, essenceOf(placement));
    this.placed++;
  }

  release(instances) {
    for (const id of instances) this.claims.delete(id);
    this.released += instances.length;
  }

  /** Throws unless the daemon has exactly these claims, within its hosts' means. No call may be in flight. */
  async audit(client) {
    const missing = new Map(this.claims);
    const byHost = new Map();
    const faults = { lost: [], unacknowledged: [], placedAgain: [], overfilled: [], pinnedTwice: [] };
    for await (const allocation of paged(client, 'allocations', {}, 'allocations')) {
      const { instance, host } = allocation;
      if (!missing.has(instance)) faults.unacknowledged.push(instance);
      else if (missing.get(instance) !== essenceOf(allocation)) faults.placedAgain.push(instance);
      missing.delete(instance);
      if (!byHost.has(host)) byHost.set(host, []);
      byHost.get(host).push(allocation);
    }
    faults.lost = [...missing.keys()];

    for await (const host of paged(client, 'list', { kind: 'hosts' }, 'items')) {
      const guests = byHost.get(host.name) ?? [];
      const cpus = guests.flatMap(cpusHeldBy);
      // A claim that was counted twice shows here, and so the figures below are sums of the guests.
      assertAddsUp(host, guests);
      const uses = Object.values(host.use.resources);
      if (uses.some(({ used, capacity }) => used > capacity)) faults.overfilled.push(host.name);
      if (new Set(cpus).size < cpus.length) faults.pinnedTwice.push(host.name);
    }
    const found = Object.entries(faults).filter(([, names]) => names.length > 0);
    const told = found.map(([fault, names]) => `${fault}: ${names.length}, such as ${names[0]}`);
    assert.ok(found.length === 0, `the daemon and the ledger differ; ${told.join('; ')}`);
  }
}
