// Two second opinions on a moment: the plain twin, and an engine that has no past, no cache and no workers.
import { isDeepStrictEqual } from 'node:util';
import { Engine, SavedState } from '../../../src/engine/index.js';
import { KINDS } from '../../../src/model/fleet.js';
import { attempt } from '../../properties/calls.js';
import { ReferenceScheduler } from '../../support/reference/scheduler.js';
import { domainOf, membersOf } from '../../support/reference/steering.js';
import { asSent } from '../link.js';

/** When a hold or a tombstone lapses is for the journal to say. */
const timeless = () => 0;

const FILTER_OF_HINT = {
  same_host: 'SameHostFilter',
  different_host: 'DifferentHostFilter',
  query: 'JsonFilter',
};

export function placementIn(allocation) {
  const { instance, host, weight, resources, numa, devices, emulator_cpus, idle_cpus } = allocation;
  const { alternates, expires_at } = allocation;
  const seat = { numa, devices, emulator_cpus, idle_cpus };
  return asSent({ instance, host, weight, resources, ...seat, alternates, expires_at });
}

export function twinAt(moment, policy) {
  const twin = new ReferenceScheduler(policy, timeless);
  for (const kind of Object.keys(twin.fleet)) {
    twin.fleet[kind] = new Map(moment.all(kind).map((object) => [object.name, object]));
  }
  const inTransit = new Set();
  for (const [id, { allocation, origin }] of moment.guests) {
    const { flavor, group: name, state, move } = allocation;
    const claim = (key, placement, terms) => {
      const request = { flavor, group: name, boot_from_volume: origin.boot_from_volume, ...terms };
      twin.claims.set(key, { request, placement, isBuilding: state === 'held' });
    };
    claim(id, allocation);
    if (!move) continue;
    // A moving member counts once in each place that it holds. Between two places, it draws nobody to either.
    const group = moment.get('server_groups', name) ?? {};
    const [from, to] = [allocation, move.placement].map(({ host }) =>
      domainOf(moment.get('hosts', host), group),
    );
    const drawsNobody = from !== to && group.policy === 'affinity';
    if (drawsNobody) claim(id, allocation, { group: undefined });
    if (drawsNobody) inTransit.add(group);
    const arriving = { flavor: move.flavor, ...((drawsNobody || from === to) && { group: undefined }) };
    claim(`${id} arriving`, move.placement, arriving);
  }
  // Nobody can join a group whose members are all in transit.
  for (const group of inTransit) {
    if (membersOf(twin.hosts(), group).members.length > 0) continue;
    twin.fleet.server_groups.set(group.name, { ...group, scope: 'a label that no host has' });
  }
  return twin;
}

/** The twin takes only inline flavors, and obeys every hint that it is given. */
export function forTwin(request, moment, policy) {
  const { flavor, hints = {} } = request;
  const obeyed = Object.entries(hints).filter(([hint]) =>
    policy.enabled_filters.includes(FILTER_OF_HINT[hint]),
  );
  return { ...request, flavor: moment.get('flavors', flavor) ?? flavor, hints: Object.fromEntries(obeyed) };
}

/** The filters that a request needs and the policy leaves off. */
export function uncheckedBy(request, moment, policy) {
  const specs = forTwin(request, moment, policy).flavor.extra_specs ?? {};
  const needed = [
    ...Object.keys(request.hints ?? {}).map((hint) => FILTER_OF_HINT[hint]),
    ...('hw:numa_nodes' in specs ? ['NUMATopologyFilter'] : []),
    ...('pci_passthrough:alias' in specs ? ['PciPassthroughFilter'] : []),
    ...('aggregate_instance_extra_specs:tier' in specs ? ['AggregateInstanceExtraSpecsFilter'] : []),
  ];
  return needed.filter((filter) => !policy.enabled_filters.includes(filter));
}

/** An outcome as the twin gives it. */
export function plainly({ placements, error }) {
  if (placements) return { placements };
  const steps = error.filters?.filter(({ start, end }) => end < start);
  return { removed: steps?.map(({ name, start, end }) => [name, start - end]) };
}

/** The same decision, but for rounding and for the deadline of a hold. */
export function isAlike(one, other) {
  if (!one.placements || !other.placements) return isDeepStrictEqual(one, other);
  return one.placements.every((placement, at) => isPlacedAlike(placement, other.placements[at]));
}

export function isPlacedAlike(one, other) {
  const rest = ({ weight, expires_at, ...fields }) => ({ ...fields, isHeld: expires_at !== undefined });
  const isClose = Math.abs(one.weight - other.weight) <= 1e-11 * Math.max(1, Math.abs(one.weight));
  return isClose && isDeepStrictEqual(rest(one), rest(other));
}

/** `{ result }` or `{ error }`. */
export function answerAfresh(moment, policy, op, args) {
  const saved = new SavedState(moment.revision);
  saved.add({
    objects: KINDS.flatMap((kind) => [...moment.objects[kind].values()]),
    released: [],
    lapsed: [],
    claims: [...moment.guests.values()].map(({ claim }) => claim.with({})),
  });
  return asSent(attempt(new Engine({ policy, saved, now: timeless }), op, asSent(args)));
}
