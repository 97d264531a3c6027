// The operators that the value of an extra spec may start with.
import { parseDecimal } from '../model/values.js';
import type { Setting, Settings } from '../numa/settings.js';

type Comparison<T> = (actual: T, wanted: T) => boolean;

const NUMERIC = new Map<string, Comparison<number>>([
  ['=', (actual, wanted) => actual >= wanted], // "At least", for historical reasons.
  ['>=', (actual, wanted) => actual >= wanted],
  ['<=', (actual, wanted) => actual <= wanted],
  ['==', (actual, wanted) => actual === wanted],
  ['!=', (actual, wanted) => actual < wanted || actual > wanted],
]);

const TEXTUAL = new Map<string, Comparison<string>>([
  ['s==', (actual, wanted) => actual === wanted],
  ['s!=', (actual, wanted) => actual !== wanted],
  ['s<', (actual, wanted) => actual < wanted],
  ['s<=', (actual, wanted) => actual <= wanted],
  ['s>', (actual, wanted) => actual > wanted],
  ['s>=', (actual, wanted) => actual >= wanted],
  ['<in>', (actual, wanted) => actual.includes(wanted)],
]);

const wordsOf = (spec: string) => spec.trim().split(/\s+/) as [string, ...string[]];

function checkSpec(setting: Setting): void {
  const [operator, operand] = wordsOf(setting.text);
  if (NUMERIC.has(operator) && Number.isNaN(parseDecimal(operand ?? ''))) {
    throw setting.invalid(`needs a number after ${operator}`);
  }
  if (operand === undefined && (TEXTUAL.has(operator) || operator === '<or>' || operator === '<all-in>')) {
    throw setting.invalid(`needs a value after ${operator}`);
  }
}

/** With no known operator, the whole text must be equal. */
export function specMatcher(spec: string): (actual: string) => boolean {
  const [operator, ...operands] = wordsOf(spec);
  const [operand = ''] = operands;
  const numeric = NUMERIC.get(operator);
  const textual = TEXTUAL.get(operator);
  if (numeric) return (actual) => numeric(parseDecimal(actual), parseDecimal(operand));
  if (textual) return (actual) => textual(actual, operand);
  if (operator === '<all-in>') return (actual) => operands.every((each) => actual.includes(each));
  if (operator === '<or>') return (actual) => operands.some((each, at) => at % 2 === 0 && each === actual);
  return (actual) => actual === spec;
}

export interface ScopedSpec {
  readonly key: string;
  readonly spec: string;
  readonly scoped: boolean;
}

/** Keys that have no scope and yet say nothing about hosts. */
const NOT_ABOUT_HOSTS = ['group_policy', 'hide_hypervisor_id'];

/** The extra specs under `scope:`, without it, and those under no scope at all. */
export function specsInScope(settings: Settings, scope: string): ScopedSpec[] | undefined {
  const found = Object.entries(settings.specs).flatMap(([key, spec]) => {
    const scoped = key.startsWith(`${scope}:`);
    if (!scoped && (key.includes(':') || NOT_ABOUT_HOSTS.includes(key))) return [];
    if (spec !== '') checkSpec(settings.ofFlavor(key)!);
    return [{ key: scoped ? key.slice(scope.length + 1) : key, spec, scoped }];
  });
  return found.length > 0 ? found : undefined;
}
