// The fleet's part of a `sync`. Comparing pauses; the few objects that differ then change as one, so that no
// host is ever seen without its aggregates.
import { isDeepStrictEqual } from 'node:util';
import { checkStatedHost } from '../../fleet/host-form.js';
import type { CatalogKind } from '../../fleet/state.js';
import { failureOf, invalid, quote, within } from '../../model/errors.js';
import { keyOfName, keyOfObject, KINDS, type FleetObject, type Kind } from '../../model/fleet.js';
import type { Host } from '../../model/host.js';
import { compact } from '../../model/values.js';
import { Claim } from '../../model/records.js';
import { finish, MIDWAY } from '../../model/steps.js';
import type { Drift } from '../../model/sync.js';
import type { OpWork, Work } from '../../scheduler/work.js';
import { eachAlone } from '../batches.js';
import type { Core } from '../core.js';
import { checkEdits } from '../edits/checks.js';
import { commitEditsInSteps, putOf } from '../edits/commit.js';
import type { Edit } from '../edits/edit.js';
import { remove } from '../ops/remove.js';
import type { SyncRun } from './run.js';

export type Absent = Record<Kind, string[]>;

/** For the kinds that have fields which an operator sets in billet, or which a reading may not know. */
const LAID_OVER: { [K in Kind]?: (old: FleetObject<K>, given: FleetObject<K>) => FleetObject<K> } = {
  hosts: (old, given) =>
    compact({
      ...old,
      ...(given.enabled !== undefined && { disabled_reason: undefined }),
      ...compact(given),
      labels: { ...old.labels, ...given.labels },
      stats: { ...old.stats, ...given.stats },
    }),
  server_groups: ({ scope }, given) => compact({ ...given, scope: given.scope ?? scope }),
};

/** The keys of the objects that the reading lacks. */
export function findAbsentObjects(run: SyncRun): Absent {
  const { fleet, keep } = run.args;
  const { hosts, catalog } = run.core.state;
  const absentOf = (kind: Kind) => {
    const listed = new Set<string>();
    for (const [at, object] of (fleet?.[kind] ?? []).entries()) {
      const key = keyOfObject(kind, object);
      if (listed.size === listed.add(key).size)
        throw invalid(`fleet.${kind}[${at}].name`, `${quote(key)} is listed twice`, 'repeated_name');
    }
    if (!run.isWhole(kind)) return [];
    for (const name of keep?.[kind] ?? []) listed.add(keyOfName(kind, name));
    const keys = kind === 'hosts' ? hosts.namesInOrder() : catalog[kind as CatalogKind].keys();
    return [...keys].filter((key) => !listed.has(key) && mayGo(run, kind, key));
  };
  return Object.fromEntries(KINDS.map((kind) => [kind, absentOf(kind)])) as Absent;
}

/** One that changed after the reading began may be newer than it. */
function mayGo({ core, upToRevision }: SyncRun, kind: Kind, key: string): boolean {
  const record = core.state.record(kind, key);
  return record !== undefined && record.generation <= upToRevision;
}

export function* putObjects(run: SyncRun, absent: Absent): OpWork<void> {
  const { core, args, drift } = run;
  const differing: (() => Edit | undefined)[] = [];
  for (const kind of KINDS) {
    const objects: FleetObject<Kind>[] = args.fleet?.[kind] ?? [];
    yield* eachAlone('', [...objects.entries()], ([at, given]) => {
      const edit = () => alone(drift, kind, keyOfObject(kind, given), () => editOf(core, kind, given, at));
      if (edit()) differing.push(edit);
    });
  }
  // They are made again, since an operator may have changed an object during a pause.
  const edits: Edit[] = [];
  for (const editNow of differing) {
    yield MIDWAY;
    const edit = editNow();
    if (edit) edits.push(edit);
  }
  for (const { kind, key } of edits)
    note(drift, core.state.record(kind, key) ? 'updated' : 'added', kind, key);

  // An aggregate that is to go must give up its zone now, since its hosts may be joining another.
  for (const key of absent.aggregates) {
    const { availability_zone, ...rest } = core.state.get('aggregates', key) ?? { name: key };
    if (availability_zone !== undefined) edits.push({ ...putOf('aggregates', rest, 'fleet'), isFact: true });
  }
  yield* (args.dry_run ? checkEdits : commitEditsInSteps)(core, edits);
}

/** Undefined if the object is as the reading has it. */
function editOf<K extends Kind>(core: Core, kind: K, given: FleetObject<K>, at: number): Edit | undefined {
  const path = `fleet.${kind}[${at}]`;
  if (kind === 'hosts') within(path, () => checkStatedHost(given as Host));
  const old = core.state.record(kind, keyOfObject(kind, given))?.value as FleetObject<K> | undefined;
  const edit = putOf(kind, (old && LAID_OVER[kind]?.(old, given)) ?? given, path);
  return isDeepStrictEqual(edit.value, old) ? undefined : { ...edit, isFact: true };
}

/** After the guests, and each after the objects that may refer to it. */
export function* removeObjects(run: SyncRun, absent: Absent): Work<void> {
  const { core, args, drift } = run;
  const depthOf = (name: string | undefined): number =>
    name === undefined ? 0 : 1 + depthOf(core.state.get('providers', name)?.parent);
  absent.providers.sort((a, b) => depthOf(b) - depthOf(a));
  for (const kind of KINDS.toReversed()) {
    yield* eachAlone('', absent[kind], (key) =>
      alone(drift, kind, key, () => {
        if (!args.dry_run) {
          if (kind === 'server_groups') disband(core, key);
          finish(remove(core, { [kind]: [key] }));
        }
        note(drift, 'removed', kind, key);
      }),
    );
  }
}

/** Guests outlive their group. */
function disband({ state: { ledger }, transaction }: Core, group: string): void {
  for (const claim of ledger.guestsOn([...(ledger.groups.get(group)?.byRow.keys() ?? [])])) {
    if (claim.group !== group) continue;
    const { instance, host, revision, weight, spec, project, zone, seat, details } = claim;
    transaction.put(
      new Claim(instance, host, revision, weight, spec, project, zone, undefined, seat, details),
    );
  }
}

/** An object that is refused stays as it is, and the others go on. */
function alone<T>(drift: Drift, kind: Kind, name: string, change: () => T): T | undefined {
  try {
    return change();
  } catch (error) {
    drift.errors.push({ kind, name, ...failureOf(error, '') });
    return undefined;
  }
}

function note({ fleet }: Drift, change: keyof Drift['fleet'], kind: Kind, key: string): void {
  (fleet[change][kind] ??= []).push(key);
}
