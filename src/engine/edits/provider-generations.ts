// Keeps the generations that Placement's API has given to providers true through any edit.
import type { ObjectChange } from '../../fleet/transaction.js';
import { hostsNamedBy, type Aggregate } from '../../model/fleet.js';
import { providerGeneration } from '../../model/records.js';
import { ITEMS_PER_STEP, MIDWAY, type Steps } from '../../model/steps.js';
import type { Core } from '../core.js';
import type { Edit } from './edit.js';

/** A generation goes with its provider. A host's rises when it joins or leaves an aggregate, which is no edit of it. */
export function* generationChanges(
  { state, transaction }: Core,
  edits: readonly Edit[],
): Steps<ObjectChange[]> {
  const { hosts, catalog } = state;
  const generations = catalog.provider_generations;
  if (generations.size === 0) return [];
  const changes = new Map<string, ObjectChange>();
  const recordOf = (key: string) => ({
    kind: 'provider_generations' as const,
    key,
    generation: transaction.nextRevision,
  });
  for (const { kind, key, value } of edits) {
    yield MIDWAY;
    if (!value && (kind === 'hosts' || kind === 'providers') && generations.has(key))
      changes.set(key, { record: recordOf(key), previous: generations.get(key) });
    if (kind !== 'aggregates') continue;
    const before = hostsNamedBy(kind, state.get(kind, key));
    for (const listed of yield* inOnlyOne(before, hostsNamedBy(kind, value as Aggregate | undefined))) {
      yield MIDWAY;
      for (const row of hosts.named(listed)) {
        const name = hosts.names[row]!;
        if (changes.has(name)) continue;
        const previous = generations.get(name);
        const generation = providerGeneration(previous, hosts.table.facts.revision[row]!) + 1;
        changes.set(name, { record: { ...recordOf(name), value: { generation } }, previous });
      }
    }
  }
  return [...changes.values()];
}

/** Each list has a name at most once. */
function* inOnlyOne(a: readonly string[], b: readonly string[]): Steps<Set<string>> {
  const names = new Set<string>();
  for (const [at, name] of a.concat(b).entries()) {
    if (!names.delete(name)) names.add(name);
    if ((at + 1) % ITEMS_PER_STEP === 0) yield MIDWAY;
  }
  return names;
}
