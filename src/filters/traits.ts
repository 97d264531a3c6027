import type { HostTable } from '../fleet/host-table.js';
import { Flag } from '../fleet/layout.js';
import { HYPERTHREADING, SOCKET_AFFINITY } from '../numa/placement-specs.js';
import type { ClassFilter } from './filter.js';

interface Args {
  required: readonly string[];
  forbidden: readonly string[];
  /** The `isolate` thread policy, which a host with threads can serve only by giving whole cores. */
  isolates: boolean;
}

/** A host that lists sibling threads or sockets has the trait for them, whether or not it says so. */
function testOf(trait: string, hosts: HostTable): (row: number) => boolean {
  const bit = hosts.layout.traitNames.indexOf(trait);
  const states = (row: number) => bit >= 0 && hosts.hasTrait(row, bit);
  if (trait === HYPERTHREADING) return (row) => states(row) || hosts.has(row, Flag.Threaded);
  if (trait !== SOCKET_AFFINITY) return states;
  return (row) => states(row) || !!hosts.topology(row)?.nodes.some(({ socket }) => socket !== undefined);
}

export const traits: ClassFilter<Args> = {
  name: 'traits',
  of: 'class',
  reads: 'description',
  onRebuild: true,
  preFilter({ parsed: { requiredTraits: required, forbiddenTraits: forbidden, cpu } }) {
    const isolates = cpu.threads === 'isolate';
    return required.length + forbidden.length > 0 || isolates ? { required, forbidden, isolates } : undefined;
  },
  compile({ required, forbidden, isolates }, hosts) {
    const rules = [
      ...required.map((trait) => ({
        has: testOf(trait, hosts),
        wanted: true,
        lack: `lacks the trait ${trait}`,
      })),
      ...forbidden.map((trait) => ({
        has: testOf(trait, hosts),
        wanted: false,
        lack: `has the trait ${trait}`,
      })),
    ];
    if (isolates) {
      const hasThreads = testOf(HYPERTHREADING, hosts);
      // Whole cores cannot be given where the host does not say which threads they have.
      const givesCores = (row: number) => hosts.has(row, Flag.IsolatesCores) && hosts.has(row, Flag.Threaded);
      const has = (row: number) => hasThreads(row) && !givesCores(row);
      rules.push({ has, wanted: false, lack: 'has sibling threads, and does not isolate cores' });
    }
    const broken = (row: number) => {
      for (const rule of rules) if (rule.has(row) !== rule.wanted) return rule;
      return undefined;
    };
    return { passes: (row) => broken(row) === undefined, explain: (row) => broken(row)!.lack };
  },
};
