// Whether a set of edits may be made, judged against the fleet as they would leave it.
import { countIn } from '../../fleet/counts.js';
import { MultiMap } from '../../fleet/multi-map.js';
import { membersByRow } from '../../fleet/spread.js';
import { mostPerDomain } from '../../filters/server-groups.js';
import { conflict, joinPath, notFound, quote, tooLarge } from '../../model/errors.js';
import type { Kind, ServerGroup } from '../../model/fleet.js';
import type { Host } from '../../model/host.js';
import { LIMITS } from '../../model/limits.js';
import { own } from '../../model/primitives.js';
import { ITEMS_PER_STEP, MIDWAY, type Steps } from '../../model/steps.js';
import type { Core } from '../core.js';
import type { Edit, EditsOf } from './edit.js';
import { checkProviders } from './provider-checks.js';

export function* checkEdits(core: Core, edits: readonly Edit[]): Steps {
  const ofKind = <K extends Kind>(kind: K) =>
    new Map(edits.flatMap((edit) => (edit.kind === kind ? [[edit.key, edit as Edit<K>]] : [])));
  const hosts = ofKind('hosts');
  const described = [...hosts.values()].flatMap(({ value }) => value ?? []);
  checkRoomForNames(
    core,
    described.flatMap(({ inventory = {} }) => Object.keys(inventory)),
    described.flatMap(({ traits = [] }) => traits),
    described.filter(({ name }) => !core.hosts.rows.has(name)).length,
  );
  for (const { key, value, path } of hosts.values()) {
    const guests = value ? 0 : core.state.ledger.countOn(core.hosts.rows.get(key)!);
    if (guests > 0) throw conflict('host_in_use', `${quote(key)} still has guests: ${guests}`, path);
  }
  checkProviders(core, hosts, ofKind('providers'));
  const areFacts = edits.every(({ isFact }) => isFact);
  yield* checkAggregates(core, hosts, ofKind('aggregates'), areFacts);
  if (!areFacts) yield* checkGroups(core, hosts, ofKind('server_groups'));
}

/** Every resource class and trait takes a column or bit on all hosts. Those that nothing uses do not count. */
export function checkRoomForNames(
  { hosts }: Core,
  classes: string[],
  traits: string[],
  newHosts: number,
): void {
  const { memory } = hosts;
  const excess = () => {
    const { resources } = hosts.table;
    const classCount = resources.size + new Set(classes.filter((name) => !resources.has(name))).size;
    const traitCount = memory.traitCount + new Set(traits.filter((name) => !memory.knowsTrait(name))).size;
    if (classCount > LIMITS.resource_classes) return `${LIMITS.resource_classes} resource classes`;
    if (traitCount > LIMITS.traits) return `${LIMITS.traits} traits`;
    const isWide = classCount * (hosts.rows.size + newHosts) > LIMITS.hosts_times_classes;
    return isWide && `${LIMITS.hosts_times_classes} for its hosts times its resource classes`;
  };
  if (!excess()) return;
  memory.sweepNames();
  if (excess()) throw tooLarge('', `a fleet may have at most ${excess()}`);
}

function* checkAggregates(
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
  const suspects = new Map<string, string>([...hostEdits.values()].map(({ key, path }) => [key, path]));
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

function* checkGroups(core: Core, hostEdits: EditsOf<'hosts'>, edits: EditsOf<'server_groups'>): Steps {
  const { state, hosts } = core;
  const suspects = new Map([...edits.values()].map(({ key, path }) => [key, path]));
  for (const { key, path, isReport } of hostEdits.values()) {
    const row = hosts.rows.get(key);
    if (row === undefined || isReport) continue;
    yield MIDWAY;
    for (const group of state.ledger.groupsOn(row)) suspects.set(group, path);
  }
  const asEdited = (row: number): Host => hostEdits.get(hosts.names[row]!)?.value ?? asItIs(core, row);

  for (const [name, path] of suspects) {
    if (!state.ledger.groups.has(name)) continue;
    yield MIDWAY;
    const after = edits.has(name) ? edits.get(name)!.value : state.get('server_groups', name);
    if (after === undefined)
      throw conflict('group_in_use', `the group ${quote(name)} still has members`, path);
    if (breaches(core, after, asEdited) > breachesOf(core, name)) {
      throw conflict(
        'group_broken',
        `the members of ${quote(name)} would no longer satisfy its ${after.policy}`,
        path,
      );
    }
  }
}

function asItIs({ hosts: { table } }: Core, row: number): Host {
  return { ...table.identity(row), labels: table.document('labels', row) };
}

export function breachesOf(core: Core, group: string): number {
  return breaches(core, core.state.get('server_groups', group)!, (row) => asItIs(core, row));
}

/** How far a group's members are from satisfying it. Forced and adopted guests may already breach it. */
function breaches({ state }: Core, group: ServerGroup, hostOf: (row: number) => Host): number {
  if (group.policy !== 'affinity' && group.policy !== 'anti-affinity') return 0;
  const domainOf = (row: number) => {
    const { name, service = name, labels } = hostOf(row);
    return group.scope === undefined ? service : own(labels, group.scope);
  };
  const counts = new Map<unknown, number>();
  for (const [row, count] of membersByRow(state, group.name, domainOf, []))
    countIn(counts, domainOf(row), count);
  const unlabelled = counts.get(undefined) ?? 0;
  counts.delete(undefined);
  if (group.policy === 'affinity') return unlabelled + Math.max(0, counts.size - 1);
  return [...counts.values()].reduce(
    (sum, count) => sum + Math.max(0, count - mostPerDomain(group)),
    unlabelled,
  );
}
