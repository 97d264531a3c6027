// What each built-in weigher measures, and the unit of its raw value. A plug-in has only its name.
import { amount, figure } from '../words.js';

export interface Measure {
  /** Such as "free memory". */
  readonly noun: string;
  /** A raw value, with its unit if the noun does not give that. */
  write(raw: number): string;
  /** Says that one host's raw value is above or below another's, as in "more free memory". */
  compare(isAbove: boolean): string;
}

function measure(noun: string, [below, above]: readonly [string, string], write = figure): Measure {
  return { noun, write, compare: (isAbove) => `${isAbove ? above : below} ${noun}` };
}

const AMOUNT = ['less', 'more'] as const;
const COUNT = ['fewer', 'more'] as const;
const LEVEL = ['a lower', 'a higher'] as const;
/** For a raw value that falls as the count rises. */
const NEGATED_COUNT = ['more', 'fewer'] as const;

const mebibytes = (raw: number) => amount('MEMORY_MB', raw);
const negated = (raw: number) => figure(0 - raw);
/** Nova's PCI weigher starts from 100, and takes one off for each free device, down to 1. */
const freeDevices = (raw: number) => (raw === 1 ? '99 or more' : figure(100 - raw));
/** Nova packs 8.2.0 as 8002000. */
const version = (raw: number) =>
  raw === 0 ? 'unknown' : [Math.floor(raw / 1e6), Math.floor(raw / 1e3) % 1e3, raw % 1e3].join('.');

export const MEASURES: ReadonlyMap<string, Measure> = new Map([
  ['RAMWeigher', measure('free memory', AMOUNT, mebibytes)],
  ['CPUWeigher', measure('free vCPUs', COUNT)],
  ['DiskWeigher', measure('free disk', AMOUNT, mebibytes)],
  ['IoOpsWeigher', measure('builds in flight', COUNT)],
  ['NumInstancesWeigher', measure('guests', COUNT)],
  ['PCIWeigher', measure('free PCI devices', NEGATED_COUNT, freeDevices)],
  ['BuildFailureWeigher', measure('failed builds', COUNT)],
  ['HypervisorVersionWeigher', measure('hypervisor version', LEVEL, version)],
  ['MetricsWeigher', measure('sum of metrics', LEVEL)],
  ['CrossCellWeigher', measure('cell', ['a farther', 'a nearer'], (raw) => (raw > 0 ? 'same' : 'other'))],
  ['ServerGroupSoftAffinityWeigher', measure('guests of its group', COUNT)],
  ['ServerGroupSoftAntiAffinityWeigher', measure('guests of its group', NEGATED_COUNT, negated)],
  ['ImagePropertiesWeigher', measure('image properties in common', COUNT)],
  ['NodeAffinityWeigher', measure('weight of preferred terms', LEVEL)],
  ['DataLocalityWeigher', measure('nearness to its data', AMOUNT)],
  ['TaintTolerationWeigher', measure('untolerated taints', NEGATED_COUNT, negated)],
  ['compute_fill_first_cost_fn', measure('free memory', AMOUNT, mebibytes)],
  ['noop_cost_fn', measure('fixed cost', LEVEL)],
]);

export function measureOf(weigher: string): Measure {
  return MEASURES.get(weigher) ?? measure(`value from ${weigher}`, LEVEL);
}
