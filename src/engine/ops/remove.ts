import { hostsNamedBy, keyOfName, KIND_DESCRIPTORS, KINDS, type Kind } from '../../model/fleet.js';
import type { Arguments, Result } from '../../model/ops.js';
import { MIDWAY, type Steps } from '../../model/steps.js';
import type { Core } from '../core.js';
import type { Edit } from '../edits/edit.js';
import { commitEditsInSteps, countsOf, putOf } from '../edits/commit.js';

/** A name that is already gone is no error, and is not counted. */
export function* remove(core: Core, names: Arguments<'remove'>): Steps<Result<'remove'>> {
  const removals: Edit[] = [];
  for (const kind of KINDS) {
    for (const [key, at] of new Map((names[kind] ?? []).map((name, at) => [keyOfName(kind, name), at]))) {
      if (core.state.record(kind, key))
        removals.push({ kind, key, value: undefined, path: `${kind}[${at}]` });
      yield MIDWAY;
    }
  }
  yield* commitEditsInSteps(core, [...removals, ...withoutRemovedHosts(core, removals)]);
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
  return (['aggregates', 'datasets'] as const).flatMap((kind) => {
    const removed = gone(kind);
    const naming = new Set([...hosts].flatMap((host) => state.naming[kind].get(host)));
    return [...naming].flatMap((key) => {
      if (removed.has(key)) return [];
      const object = state.get(kind, key)!;
      const kept = hostsNamedBy(kind, object).filter((name) => !hosts.has(name));
      return putOf(kind, { ...object, [KIND_DESCRIPTORS[kind].hostList!]: kept }, 'hosts');
    });
  });
}
