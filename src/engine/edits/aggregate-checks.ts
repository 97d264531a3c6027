// Whether aggregates would still name real hosts, and keep each in one zone, after a set of edits.
import { MultiMap } from '../../fleet/multi-map.js';
import { conflict, joinPath, notFound, quote } from '../../model/errors.js';
import { ITEMS_PER_STEP, MIDWAY, type Steps } from '../../model/steps.js';
import type { Core } from '../core.js';
import type { EditsOf } from './edit.js';

export function* checkAggregates(
  core: Core,
  hostEdits: EditsOf<'hosts'>,
  edits: EditsOf<'aggregates'>,
  areFacts: boolean,
): Steps {
  const { state, hosts, policy } = core;
  const newNodes = new MultiMap<string, string>();
  for (const { key, value } of hostEdits.values()) if (value?.service) newNodes.add(value.service, key);
  const nodesOf = (name: string) => [name, ...hosts.services.get(name), ...newNodes.get(name)];
  const exists = (name: string) =>
    hostEdits.has(name) ? hostEdits.get(name)!.value !== undefined : hosts.rows.has(name);

  // The hosts whose zone may change, each with the edit to blame.
  const suspects = new Map<string, string>();
  for (const { key, value, path } of hostEdits.values())
    if (value && !hosts.isKnownAs(value)) suspects.set(key, path);
  const zoning = new MultiMap<string, string>();
  for (const { key, value, path } of edits.values()) {
    const old = state.get('aggregates', key);
    const before = new Set(old?.hosts);
    for (const [at, name] of (value?.hosts ?? []).entries()) {
      if (at % ITEMS_PER_STEP === 0) yield MIDWAY;
      if (!before.has(name) && !nodesOf(name).some(exists))
        throw notFound(joinPath(path, `hosts[${at}]`), 'host', name);
      if (value!.availability_zone !== undefined) zoning.add(name, value!.availability_zone);
    }
    for (const each of [old, value]) {
      if (each?.availability_zone !== undefined)
        for (const name of each.hosts!.flatMap(nodesOf)) suspects.set(name, path);
    }
  }

  const zonesNaming = (name: string) => [
    ...zoning.get(name),
    ...state.naming.aggregates
      .get(name)
      .flatMap((key) => (edits.has(key) ? [] : (state.get('aggregates', key)!.availability_zone ?? []))),
  ];
  for (const [name, path] of suspects) {
    if (!exists(name)) continue;
    yield MIDWAY;
    const row = hosts.rows.get(name);
    const { service } = hostEdits.get(name)?.value ?? hosts.table.identity(row!);
    const [zone = policy.default_availability_zone, other] = new Set(
      [name, service].flatMap((each) => (each ? zonesNaming(each) : [])),
    );
    if (other !== undefined) {
      throw conflict(
        'two_zones',
        `${quote(name)} would be in two zones, ${quote(zone)} and ${quote(other)}`,
        path,
      );
    }
    if (areFacts || row === undefined || state.ledger.countOn(row) === 0) continue;
    const current = hosts.table.membership(row).zone ?? policy.default_availability_zone;
    if (zone !== current) {
      throw conflict(
        'zone_in_use',
        `${quote(name)} has guests, so it cannot go from zone ${quote(current)} to ${quote(zone)}`,
        path,
      );
    }
  }
}
