// Each change is judged as it reaches the disk, against the moment before it. So the decisions whose replies
// were lost, or never sent, are checked too.
import { isDeepStrictEqual } from 'node:util';
import { assertWasFree, placementsOn } from '../../properties/audit.js';
import { stepsFor } from '../../support/reference/filters.js';
import { guestOf } from '../../support/reference/guest.js';
import { membersOf } from '../../support/reference/steering.js';
import { judge } from './decisions.js';
import { forTwin, isAlike, placementIn, twinAt } from './oracles.js';
import { DURABLE, MOVES, RESEND, SERIAL, TIME, TRUTH } from './promises.js';

const KEPT_ON_A_MOVE = /^(AvailabilityZone|NodeSelector|NodeAffinity|ServerGroup)/;

export function checkEntry(sim, entry, writer) {
  const { history, promises } = sim;
  const isNext = entry.revision === history.revision + 1;
  promises.ok(DURABLE, isNext, `revision ${entry.revision} was written after ${history.revision}`);
  history.append(entry, ({ objects, released, lapsed, claims }, before, after) => {
    if (objects) checkEdits(sim, objects, before, after, writer);
    else if (released) checkEndings(sim, released, lapsed, before);
    else if (before.guests.has(claims[0].instance)) checkChange(sim, claims[0].instance, before, after);
    else checkArrival(sim, claims, before, after);
  });
}

function checkEdits(sim, records, before, after, writer) {
  const { promises } = sim;
  for (const { key, value, reporting } of records.filter(({ kind }) => kind === 'hosts')) {
    const old = before.objects.hosts.get(key);
    const isChanged = !isDeepStrictEqual([old?.value, !old?.reporting], [value, !reporting]);
    promises.ok(TIME, isChanged, `${key} was written though it had not changed`);
    if (old?.value.up && value?.up === false) checkSilence(sim, key, after.revision, writer);
    if (!old && reporting) sim.count('host registered');
  }
  for (const { key, value } of records.filter(({ kind }) => kind === 'tombstones')) {
    const { expiresAt = 0 } = before.get('tombstones', key) ?? {};
    promises.ok(
      TIME,
      expiresAt <= (value?.expiresAt ?? sim.loop.wallClock),
      `the tombstone of ${key} was cut short`,
    );
    if (!value) sim.count('tombstone swept');
  }
  for (const { name } of before.hosts.filter((host) => placementsOn(host, before.allocations).length > 0)) {
    const isKept = after.get('hosts', name) && after.zoneOf(name) === before.zoneOf(name);
    promises.ok(TRUTH, isKept, `${name} has guests, but was removed or changed its zone`);
  }
}

/** No caller says that a host is down, so it can only be for its silence. */
function checkSilence({ promises, intents, loop, policy, count }, host, revision, writer) {
  const heard = (intents.heartbeats.get(host) ?? []).filter((each) => each.revision < revision);
  const silentMs = loop.now - Math.max(writer.ledFrom, ...heard.map(({ sentAt }) => sentAt));
  const isDue = silentMs + writer.busyMs >= policy.service_down_time * 1000;
  promises.ok(TIME, isDue, `${host} was marked down after only ${silentMs} ms`);
  count('host marked down');
}

function checkEndings({ promises, intents, loop, count }, released, lapsed, before) {
  for (const id of released) promises.ok(TRUTH, intents.ended.has(id), `nobody asked to release ${id}`);
  for (const id of lapsed) {
    const { allocation } = before.guests.get(id) ?? {};
    promises.ok(TIME, allocation?.expires_at <= loop.wallClock, `${id} lapsed early`, allocation);
    count('hold lapsed');
  }
}

