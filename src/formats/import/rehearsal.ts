// Tries an import on an engine of its own, so that nothing is written that `apply` or `adopt` would refuse.
import { BilletError, joinPath, quote, type ErrorBody } from '../../model/errors.js';
import type { Fleet, Kind } from '../../model/fleet.js';
import type { Adoption } from '../../model/placement.js';
import { compact } from '../../model/values.js';
import { Engine } from '../../engine/index.js';
import type { Warnings } from './warnings.js';

/**
 * Gives the guests as `adopt` takes them, or throws. A host that is only referred to is taken to be the
 * daemon's.
 */
export function rehearse(fleet: Fleet, guests: Adoption[], warnings: Warnings): Adoption[] {
  const { hosts = [], aggregates = [], providers = [] } = fleet;
  const members = aggregates.flatMap((aggregate) => aggregate.hosts ?? []);
  const names = new Set([...hosts, ...providers].map(({ name }) => name));
  const services = new Set(hosts.map(({ service }) => service));
  const others = [...members.filter((name) => !services.has(name)), ...guests.map(({ host }) => host)];
  const parents = providers.flatMap(({ parent }) => parent ?? []);
  const standIns = [...new Set([...others, ...parents])]
    .filter((name) => !names.has(name))
    .map((name) => ({ name }));
  const whole = { ...fleet, hosts: [...hosts, ...standIns] };
  const engine = new Engine();
  try {
    engine.call('apply', { fleet: whole });
  } catch (error) {
    throw error instanceof BilletError ? byName(error.body, whole) : error;
  }

  const refusalOf = (guest: Adoption) => engine.call('adopt', { allocations: [guest] })[0]!.error;
  return guests.map((guest) => {
    const refusal = refusalOf(guest);
    if (!refusal) return guest;
    // The guest runs, so it is better counted without its constraints than not at all.
    const flavor = fleet.flavors?.find(({ name }) => name === guest.flavor) ?? guest.flavor;
    const plain = compact({
      ...guest,
      flavor: typeof flavor === 'object' ? compact({ ...flavor, extra_specs: undefined }) : flavor,
      image: undefined,
    });
    if (refusalOf(plain)) {
      const path = refusal.path?.replace(/^allocations\[0\]\.?/, '') ?? '';
      throw new BilletError({ ...refusal, path: joinPath(`guest ${quote(guest.instance)}`, path) });
    }
    warnings.add(
      `guest ${guest.instance}`,
      `${refusal.message}; it is recorded without its extra specs and image, which a move will not keep to`,
    );
    return plain;
  });
}

/** The user knows an object by its name, not by its place in a list that was never printed. */
function byName(body: ErrorBody, fleet: Fleet): BilletError {
  const path = body.path?.replace(/^fleet\.(\w+)s\[(\d+)\]/, (_, noun: string, at: string) => {
    return `${noun.replace('server_', '')} ${quote(fleet[`${noun}s` as Kind]![Number(at)]!.name)}`;
  });
  return new BilletError({ ...body, path });
}
