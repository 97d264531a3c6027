// What a request asks for that no enabled rule will look at.
import type { ParsedSpecs, CycleState } from '../../filters/request.js';
import { CONSTRAINT_FIELDS } from '../../model/request.js';
import type { Weigher } from '../../weighers/weigher.js';
import type { Pipeline } from '../profile.js';

const unchecked = (what: string, rule: string) => `${what} is not checked: ${rule} is off or skipped`;

const FILTER_OF_SCOPE = {
  'aggregate_instance_extra_specs:': 'AggregateInstanceExtraSpecsFilter',
  'capabilities:': 'ComputeCapabilitiesFilter',
  'hw:maxphysaddr_bits': 'ComputeCapabilitiesFilter',
};

const FILTER_OF_HINT = {
  same_host: 'SameHostFilter',
  different_host: 'DifferentHostFilter',
  query: 'JsonFilter',
  build_near_host_ip: 'SimpleCIDRAffinityFilter',
} as const;

const FILTER_OF_FIELD = Object.fromEntries(
  Object.entries(CONSTRAINT_FIELDS).flatMap(([name, field]) =>
    'filter' in field ? [[name, field.filter]] : [],
  ),
);

const RULE_OF_GROUP = {
  affinity: 'ServerGroupAffinityFilter',
  'anti-affinity': 'ServerGroupAntiAffinityFilter',
  'soft-affinity': 'ServerGroupSoftAffinityWeigher',
  'soft-anti-affinity': 'ServerGroupSoftAntiAffinityWeigher',
};

export function uncheckedInSpecs(
  { settings, warnings, topology, devices }: ParsedSpecs,
  pipeline: Pipeline,
): string[] {
  const keys = Object.keys(settings.specs);
  const asked: [what: string | false | undefined, rule: string][] = [
    [topology && 'the NUMA topology', 'NUMATopologyFilter'],
    [devices.length > 0 && 'the need for devices', 'PciPassthroughFilter'],
    ...Object.entries(FILTER_OF_SCOPE).map(([scope, rule]): [string | undefined, string] => [
      keys.find((key) => key.startsWith(scope)),
      rule,
    ]),
  ];
  return [
    ...warnings,
    ...asked.flatMap(([what, rule]) => (what && !pipeline.has(rule) ? [unchecked(what, rule)] : [])),
  ];
}

export function uncheckedInCycle(
  { constraints, group }: CycleState,
  pipeline: Pipeline,
  weighers: readonly Weigher[],
): string[] {
  const warnings: string[] = [];
  if (group) {
    const rule = RULE_OF_GROUP[group.policy!];
    if (!pipeline.has(rule) && !weighers.some(({ name }) => name === rule))
      warnings.push(unchecked('the group', rule));
  }
  if (constraints === undefined) return warnings;
  const check = <T extends object>(
    given: T | undefined,
    rules: { [K in keyof T]?: string },
    prefix: string,
  ) => {
    for (const field in rules) {
      if (given?.[field] !== undefined && !pipeline.has(rules[field]!))
        warnings.push(unchecked(prefix + field, rules[field]!));
    }
  };
  check(constraints.hints, FILTER_OF_HINT, 'the hint ');
  check(constraints, FILTER_OF_FIELD, '');
  return warnings;
}
