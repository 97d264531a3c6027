import type { HostTable } from '../fleet/host-table.js';
import { invalid, quote } from '../model/errors.js';
import { LIMITS } from '../model/limits.js';
import { didYouMean } from '../model/suggest.js';
import type { ClassFilter } from './filter.js';
import { ATTRIBUTE_NAMES, attributeReader, readsOfAttributes } from './host-attributes.js';

/** A list is an operator and its operands. Text that starts with `$` is an attribute of the host. */
type Query = string | number | boolean | null | Query[];
type Operator = (operands: unknown[]) => boolean;

/** The first operand must compare so with each of the others, and there must be others. */
const comparing =
  (holds: (a: number, b: number) => boolean): Operator =>
  ([first, ...rest]) =>
    rest.length > 0 &&
    rest.every((each) => typeof each === typeof first && holds(first as number, each as number));

const OPERATORS = new Map<unknown, Operator>([
  ['=', comparing((a, b) => a === b)],
  ['<', comparing((a, b) => a < b)],
  ['>', comparing((a, b) => a > b)],
  ['<=', comparing((a, b) => a <= b)],
  ['>=', comparing((a, b) => a >= b)],
  ['in', ([first, ...rest]) => rest.includes(first)],
  ['not', (operands) => operands.some((each) => !each)],
  ['or', (operands) => operands.some(Boolean)],
  ['and', (operands) => operands.every(Boolean)],
]);

const PATH = 'hints.query';
const pathOf = (query: Query) =>
  typeof query === 'string' && query[0] === '$' ? query.slice(1).split('.') : undefined;

/** Checks a query, and returns the attributes that it names. */
function attributesIn(query: Query, depth = 0): string[] {
  if (depth > LIMITS.nesting) throw invalid(PATH, `a query may nest at most ${LIMITS.nesting} deep`);
  if (Array.isArray(query)) {
    if (query.length > 0 && !OPERATORS.has(query[0])) {
      const known = [...OPERATORS.keys()].join(' ');
      const given = typeof query[0] === 'string' ? quote(query[0]) : 'what the list starts with';
      throw invalid(PATH, `${given} is not an operator; use one of ${known}`);
    }
    return query.slice(1).flatMap((operand) => attributesIn(operand, depth + 1));
  }
  if (typeof query === 'object' && query !== null) throw invalid(PATH, 'a query may not contain a map');
  const [name] = pathOf(query) ?? [];
  if (name === undefined) return [];
  if (ATTRIBUTE_NAMES.includes(name)) return [name];
  throw invalid(PATH, `a host has no attribute ${quote(name)}${didYouMean(name, ATTRIBUTE_NAMES)}`);
}

function parse(text: string): Query[] {
  let query: Query;
  try {
    query = JSON.parse(text) as Query;
  } catch (error) {
    throw invalid(PATH, `the query is not JSON: ${(error as Error).message}`);
  }
  if (!Array.isArray(query))
    throw invalid(PATH, 'a query must be a list, as in [">=", "$free_ram_mb", 1024]');
  attributesIn(query);
  return query;
}

function evaluator(query: Query, hosts: HostTable): (row: number) => unknown {
  const path = pathOf(query);
  if (path) return attributeReader(path, hosts);
  if (!Array.isArray(query)) return () => (query === '' ? undefined : query);
  if (query.length === 0) return () => true;
  const operator = OPERATORS.get(query[0])!;
  const operands = query.slice(1).map((operand) => evaluator(operand, hosts));
  // An attribute that the host lacks drops out of its list.
  return (row) =>
    operator(operands.map((operand) => operand(row)).filter((each) => each !== undefined && each !== null));
}

const MOST_LIGHT_WORDS = 32;

export const jsonQuery: ClassFilter<Query[]> = {
  name: 'JsonFilter',
  of: 'class',
  reads: { of: (query) => readsOfAttributes(attributesIn(query)) },
  costly: true,
  isHeavy: (query) => (query as unknown[]).flat(LIMITS.nesting).length > MOST_LIGHT_WORDS,
  preFilter: ({ hints }) => (hints?.query ? parse(hints.query) : undefined),
  compile(query, hosts) {
    const evaluate = evaluator(query, hosts);
    return { passes: (row) => evaluate(row) === true, explain: () => 'does not satisfy the query' };
  },
};
