import { Flag } from '../fleet/layout.js';
import { HYPERTHREADING } from '../numa/placement-specs.js';
import { mayBeImplied, traitTest } from '../providers/host-provider.js';
import type { ClassFilter } from './filter.js';
import { traitTests } from './word-tests.js';

interface Args {
  required: readonly string[];
  forbidden: readonly string[];
  /** The `isolate` thread policy, which a host with threads can serve only by giving whole cores. */
  isolates: boolean;
}

export const traits: ClassFilter<Args> = {
  name: 'traits',
  of: 'class',
  reads: 'description',
  onRebuild: true,
  preFilter({ parsed: { traitsOfHost, cpu } }) {
    const { required, forbidden } = traitsOfHost;
    const isolates = cpu.threads === 'isolate';
    return required.length + forbidden.length > 0 || isolates ? { required, forbidden, isolates } : undefined;
  },
  compile({ required, forbidden, isolates }, hosts) {
    const rules = [
      ...required.map((trait) => ({
        has: traitTest(trait, hosts),
        wanted: true,
        lack: `lacks the trait ${trait}`,
      })),
      ...forbidden.map((trait) => ({
        has: traitTest(trait, hosts),
        wanted: false,
        lack: `has the trait ${trait}`,
      })),
    ];
    if (isolates) {
      const hasThreads = traitTest(HYPERTHREADING, hosts);
      // Whole cores cannot be given where the host does not say which threads they have.
      const givesCores = (row: number) => hosts.has(row, Flag.IsolatesCores) && hosts.has(row, Flag.Threaded);
      const has = (row: number) => hasThreads(row) && !givesCores(row);
      rules.push({ has, wanted: false, lack: 'has sibling threads, and does not isolate cores' });
    }
    const broken = (row: number) => {
      for (const rule of rules) if (rule.has(row) !== rule.wanted) return rule;
      return undefined;
    };
    const areStated = !isolates && !required.some(mayBeImplied) && !forbidden.some(mayBeImplied);
    const words = areStated
      ? [...traitTests(hosts, required, true), ...traitTests(hosts, forbidden, false)]
      : undefined;
    return { words, passes: (row) => broken(row) === undefined, explain: (row) => broken(row)!.lack };
  },
};
