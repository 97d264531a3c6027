// Whether a set of edits may be made, judged against the fleet as they would leave it.
import { conflict, quote, tooLarge } from '../../model/errors.js';
import type { Kind } from '../../model/fleet.js';
import { LIMITS } from '../../model/limits.js';
import type { Steps } from '../../model/steps.js';
import type { Core } from '../core.js';
import { checkAggregates } from './aggregate-checks.js';
import type { Edit } from './edit.js';
import { checkGroups } from './group-checks.js';
import { checkProviders } from './provider-checks.js';

export function* checkEdits(core: Core, edits: readonly Edit[]): Steps {
  const ofKind = <K extends Kind>(kind: K) => {
    const byKey = new Map<string, Edit<K>>();
    for (const edit of edits) if (edit.kind === kind) byKey.set(edit.key, edit as Edit<K>);
    return byKey;
  };
  const hosts = ofKind('hosts');
  const described = [...hosts.values()].flatMap(({ value }) => value ?? []);
  checkRoomForNames(
    core,
    described.flatMap(({ inventory = {} }) => Object.keys(inventory)),
    described.flatMap(({ traits = [] }) => traits),
    described.filter(({ name }) => !core.hosts.rows.has(name)).length,
  );
  for (const { key, value, path } of hosts.values()) {
    const guests = value ? 0 : core.state.ledger.countOn(core.hosts.rows.get(key)!);
    if (guests > 0) throw conflict('host_in_use', `${quote(key)} still has guests: ${guests}`, path);
  }
  checkProviders(core, hosts, ofKind('providers'));
  const areFacts = edits.every(({ isFact }) => isFact);
  yield* checkAggregates(core, hosts, ofKind('aggregates'), areFacts);
  if (!areFacts) yield* checkGroups(core, hosts, ofKind('server_groups'));
}

/** Every resource class and trait takes a column or bit on all hosts. Those that nothing uses do not count. */
export function checkRoomForNames(
  { hosts }: Core,
  classes: string[],
  traits: string[],
  newHosts: number,
): void {
  const { memory } = hosts;
  const excess = () => {
    const { resources } = hosts.table;
    const classCount = resources.size + new Set(classes.filter((name) => !resources.has(name))).size;
    const traitCount = memory.traitCount + new Set(traits.filter((name) => !memory.knowsTrait(name))).size;
    if (classCount > LIMITS.resource_classes) return `${LIMITS.resource_classes} resource classes`;
    if (traitCount > LIMITS.traits) return `${LIMITS.traits} traits`;
    const isWide = classCount * (hosts.rows.size + newHosts) > LIMITS.hosts_times_classes;
    return isWide && `${LIMITS.hosts_times_classes} for its hosts times its resource classes`;
  };
  if (!excess()) return;
  memory.sweepNames();
  if (excess()) throw tooLarge('', `a fleet may have at most ${excess()}`);
}
