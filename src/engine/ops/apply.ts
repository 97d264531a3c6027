import { checkStatedHost } from '../../fleet/host-form.js';
import { aggregateWarnings } from '../../model/aggregate-keys.js';
import { invalid, quote, within } from '../../model/errors.js';
import { KINDS } from '../../model/fleet.js';
import type { Host } from '../../model/host.js';
import type { Arguments, Result } from '../../model/ops.js';
import { MIDWAY, type Steps } from '../../model/steps.js';
import type { Core } from '../core.js';
import { commitEditsInSteps, countsOf, putOf } from '../edits/commit.js';
import type { Edit } from '../edits/edit.js';

export function* apply(core: Core, { fleet }: Arguments<'apply'>): Steps<Result<'apply'>> {
  const edits: Edit[] = [];
  for (const kind of KINDS) {
    const keys = new Set<string>();
    for (const [at, given] of (fleet[kind] ?? []).entries()) {
      yield MIDWAY;
      const path = `fleet.${kind}[${at}]`;
      if (kind === 'hosts') within(path, () => checkStatedHost(given));
      const edit = putOf(kind, kind === 'hosts' ? asHeard(core, given) : given, path);
      if (keys.size === keys.add(edit.key).size)
        throw invalid(`${edit.path}.name`, `${quote(edit.key)} is listed twice`, 'repeated_name');
      edits.push(edit);
    }
  }
  yield* commitEditsInSteps(core, edits);
  const warnings = (fleet.aggregates ?? []).flatMap(aggregateWarnings);
  return { ...countsOf(edits), ...(warnings.length > 0 && { warnings }) };
}

/** Describing a host that has gone silent does not bring it back, unless the caller says that it is up. */
function asHeard({ state }: Core, host: Host): Host {
  const old = host.up === undefined ? state.record('hosts', host.name) : undefined;
  return old?.reporting ? { ...host, up: old.value!.up } : host;
}
