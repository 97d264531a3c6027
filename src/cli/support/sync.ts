// Sends a reading of any size to `sync`, in as many calls as it takes.
import { KINDS, type Fleet } from '../../model/fleet.js';
import { LIMITS } from '../../model/limits.js';
import { BilletError, quote } from '../../model/errors.js';
import { FLEET_CHANGES, GUEST_CHANGES, noDrift, SYNCED } from '../../model/sync.js';
import type { Drift, GuestState, SyncArguments, Synced } from '../../model/sync.js';
import type { Caller } from './caller.js';
import { inFrames } from './frames.js';

interface Item {
  kind: Synced;
  name: string;
  object: object;
}

/**
 * A reading that is too large for one call goes first as names alone, which removes what is gone or is refused for
 * removing too much. Its parts follow. The fleet's names then go again, for the hosts that are empty only now.
 */
export async function syncAll(caller: Caller, reading: SyncArguments): Promise<Drift> {
  const { fleet = {}, allocations, keep = {}, gone, partial = [], ...controls } = reading;
  const items: Item[] = [
    ...KINDS.flatMap((kind) => (fleet[kind] ?? []).map((object) => ({ kind, name: keyOf(object), object }))),
    ...allocations.map((object) => ({ kind: 'allocations' as const, name: object.instance, object })),
  ];
  const names = { kind: 'allocations' as const, name: 'the names of the others', object: { keep, gone } };
  const parts = inFrames(
    [...items, names],
    ({ object }) => object,
    ({ name }) => name,
    LIMITS.requests_per_batch,
  );
  if (parts.length === 1) return caller.call('sync', reading);

  const listed = KINDS.filter((kind) => fleet[kind] ?? keep[kind]);
  const namesOf = (kind: Synced) => (keep[kind] ?? []).concat(ofKind(items, kind).map(({ name }) => name));
  const fleetNames = Object.fromEntries(listed.map((kind) => [kind, namesOf(kind)]));
  const sweep = { ...controls, partial, allocations: [], keep: fleetNames };
  const first = await caller.call('sync', {
    ...sweep,
    keep: { ...fleetNames, allocations: namesOf('allocations') },
    gone,
  });
  const kept = new Set(keep.allocations);
  const drifts = [{ ...first, errors: [], wanted: first.wanted.filter((id) => kept.has(id)) } as Drift];
  for (const part of parts) {
    const objectsOf = (kind: Synced) =>
      ofKind(part, kind).flatMap((item) => (item === names ? [] : [item.object]));
    const lists = Object.fromEntries(listed.map((kind) => [kind, objectsOf(kind)])) as Fleet;
    const guests = objectsOf('allocations') as GuestState[];
    drifts.push(
      await caller.call('sync', { ...controls, fleet: lists, allocations: guests, partial: [...SYNCED] }),
    );
  }
  drifts.push(await caller.call('sync', { ...sweep, partial: [...partial, 'allocations'] }));
  return joinDrifts(drifts);
}

/** Adds guests, and fails unless every one is recorded, since an answer that left one out would be wrong. */
export async function addGuests(caller: Caller, allocations: GuestState[]): Promise<void> {
  if (allocations.length === 0) return;
  const [failure] = (await syncAll(caller, { allocations, partial: ['allocations'] })).errors;
  if (failure) throw new BilletError({ ...failure.error, path: subjectOf(failure) });
}

/** Where in a call it stood means nothing to the user, who knows it by name. */
export function subjectOf({ kind, name, error }: Drift['errors'][number]): string {
  const field = error.path?.replace(/^[\w.]+\[\d+\]\.?/, '');
  return `${kind === 'allocations' ? 'guest' : kind.slice(0, -1)} ${quote(name)}${field ? `: ${field}` : ''}`;
}

export function joinDrifts(drifts: readonly Drift[]): Drift {
  const joined = noDrift();
  const all = (listOf: (drift: Drift) => string[] | undefined) => [
    ...new Set(drifts.flatMap((drift) => listOf(drift) ?? [])),
  ];
  for (const change of [...GUEST_CHANGES, 'wanted'] as const) joined[change] = all((drift) => drift[change]);
  for (const change of FLEET_CHANGES) {
    for (const kind of KINDS) {
      const keys = all(({ fleet }) => fleet[change][kind]);
      if (keys.length > 0) joined.fleet[change][kind] = keys;
    }
  }
  const warnings = all((drift) => drift.warnings);
  return {
    ...joined,
    errors: drifts.flatMap(({ errors }) => errors),
    ...(warnings.length > 0 && { warnings }),
  };
}

const ofKind = (items: readonly Item[], kind: Synced) => items.filter((item) => item.kind === kind);

const keyOf = ({ name, namespace }: { name: string; namespace?: string }) =>
  namespace === undefined ? name : `${namespace}/${name}`;
