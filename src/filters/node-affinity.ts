import type { HostTable } from '../fleet/host-table.js';
import { quote } from '../model/errors.js';
import type { Requirement, SelectorTerm } from '../model/selectors.js';
import type { Check, ClassFilter } from './filter.js';
import { checkTerm, labelMatcher, termMatcher } from './selector-terms.js';

function requiringAll(
  requirements: Requirement[],
  hosts: HostTable,
  lack: (unmet: Requirement) => string,
): Check {
  const tests = requirements.map((requirement) => labelMatcher(requirement, hosts));
  return {
    passes: (row) => tests.every((test) => test(row)),
    explain: (row) => lack(requirements[tests.findIndex((test) => !test(row))]!),
  };
}

export const nodeSelector: ClassFilter<Requirement[]> = {
  name: 'NodeSelector',
  of: 'class',
  reads: 'description',
  preFilter({ node_selector = {} }) {
    const pairs = Object.entries(node_selector);
    if (pairs.length === 0) return undefined;
    return pairs.map(([key, value]) => ({ key, operator: 'In', values: [String(value)] }));
  },
  compile: (requirements, hosts) =>
    requiringAll(
      requirements,
      hosts,
      ({ key, values }) => `lacks the label ${quote(`${key}=${values![0]}`)}`,
    ),
};

export const requiredDatasets: ClassFilter<Requirement[]> = {
  name: 'RequiredDatasets',
  of: 'class',
  reads: 'description',
  preFilter: ({ data }) => (data?.required.length ? data.required : undefined),
  compile: (requirements, hosts) =>
    requiringAll(
      requirements,
      hosts,
      ({ key }) => `does not cache ${quote(key.split('/').slice(-2).join('/'))}`,
    ),
};

const TERMS_PATH = 'affinity.nodeAffinity.requiredDuringSchedulingIgnoredDuringExecution.nodeSelectorTerms';

export const nodeAffinity: ClassFilter<SelectorTerm[]> = {
  name: 'NodeAffinity',
  of: 'class',
  reads: 'description',
  preFilter({ affinity }) {
    const terms = affinity?.nodeAffinity?.requiredDuringSchedulingIgnoredDuringExecution?.nodeSelectorTerms;
    terms?.forEach((term, at) => checkTerm(term, `${TERMS_PATH}[${at}]`));
    return terms;
  },
  compile(terms, hosts) {
    const alternatives = terms.map((term) => termMatcher(term, hosts));
    return {
      passes: (row) => alternatives.some((matches) => matches(row)),
      explain: () => 'matches no term of the required node affinity',
    };
  },
};
