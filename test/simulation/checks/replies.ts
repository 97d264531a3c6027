// Each reply and event is judged as the service sends it, against what is on the disk by then.
import { isDeepStrictEqual } from 'node:util';
import { assertAddsUp, placementsOn } from '../../properties/audit.js';
import { cpusHeldBy } from '../../support/reference/cpus.js';
import { checkBatch } from './batches.js';
import { answerAfresh, placementIn } from './oracles.js';
import { BUILDS, DURABLE, MOVES, SERIAL, TIME, TRUTH } from './promises.js';

export function checkPush({ promises, history }, watch, { revision, events, error }) {
  if (error) return;
  promises.ok(DURABLE, revision <= history.revision, `revision ${revision} was pushed before it was on disk`);
  promises.equal(DURABLE, events, history.eventsBetween(watch.revision, revision));
  watch.revision = revision;
}

export function checkReply(sim, call, reply) {
  const { promises, history } = sim;
  const { op, link } = call;
  promises.equal(SERIAL, reply.id, call.id);
  if (reply.error?.code === 'unavailable' || op === 'hello' || op === 'watch') return;

  const { revision = history.revision } = reply;
  promises.ok(DURABLE, revision <= history.revision, `revision ${revision} is not on disk:`, reply);
  if (call.args.stale) return checkStaleRead(sim, call, reply);
  const wasDeposed = sim.disk.takeovers.some((at) => link.process.ledFrom < at && at < call.sentAt);
  promises.ok(DURABLE, !wasDeposed, 'a deposed leader answered:', reply);
  promises.ok(DURABLE, revision >= call.seenRevision, `revision ${call.seenRevision} was forgotten:`, reply);
  link.moment = Math.max(link.moment, call.firstMoment);
  const moments = history.moments.slice(link.moment, history.ends[revision] + 1);
  promises.ok(SERIAL, moments.length > 0, 'a reply is older than its call:', reply);
  if (reply.error) return checkRefusal(sim, call, reply.error, moments);

  if (op === 'schedule') checkBatch(sim, call.args, reply.result, moments);
  else CHECKS[op]?.(sim, call, reply.result, moments);
  link.moment = history.ends[revision];
}

/** It may be old, but it must be just what the disk held at its revision. */
function checkStaleRead(sim, { op, args: { stale, ...args } }, { revision, result }) {
  if (!result) return;
  if (revision < sim.history.revision) sim.count('stale read');
  CHECKS[op](sim, { op, args, sentAt: -Infinity }, result, [sim.history.at(revision)]);
}

const byInstance = (a, b) => a.instance.localeCompare(b.instance);

/** Rounded down. */
const wallClockAt = (loop, time) => loop.wallClock - (loop.now - time) - 1;

function asAfresh({ promises, policy }, { op, args }, result, moments) {
  promises.equal(SERIAL, { args, result }, { args, ...answerAfresh(moments.at(-1), policy, op, args) });
}

/** At some moment, the disk showed this. */
function wasSo({ promises }, promise, moments, holds, evidence) {
  promises.ok(promise, moments.some(holds), 'the disk does not bear out', evidence);
}

