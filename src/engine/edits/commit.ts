// The one way by which an edit reaches the fleet.
import { isDeepStrictEqual } from 'node:util';
import type { ObjectChange } from '../../fleet/transaction.js';
import { within } from '../../model/errors.js';
import { keyOfObject, KINDS, type FleetObject, type Kind } from '../../model/fleet.js';
import { compact } from '../../model/values.js';
import type { ObjectRecord } from '../../model/records.js';
import { finish, MIDWAY, type Steps } from '../../model/steps.js';
import type { Core } from '../core.js';
import { checkEdits } from './checks.js';
import type { Edit } from './edit.js';
import { NORMAL_FORMS } from './normal-forms.js';
import { generationChanges } from './provider-generations.js';

export function putOf<K extends Kind>(kind: K, given: FleetObject<K>, path: string): Edit<K> {
  const value = within(path, () => NORMAL_FORMS[kind](given));
  return { kind, key: keyOfObject(kind, value), value, path };
}

/** Makes all the edits or none. One that changes nothing is not journalled and bumps no generation. */
export function commitEdits(core: Core, edits: readonly Edit[]): void {
  finish(commitEditsInSteps(core, edits));
}

export function* commitEditsInSteps(core: Core, edits: readonly Edit[]): Steps {
  const effective: Edit[] = [];
  const changes: ObjectChange[] = [];
  let { nextRank } = core.hosts;
  for (const edit of edits) {
    yield MIDWAY;
    const { kind, key, value, isReport } = edit;
    const old = core.state.record(kind, key);
    const reporting = isReport || old?.reporting;
    if (isDeepStrictEqual(old?.value, value) && reporting === old?.reporting) continue;
    effective.push(edit);
    const registration = kind === 'hosts' && value && { rank: old?.rank ?? nextRank++, reporting };
    const record = compact({ kind, key, generation: core.transaction.nextRevision, value, ...registration });
    changes.push({ record: record as ObjectRecord, previous: old });
  }
  if (effective.length === 0) return;
  yield* checkEdits(core, effective);
  yield* core.transaction.putObjectsInSteps(changes.concat(yield* generationChanges(core, effective)));
}

export function countsOf(edits: readonly Edit[]): Record<Kind, number> {
  const counts = KINDS.map((kind) => [kind, edits.filter((edit) => edit.kind === kind).length]);
  return Object.fromEntries(counts) as Record<Kind, number>;
}
