// What can be done to an object of any kind. `list`, `patch` and `remove`, and the commands of `host`,
// `aggregate` and `flavor`, all end here.
import { aggregateWarnings } from '../../../model/aggregate-keys.js';
import type { Patch } from '../../../model/ops.js';
import { BilletError, conflict, invalid, quote } from '../../../model/errors.js';
import type { FleetObject, Kind } from '../../../model/fleet.js';
import type { Listed, ListKind } from '../../../model/results.js';
import { didYouMean } from '../../../model/suggest.js';
import { allAllocations, listAll, type Caller } from '../../support/caller.js';
import { withClient, type ClientFlags } from '../../support/command.js';
import { changeKeys, type KeyChanges } from '../../support/flag-values.js';
import { allNamesOf, nodeFinder } from '../../support/host-names.js';
import { withReader, type ReadFlags } from '../../support/reading.js';
import { failEach, unknown, warnOfUnknown } from '../../support/suggestions.js';
import { show, warn } from '../../support/terminal.js';
import { describeHostInUse, isolcpusOf } from '../../views/host.js';
import { describeList } from '../../views/lists.js';
import { describeObject } from '../../views/object.js';
import { describeCounts, nounOf } from '../../views/words.js';
import { findOne, lookUp } from './find.js';

export interface ListFlags extends ReadFlags {
  selector?: Map<string, string>;
}

export async function list(kind: ListKind, names: string[], flags: ListFlags): Promise<void> {
  const selector = flags.selector && Object.fromEntries(flags.selector);
  await withReader(flags, async (caller) => {
    const items = await listAll(caller, kind, { names: names.length > 0 ? names : undefined, selector });
    show({ items }, flags, () => describeList(kind, items));
    if (names.length === 0) return;
    const { missing } = await lookUp(caller, kind, names);
    await failEach(
      caller,
      missing.map((name) => ({ error: unknown(kind, name).body })),
      () => '',
    );
  });
}

export async function showOne(kind: Kind, name: string, flags: ReadFlags): Promise<void> {
  await withReader(flags, async (caller) => {
    if (kind !== 'hosts') return present(caller, kind, await findOne(caller, kind, name), flags);
    const host = await findOne(caller, kind, name);
    const allocations = await allAllocations(caller, { host: host.name });
    const providers =
      host.use.providers && (await listAll(caller, 'providers', { names: host.use.providers }));
    show({ ...host, isolcpus: isolcpusOf(host), providers, allocations }, flags, () =>
      describeHostInUse(host, allocations, providers),
    );
  });
}

/** Unlike `apply`, it does not replace an object of that name, and so lose what that one had. */
export async function create<K extends Kind>(
  kind: K,
  object: FleetObject<K>,
  flags: ClientFlags,
): Promise<void> {
  const { name } = object;
  await withClient(flags, async (client) => {
    const { found } = await lookUp(client, kind, [name]);
    if (found.length > 0) throw conflict('name_taken', `the ${nounOf(kind)} ${quote(name)} exists already`);
    await client.apply({ fleet: { [kind]: [object] } });
    await present(client, kind, await findOne(client, kind, name), flags);
  });
}

export async function patch(changes: Patch, flags: ClientFlags): Promise<void> {
  await withClient(flags, async (client) => {
    const remove_hosts = changes.remove_hosts && (await allNamesOf(client, changes.remove_hosts)).flat();
    await present(client, changes.kind, await client.patch({ ...changes, remove_hosts }), flags);
  });
}

/** A key alone is removed, so `rack r7` typed for `rack=r7` would lose the rack. Its `r7` gives it away. */
export async function setKeys(
  kind: 'hosts' | 'aggregates',
  name: string,
  changes: KeyChanges,
  flags: ClientFlags,
): Promise<void> {
  const field = kind === 'hosts' ? 'labels' : 'metadata';
  await withClient(flags, async (client) => {
    const old: { name: string; labels?: object; metadata?: object } = await findOne(client, kind, name);
    const keys = Object.keys(old[field] ?? {});
    const stranger = [...changes.keys()].find((key) => changes.get(key) === undefined && !keys.includes(key));
    if (stranger !== undefined) {
      const hint = didYouMean(stranger, keys) || '; to set one, write KEY=VALUE';
      throw invalid('', `${quote(name)} has no key ${quote(stranger)} to remove${hint}`);
    }
    await present(
      client,
      kind,
      await client.patch({ kind, name: old.name, ...changeKeys(field, changes) }),
      flags,
    );
  });
}

/** The op would pass over a host that is no member, and so hide a mistyped name. */
export async function removeHosts(name: string, hosts: string[], flags: ClientFlags): Promise<void> {
  await withClient(flags, async (client) => {
    const members = (await findOne(client, 'aggregates', name)).hosts ?? [];
    const names = await allNamesOf(client, hosts);
    const stranger = hosts.find((_, at) => !names[at]!.some((each) => members.includes(each)));
    if (stranger !== undefined) {
      throw invalid('', `${quote(stranger)} is not in ${quote(name)}${didYouMean(stranger, members)}`);
    }
    await present(
      client,
      'aggregates',
      await client.patch({
        kind: 'aggregates',
        name,
        remove_hosts: names.flat(),
      }),
      flags,
    );
  });
}

export async function remove(kind: Kind, words: string[], flags: ClientFlags): Promise<void> {
  await withClient(flags, async (client) => {
    const names = kind === 'hosts' ? words.map(await nodeFinder(client, words)) : words;
    const { missing } = await lookUp(client, kind, names);
    const counts = await client.remove({ [kind]: [...new Set(names)] });
    show(counts, flags, () => [`Removed ${describeCounts(counts)}.`]);
    await warnOfUnknown(client, kind, missing);
  });
}

async function present(caller: Caller, kind: Kind, item: Listed, flags: ClientFlags): Promise<void> {
  show(item, flags, () => describeObject(kind, item));
  if (kind === 'aggregates') warn(aggregateWarnings(item));
  if (kind === 'flavors' && item.flags.includes('invalid')) warn([await faultOfFlavor(caller, item.name)]);
}

/** A flag says only that a flavor is invalid. Asking for it says why. */
async function faultOfFlavor(caller: Caller, flavor: string): Promise<string> {
  const unusable = `${quote(flavor)} cannot be used as it is`;
  try {
    await caller.call('explain', { request: { flavor }, limit: 0 });
    return unusable;
  } catch (error) {
    if (error instanceof BilletError) return `${unusable}: ${error.message}`;
    throw error;
  }
}
