// Merges data affinity into a pod's own. What the pod has already is left out, so a second call adds nothing.
import { isEmptyTerm, type DataAffinity } from '../model/data-affinity.js';
import { canonicalJson } from '../model/values.js';
import type { Requirement, SelectorTerm } from '../model/selectors.js';
import type { Addition, Pod } from './review.js';

const REQUIRED = 'requiredDuringSchedulingIgnoredDuringExecution';
const PREFERRED = 'preferredDuringSchedulingIgnoredDuringExecution';
const NODE_AFFINITY = '/spec/affinity/nodeAffinity';

const add = (path: string, value: unknown): Addition => ({ op: 'add', path, value });

export function affinityPatch(
  { spec: { affinity } }: Pod,
  { required, preferred }: DataAffinity,
): Addition[] {
  const own = affinity?.nodeAffinity;
  const additions = [
    ...requireAll(own?.[REQUIRED]?.nodeSelectorTerms ?? [], required),
    ...append(`${NODE_AFFINITY}/${PREFERRED}`, own?.[PREFERRED], preferred),
  ];
  if (additions.length === 0) return [];
  return [
    ...(affinity ? [] : [add('/spec/affinity', {})]),
    ...(own ? [] : [add(NODE_AFFINITY, {})]),
    ...additions,
  ];
}

/** Terms are alternatives, so each gets every requirement. An empty one matches nothing, and stays so. */
function requireAll(terms: { matchExpressions?: object[] }[], required: Requirement[]): Addition[] {
  if (required.length === 0) return [];
  const path = `${NODE_AFFINITY}/${REQUIRED}`;
  if (terms.length === 0) return [add(path, { nodeSelectorTerms: [{ matchExpressions: required }] })];
  return terms.flatMap((term, at) =>
    isEmptyTerm(term as SelectorTerm)
      ? []
      : append(`${path}/nodeSelectorTerms/${at}/matchExpressions`, term.matchExpressions, required),
  );
}

/** Equal entries are counted, since two datasets in one zone each add their weight to it. */
function append(path: string, present: object[] | undefined, wanted: object[]): Addition[] {
  if (present === undefined) return wanted.length > 0 ? [add(path, wanted)] : [];
  const unmatched = present.map(canonicalJson);
  return wanted.flatMap((entry) => {
    const at = unmatched.indexOf(canonicalJson(entry));
    if (at < 0) return add(`${path}/-`, entry);
    unmatched.splice(at, 1);
    return [];
  });
}
