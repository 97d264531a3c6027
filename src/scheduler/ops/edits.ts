// apply and remove, and the one way by which any edit reaches the fleet.
import { isDeepStrictEqual } from 'node:util';
import { checkStatedHost } from '../../fleet/host-form.js';
import type { Arguments } from '../../model/calls.js';
import { invalid, quote, within } from '../../model/errors.js';
import {
  datasetKey,
  DEFAULT_NAMESPACE,
  KINDS,
  type Dataset,
  type FleetObject,
  type Kind,
} from '../../model/fleet.js';
import type { Host } from '../../model/host.js';
import { compact } from '../../model/primitives.js';
import type { ObjectRecord } from '../../model/records.js';
import type { Result } from '../../model/results.js';
import type { Core } from '../core.js';
import { checkEdits, type Edit } from './edit-checks.js';
import { NORMAL_FORMS } from './normal-forms.js';

export function putOf<K extends Kind>(kind: K, given: FleetObject<K>, path: string): Edit<K> {
  const value = within(path, () => NORMAL_FORMS[kind](given));
  return { kind, key: kind === 'datasets' ? datasetKey(value as Dataset) : value.name, value, path };
}

/** A dataset may be named without its namespace, if that is the default one. */
export function keyOf(kind: Kind | 'zones', name: string): string {
  return kind === 'datasets' && !name.includes('/') ? `${DEFAULT_NAMESPACE}/${name}` : name;
}

/** Makes all the edits or none. One that changes nothing is not journalled and bumps no generation. */
export function commitEdits(core: Core, edits: readonly Edit[]): void {
  const effective: Edit[] = [];
  const records: ObjectRecord[] = [];
  let { nextRank } = core.hosts;
  for (const edit of edits) {
    const { kind, key, value, isReport } = edit;
    const old = core.state.record(kind, key);
    const reporting = isReport || old?.reporting;
    if (isDeepStrictEqual(old?.value, value) && reporting === old?.reporting) continue;
    effective.push(edit);
    const registration = kind === 'hosts' && value && { rank: old?.rank ?? nextRank++, reporting };
    records.push(
      compact({ kind, key, generation: core.nextRevision, value, ...registration }) as ObjectRecord,
    );
  }
  checkEdits(core, effective);
  core.putObjects(records);
}

export function apply(core: Core, { fleet }: Arguments<'apply'>): Result<'apply'> {
  const edits = KINDS.flatMap((kind) => {
    const keys = new Set<string>();
    return (fleet[kind] ?? []).map((given, at) => {
      const path = `fleet.${kind}[${at}]`;
      if (kind === 'hosts') within(path, () => checkStatedHost(given));
      const edit = putOf(kind, kind === 'hosts' ? asHeard(core, given) : given, path);
      if (keys.size < keys.add(edit.key).size) return edit;
      throw invalid(`${edit.path}.name`, `${quote(edit.key)} is listed twice`, 'repeated_name');
    });
  });
  commitEdits(core, edits);
  return countsOf(edits);
}

/** Describing a host that has gone silent does not bring it back, unless the caller says that it is up. */
function asHeard({ state }: Core, host: Host): Host {
  const old = host.up === undefined ? state.record('hosts', host.name) : undefined;
  return old?.reporting ? { ...host, up: old.value!.up } : host;
}

/** A name that is already gone is no error, and is not counted. */
export function remove(core: Core, names: Arguments<'remove'>): Result<'remove'> {
  const removals = KINDS.flatMap((kind) => {
    const byKey = new Map((names[kind] ?? []).map((name, at) => [keyOf(kind, name), `${kind}[${at}]`]));
    return [...byKey].flatMap(([key, path]): Edit[] =>
      core.state.record(kind, key) ? [{ kind, key, value: undefined, path }] : [],
    );
  });
  commitEdits(core, [...removals, ...withoutRemovedHosts(core, removals)]);
  return countsOf(removals);
}

/** So that a new host of the same name does not inherit the old one's aggregates and caches. */
function withoutRemovedHosts({ state }: Core, removals: readonly Edit[]): Edit[] {
  const gone = (kind: Kind) => new Set(removals.flatMap((edit) => (edit.kind === kind ? [edit.key] : [])));
  const nodes = gone('hosts');
  const { rows, services, table } = state.hosts;
  const names = [...nodes].flatMap((name) => [name, table.identity(rows.get(name)!).service ?? name]);
  const isAnswered = (name: string) =>
    [name, ...services.get(name)].some((each) => rows.has(each) && !nodes.has(each));
  const hosts = new Set([...new Set(names)].filter((name) => !isAnswered(name)));
  const kept = (names: string[] = []) => names.filter((name) => !hosts.has(name));
  const naming = (kind: 'aggregates' | 'datasets') => {
    const removed = gone(kind);
    return [...new Set([...hosts].flatMap((host) => state.naming[kind].get(host)))].filter(
      (key) => !removed.has(key),
    );
  };
  return [
    ...naming('aggregates')
      .map((key) => state.get('aggregates', key)!)
      .map((each) => putOf('aggregates', { ...each, hosts: kept(each.hosts) }, 'hosts')),
    ...naming('datasets')
      .map((key) => state.get('datasets', key)!)
      .map((each) => putOf('datasets', { ...each, cached_on: kept(each.cached_on) }, 'hosts')),
  ];
}

function countsOf(edits: readonly Edit[]): Record<Kind, number> {
  const counts = KINDS.map((kind) => [kind, edits.filter((edit) => edit.kind === kind).length]);
  return Object.fromEntries(counts) as Record<Kind, number>;
}
