import { quote } from '../model/errors.js';
import type { ClassFilter } from './filter.js';
import { ATTRIBUTE_NAMES, attributeReader, readsOfAttributes } from './host-attributes.js';
import { specMatcher, specsInScope, type ScopedSpec } from './spec-match.js';

/** Specs were written against Python's spelling of a value, and `<in>` searches that text. */
function spelling(value: unknown, nested = false): string {
  if (typeof value === 'string') return nested ? `'${value}'` : value;
  if (typeof value === 'boolean') return value ? 'True' : 'False';
  if (Array.isArray(value)) return `[${value.map((each) => spelling(each, true)).join(', ')}]`;
  if (typeof value !== 'object' || value === null) return String(value);
  return `{${Object.entries(value)
    .map(([key, each]) => `'${key}': ${spelling(each, true)}`)
    .join(', ')}}`;
}

export const computeCapabilities: ClassFilter<ScopedSpec[]> = {
  name: 'ComputeCapabilitiesFilter',
  of: 'class',
  reads: { of: (specs) => readsOfAttributes(specs.map(({ key }) => key.split(':')[0]!)) },
  oncePerRequest: true,
  preFilter({ parsed: { settings } }) {
    const specs = specsInScope(settings, 'capabilities');
    const bits = settings.ofFlavor('hw:maxphysaddr_bits')?.wholeNumber(0);
    if (bits === undefined) return specs;
    return [...(specs ?? []), { key: 'cpu_info:maxphysaddr:bits', spec: `>= ${bits}`, scoped: true }];
  },
  compile(specs, hosts) {
    const rules = specs.map(({ key, spec, scoped }) => {
      const read = attributeReader(key.split(':'), hosts);
      const matches = specMatcher(spec);
      // A key with no scope may be meant for another filter, so it binds only hosts that have it.
      const binds = scoped || ATTRIBUTE_NAMES.includes(key);
      const holds = (row: number) => {
        const value = read(row);
        return value === undefined ? !binds : matches(spelling(value));
      };
      return { key, spec, read, holds };
    });
    return {
      passes: (row) => rules.every(({ holds }) => holds(row)),
      explain(row) {
        const { key, spec, read } = rules.find(({ holds }) => !holds(row))!;
        if (read(row) === undefined) return `reports no ${quote(key)}`;
        return `has ${key} ${quote(spelling(read(row)))}, which does not match ${quote(spec)}`;
      },
    };
  },
};