/** The claims of one request, or one adoption. */
function checkArrival(sim, claims, before, after) {
  const { promises, intents, policy, loop } = sim;
  const ids = claims.map(({ instance }) => instance);
  const guests = ids.map((id) => after.guests.get(id));
  const [first] = guests;
  promises.ok(RESEND, !ids.some((id) => before.guests.has(id)), 'placed twice:', ids);
  const blocked = ids.filter((id) => before.get('tombstones', id)?.expiresAt > loop.wallClock);
  promises.equal(TIME, { blocked }, { blocked: [] });
  if (intents.adoptions.has(ids[0])) return void (first.origin = intents.adoptions.get(ids[0]));

  const { project, flavor, alternates, expires_at } = first.allocation;
  const asked = (intents.requests.get(ids[0]) ?? []).filter(
    ({ request }) =>
      isDeepStrictEqual([request.instances, request.project], [ids, project]) &&
      forTwin(request, before, policy).flavor.ram === flavor.ram &&
      (typeof request.flavor === 'string') === first.claim.spec.flavorByName &&
      [!request.alternates, !request.hold_ms].join() === [!alternates, !expires_at].join(),
  );
  promises.ok(SERIAL, asked.length > 0, 'no request, as a whole, asked for', first.allocation);
  for (const guest of guests) guest.origin = asked[0].request;

  const outcome = { placements: guests.map(({ allocation }) => placementIn(allocation)) };
  for (const placement of outcome.placements) checkWasFree(sim, placement, after);
  // Resends differ in how many alternates they want.
  const request = { ...asked[0].request, alternates: alternates && Math.max(1, alternates.length) };
  const expected = twinAt(before, policy).schedule(forTwin(request, before, policy), outcome.placements);
  judge(sim, before, request, outcome, isAlike(outcome, expected));

  if (expires_at === undefined) return;
  const isOnTime = ({ request: { hold_ms }, sentAt }) => {
    const heldForMs = loop.wallClock - (expires_at - hold_ms);
    return heldForMs >= 0 && heldForMs <= loop.now - sentAt + 1;
  };
  promises.ok(TIME, asked.some(isOnTime), `at ${loop.wallClock}, a wrong deadline:`, first.allocation);
}

function checkWasFree({ promises }, placement, moment) {
  const host = moment.get('hosts', placement.host);
  promises.keep(TRUTH, () => assertWasFree(placement, host, placementsOn(host, moment.allocations)));
}

function checkChange(sim, id, before, after) {
  const { promises } = sim;
  const [was, is] = [before, after].map(({ guests }) => guests.get(id).allocation);
  const held = ({ expires_at, ...placement }) => placementIn(placement);
  const stays = isDeepStrictEqual(held(was), held(is));
  promises.ok(RESEND, was.revision === is.revision, 'placed twice:', [was, is]);
  const terms = ({ availability_zone, group, project }) => [availability_zone, group, project];
  promises.equal(MOVES, terms(is), terms(was));
  promises.ok(TIME, !(is.expires_at < was.expires_at), 'a hold was cut short:', [was, is]);
  if (is.expires_at > was.expires_at) sim.count('hold extended');

  if (was.move) {
    const hasArrived = isDeepStrictEqual(held(is), was.move.placement);
    promises.ok(MOVES, !is.move && (stays || hasArrived), 'an open move was not kept to:', [was, is]);
  } else if (is.move) {
    promises.ok(MOVES, stays, 'a move gave up its old claim:', [was, is]);
    checkMove(sim, is, before, after);
  } else if (was.host !== is.host) {
    checkWasFree(sim, is, after);
  }
}

function checkMove(sim, { instance, group: groupName, image, move }, before, after) {
  const { promises, policy, count } = sim;
  const { origin } = before.guests.get(instance);
  const { availability_zone, node_selector, affinity } = origin;
  const request = { flavor: move.flavor, availability_zone, node_selector, affinity };
  const twin = twinAt(before.with(before.revision, { released: [instance] }), policy);
  const hosts = twin.hosts();
  const group = twin.fleet.server_groups.get(groupName);
  const members = group && membersOf(hosts, group);
  const host = hosts.find(({ name }) => name === move.placement.host);
  for (const [name, passes] of stepsFor({ request, guest: guestOf(request), policy, group, ...members })) {
    if (KEPT_ON_A_MOVE.test(name)) promises.ok(MOVES, passes(host), `a move breaks ${name}:`, [origin, move]);
  }
  checkWasFree(sim, move.placement, after);

  const hardware = (of) => Object.entries(of?.properties ?? {}).filter(([key]) => key.startsWith('hw_'));
  const isNeedless = move.kind === 'rebuild' && isDeepStrictEqual(hardware(image), hardware(move.image));
  promises.ok(MOVES, !isNeedless, 'a rebuild of the same topology took a second claim:', move);
  count('move opened');
}
