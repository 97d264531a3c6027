// The state after each change that has reached the disk. It is the truth that replies are held against.
import { isDeepStrictEqual } from 'node:util';
import { isOfFleet, RECORD_KINDS } from '../../src/model/records.js';
import { allocationOf, claimEvent, deleteEvent, objectEvent } from '../../src/model/views.js';
import { asSent } from './link.js';

/** The state between two decisions. It shares what has not changed with the moment before. */
export class Moment {
  constructor(
    readonly revision = 0,
    /** Records by kind and key. A map keeps its keys in the order first set, which is that of registration. */
    readonly objects = Object.fromEntries(RECORD_KINDS.map((kind) => [kind, new Map()])),
    /**
     * By instance: its `claim`, its `allocation`, the `origin` that asked for it, whether it `isAltered` since, and
     * the revision at which it or its latest move `began`.
     */
    readonly guests = new Map(),
  ) {}

  get hosts() {
    return this.all('hosts');
  }

  get allocations() {
    return [...this.guests.values()].map(({ allocation }) => allocation);
  }

  all(kind) {
    return [...this.objects[kind].values()].map(({ value }) => value);
  }

  get(kind, key) {
    return this.objects[kind].get(key)?.value;
  }

  zoneOf(host) {
    const zoned = this.all('aggregates').find((each) => each.availability_zone && each.hosts.includes(host));
    return zoned?.availability_zone ?? 'nova';
  }

  with(revision, { objects = [], released = [], lapsed = [], claims = [] }) {
    const next = new Moment(revision, { ...this.objects }, new Map(this.guests));
    for (const kind of new Set(objects.map(({ kind }) => kind)))
      next.objects[kind] = new Map(this.objects[kind]);
    for (const record of objects) {
      if (record.value) next.objects[record.kind].set(record.key, record);
      else next.objects[record.kind].delete(record.key);
    }
    for (const id of [...released, ...lapsed]) next.guests.delete(id);
    for (const claim of claims) {
      const allocation = asSent(allocationOf(claim));
      const {
        allocation: was = allocation,
        origin,
        isAltered,
        began = revision,
      } = this.guests.get(claim.instance) ?? {};
      const isAsItWas = isDeepStrictEqual([was.flavor, was.image], [allocation.flavor, allocation.image]);
      next.guests.set(claim.instance, {
        claim,
        allocation,
        origin,
        isAltered: isAltered || !isAsItWas,
        began: allocation.move && !was.move ? revision : began,
      });
    }
    return next;
  }
}

export class History {
  readonly moments = [new Moment()];
  /** By revision: the place in `moments` at which it ends. */
  readonly ends = [0];
  readonly entries = [];

  get last() {
    return this.moments.at(-1);
  }

  get revision() {
    return this.entries.length;
  }

  at(revision) {
    return this.moments[this.ends[revision]];
  }

  eventsBetween(after, upTo) {
    return asSent(this.entries.slice(after, upTo).flatMap(eventsOf));
  }

  /** Takes an entry apart into its decisions, and gives each to `check` with the moments on either side. */
  append(entry, check) {
    const { revision, objects, released, lapsed, claims } = entry;
    const step = (change) => {
      const before = this.last;
      this.moments.push(before.with(revision, change));
      check(change, before, this.last);
    };
    if (objects.length > 0) step({ objects });
    if (released.length + lapsed.length > 0) step({ released, lapsed });
    for (let at = 0; at < claims.length;) {
      const { instance, details } = claims[at];
      const count = this.last.guests.has(instance) ? 1 : (details?.cohort?.[1] ?? 1);
      step({ claims: claims.slice(at, (at += count)) });
    }
    this.entries.push(entry);
    this.ends.push(this.moments.length - 1);
  }
}

function eventsOf({ revision, objects, released, lapsed, claims }) {
  return [
    ...objects.filter(({ kind }) => isOfFleet(kind)).map((object) => objectEvent(revision, object)),
    ...released.map((id) => deleteEvent(revision, id)),
    ...lapsed.map((id) => ({ ...deleteEvent(revision, id), lapsed: true })),
    ...claims.map((claim) => claimEvent(revision, claim)),
  ];
}
