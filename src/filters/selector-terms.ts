// Node selector terms, as Kubernetes defines them.
import type { HostTable } from '../fleet/host-table.js';
import { isEmptyTerm } from '../model/data-affinity.js';
import { invalid } from '../model/errors.js';
import type { Requirement, SelectorTerm } from '../model/selectors.js';

/** Kubernetes compares as 64-bit integers. */
export function parseInt64(text: string | undefined): bigint | undefined {
  if (text === undefined || !/^[+-]?\d{1,63}$/.test(text)) return undefined;
  const value = BigInt(text);
  return BigInt.asIntN(64, value) === value ? value : undefined;
}

/** Refuses what the Kubernetes API refuses. */
export function checkTerm({ matchExpressions = [], matchFields = [] }: SelectorTerm, path: string): void {
  for (const [at, { operator, values = [] }] of matchExpressions.entries()) {
    const refuse = (rule: string) =>
      invalid(`${path}.matchExpressions[${at}].values`, `${operator} takes ${rule}`);
    if ((operator === 'In' || operator === 'NotIn') && values.length === 0)
      throw refuse('at least one value');
    if ((operator === 'Exists' || operator === 'DoesNotExist') && values.length > 0)
      throw refuse('no values');
    if ((operator === 'Gt' || operator === 'Lt') && values.length !== 1) throw refuse('exactly one value');
  }
  for (const [at, { key, operator, values = [] }] of matchFields.entries()) {
    if (key !== 'metadata.name' || (operator !== 'In' && operator !== 'NotIn') || values.length !== 1) {
      throw invalid(
        `${path}.matchFields[${at}]`,
        'a field must be metadata.name, with In or NotIn and one value',
      );
    }
  }
}

function valueMatcher({ operator, values = [] }: Requirement): (value: string | undefined) => boolean {
  const listed = new Set<string | undefined>(values);
  const bound = parseInt64(values[0]);
  switch (operator) {
    case 'In':
      return (value) => listed.has(value);
    case 'NotIn':
      return (value) => !listed.has(value);
    case 'Exists':
      return (value) => value !== undefined;
    case 'DoesNotExist':
      return (value) => value === undefined;
    case 'Gt':
      return (value) => bound !== undefined && (parseInt64(value) ?? bound) > bound;
    case 'Lt':
      return (value) => bound !== undefined && (parseInt64(value) ?? bound) < bound;
  }
}

export function labelMatcher(requirement: Requirement, hosts: HostTable): (row: number) => boolean {
  return hosts.labelTest(requirement.key, valueMatcher(requirement));
}

/** All of a term's requirements must hold, and a term with none matches nothing. */
export function termMatcher(term: SelectorTerm, hosts: HostTable): (row: number) => boolean {
  if (isEmptyTerm(term)) return () => false;
  const tests = [
    ...(term.matchExpressions ?? []).map((requirement) => labelMatcher(requirement, hosts)),
    ...(term.matchFields ?? [])
      .map(valueMatcher)
      .map((matches) => (row: number) => matches(hosts.identity(row).name)),
  ];
  return tests.length === 1 ? tests[0]! : (row) => tests.every((test) => test(row));
}