const CHECKS = {
  capacity: asAfresh,
  explain: asAfresh,

  allocations({ promises, loop }, { sentAt }, { allocations }, moments) {
    const unflagged = allocations.map(({ flags, ...allocation }) => allocation);
    promises.equal(DURABLE, unflagged.sort(byInstance), moments.at(-1).allocations.sort(byInstance));
    const overdue = allocations.filter(({ expires_at }) => expires_at <= wallClockAt(loop, sentAt));
    promises.equal(TIME, overdue, []);
    for (const { host, move, flags = [], ...guest } of allocations.filter(({ move }) => !move)) {
      const others = placementsOn({ name: host }, allocations).filter(
        (each) => each.instance !== guest.instance,
      );
      const clashes = others.flatMap(cpusHeldBy).some((cpu) => cpusHeldBy(guest).includes(cpu));
      promises.ok(TRUTH, clashes === flags.includes('pin_clash'), 'wrong flags:', [guest, flags]);
    }
  },

  list({ promises, count }, _, { items }, moments) {
    const { objects, allocations } = moments.at(-1);
    const names = items.map(({ name }) => name);
    promises.equal(DURABLE, names.sort(), [...objects.hosts.keys()].sort());
    for (const host of items) {
      const { generation, flags, availability_zone, aggregates, use, ...described } = host;
      const record = objects.hosts.get(host.name);
      const placements = placementsOn(host, allocations);
      const builds = (host.stats?.io_workload ?? 0) + placements.filter((each) => each.expires_at).length;
      promises.equal(TIME, [host.name, host.up, generation], [host.name, record.value.up, record.generation]);
      promises.equal(DURABLE, described, record.value);
      promises.equal(MOVES, [host.name, use.instances], [host.name, placements.length]);
      promises.equal(BUILDS, [host.name, use.builds_in_flight], [host.name, builds]);
      promises.keep(TRUTH, () => assertAddsUp({ inventory: {}, ...host }, placements));
      if (flags.includes('overfilled') || flags.includes('pin_clash')) count('host flagged');
    }
  },

  release({ promises, loop }, { args, sentAt }, { released }, moments) {
    const { guests } = moments.at(-1);
    for (const id of args.tombstone_ms ? args.instances : []) {
      const tombstone = moments.at(-1).get('tombstones', id);
      const lasts = tombstone?.expiresAt >= wallClockAt(loop, sentAt) + args.tombstone_ms;
      promises.ok(DURABLE, lasts, `${id} lacks its tombstone:`, [args, tombstone]);
    }
    promises.equal(
      DURABLE,
      args.instances.filter((id) => guests.has(id)),
      [],
    );
    if (released === 0) return;
    const wasThere = args.instances.filter((id) => moments.at(-2)?.guests.has(id));
    promises.equal(SERIAL, released, wasThere.length);
  },

  confirm: ending((allocation) => allocation?.state === 'active'),
  revert: ending((allocation) => !allocation || allocation.state === 'active'),

  extend(sim, call, entries, moments) {
    const least = wallClockAt(sim.loop, call.sentAt) + call.args.hold_ms;
    const isExtended = (allocation, { expires_at }) =>
      allocation?.expires_at === expires_at && expires_at >= least;
    ending(isExtended)(sim, call, entries, moments);
  },

  adopt(sim, { args }, outcomes, moments) {
    for (const [at, { instance, host }] of args.allocations.entries()) {
      const { placements, error } = outcomes[at];
      const stored = ({ guests }) => guests.has(instance) && placementIn(guests.get(instance).allocation);
      const hasChanged = (guest) => guest?.isAltered || guest?.claim.details.ended;
      const cannotBe = (moment) =>
        !moment.get('hosts', host) ||
        hasChanged(moment.guests.get(instance)) ||
        (error.reason === 'released' && moment.get('tombstones', instance));
      if (error) wasSo(sim, TRUTH, moments, cannotBe, error);
      else
        wasSo(
          sim,
          DURABLE,
          moments,
          (moment) => isDeepStrictEqual(stored(moment), placements[0]),
          placements,
        );
    }
  },

  heartbeat(sim, { args, sentAt }, acknowledgements, moments) {
    for (const [at, { name }] of args.hosts.entries()) {
      const { error } = acknowledgements[at];
      wasSo(
        sim,
        TRUTH,
        moments,
        (moment) => (error ? !moment.get('hosts', name) : moment.get('hosts', name)?.up),
        [name, error],
      );
      if (!error) sim.intents.heard(name, sentAt, moments.at(-1).revision);
    }
  },

  apply({ promises }, { args }, _, moments) {
    for (const { name, inventory, devices } of args.fleet.hosts ?? []) {
      const machine = (host) => [name, host.inventory.MEMORY_MB.total, host.devices?.length];
      promises.equal(
        TRUTH,
        machine(moments.at(-1).get('hosts', name)),
        machine({ name, inventory, devices }),
      );
    }
  },

  move({ promises }, { args }, { placement }, moments) {
    if (args.dry_run) return;
    const { allocation } = moments.at(-1).guests.get(args.instance) ?? {};
    const isInPlace = args.kind === 'rebuild' && allocation && !allocation.move;
    promises.equal(MOVES, placement, isInPlace ? placementIn(allocation) : allocation?.move?.placement);
  },

  retry({ promises }, { args }, { placement }, moments) {
    promises.equal(
      DURABLE,
      placement,
      placementIn(moments.at(-1).guests.get(args.instance)?.allocation ?? {}),
    );
  },
};

function ending(isEnded) {
  return (sim, { args }, acknowledgements, moments) => {
    for (const [at, id] of args.instances.entries()) {
      const { error } = acknowledgements[at];
      const holds = ({ guests }) => {
        const { allocation, began } = guests.get(id) ?? {};
        if (began > args.up_to_revision !== (error?.reason === 'superseded')) return false;
        return error
          ? !allocation === (error.code === 'not_found')
          : isEnded(allocation, acknowledgements[at]);
      };
      wasSo(sim, DURABLE, moments, holds, [id, args, error]);
      if (error?.reason === 'superseded') sim.count('later hold or move left alone');
    }
  };
}

/** An error has no revision, but what it says must be on disk too. */
function checkRefusal(sim, { op, args }, error, moments) {
  const { promises, count } = sim;
  const moveIn = ({ guests }) => guests.get(args.instance)?.allocation.move;
  if (op === 'apply' && args.fleet.hosts) {
    // Of a host's fields, only the operator's labels can break a promise.
    promises.ok(TRUTH, error.reason === 'group_broken', 'a host was not recorded:', error);
  } else if (error.reason === 'move_open' && args.instance) {
    wasSo(sim, DURABLE, moments, moveIn, error);
    const isOther = (move) => move && (move.kind !== args.kind || args.flavor || args.image);
    promises.ok(MOVES, moments.map(moveIn).some(isOther), 'a resent move was refused:', error);
  } else if (error.reason === 'unknown_instance' && args.instance) {
    wasSo(sim, DURABLE, moments, ({ guests }) => !guests.has(args.instance), error);
  } else if (error.reason === 'zone_in_use') {
    count('new zone refused');
  }
}
