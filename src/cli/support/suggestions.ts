// Hints for mistyped names. They come from `list`, under the caller's own token, so they tell nobody more than
// they may read, and a daemon spends nothing on them for other clients.
import { notFound, type BilletError, type ErrorBody } from '../../model/errors.js';
import { keyOfObject } from '../../model/fleet.js';
import type { RequestSpec } from '../../model/request.js';
import type { Listed, ListKind } from '../../model/results.js';
import { didYouMean } from '../../model/suggest.js';
import { listAll, type Caller } from './caller.js';
import { fail, warn } from './terminal.js';
import { nounOf } from '../views/words.js';

const KIND_BY_REASON = new Map<string, ListKind>([
  ['unknown_host', 'hosts'],
  ['unknown_aggregate', 'aggregates'],
  ['unknown_zone', 'zones'],
  ['unknown_flavor', 'flavors'],
  ['unknown_image', 'images'],
  ['unknown_group', 'server_groups'],
  ['unknown_dataset', 'datasets'],
]);

/** An error's `reason` gives the kind, and the first text that it quotes is the name, however it is worded. */
const QUOTED = /"(?:[^"\\]|\\.)*"/;

/** Each hint compares a name with the whole fleet's, so a file of many bad names gets only the first few. */
const MOST_HINTS = 20;

const listings = new WeakMap<Caller, Map<ListKind, Promise<Set<string> | undefined>>>();

/** A host answers to its service too. */
export function aliasesOf(kind: ListKind, item: Listed): string[] {
  return [keyOfObject(kind, item), ...('service' in item ? [item.service!] : [])];
}

export const unknown = (kind: ListKind, name: string): BilletError =>
  notFound('', kind === 'server_groups' ? 'group' : nounOf(kind), name);

/** Undefined if they cannot be listed, as with a token that may not read. */
function namesOf(caller: Caller, kind: ListKind): Promise<Set<string> | undefined> {
  const byKind = listings.get(caller) ?? listings.set(caller, new Map()).get(caller)!;
  if (!byKind.has(kind)) {
    const names = listAll(caller, kind).then(
      (items) => new Set(items.flatMap((item) => aliasesOf(kind, item))),
    );
    byKind.set(
      kind,
      names.catch(() => undefined),
    );
  }
  return byKind.get(kind)!;
}

export async function withSuggestion(caller: Caller, error: ErrorBody): Promise<ErrorBody> {
  const kind = KIND_BY_REASON.get(error.reason);
  const [quoted] = QUOTED.exec(error.message) ?? [];
  if (kind === undefined || quoted === undefined) return error;
  const name = JSON.parse(quoted) as string;
  const names = await namesOf(caller, kind);
  if (!names || names.has(name)) return error;
  const hinted = quoted + didYouMean(name, names);
  return error.message.includes(hinted)
    ? error
    : { ...error, message: error.message.replace(quoted, () => hinted) };
}

/** Reports the entries of a batch that failed. */
export async function failEach(
  caller: Caller,
  entries: readonly { error?: ErrorBody }[],
  subjectOf: (at: number) => string,
): Promise<void> {
  let failed = 0;
  for (const [at, { error }] of entries.entries()) {
    if (error) fail(failed++ < MOST_HINTS ? await withSuggestion(caller, error) : error, subjectOf(at));
  }
}

/** For names that an op lets pass, though they match nothing. */
export async function warnOfUnknown(caller: Caller, kind: ListKind, given: readonly string[]): Promise<void> {
  const names = given.length > 0 ? await namesOf(caller, kind) : undefined;
  if (!names) return;
  const missing = [...new Set(given)].filter((name) => !names.has(name)).slice(0, MOST_HINTS);
  warn(missing.map((name) => unknown(kind, name).message + didYouMean(name, names)));
}

/** A mistyped zone or host is no error in a request: it only leaves no host to choose. */
export async function warnOfUnknownPlaces(
  caller: Caller,
  refused: readonly Partial<RequestSpec>[],
): Promise<void> {
  await warnOfUnknown(
    caller,
    'zones',
    refused.flatMap(({ availability_zone }) => availability_zone ?? []),
  );
  await warnOfUnknown(
    caller,
    'hosts',
    refused.flatMap(({ among = [], force_hosts = [] }) => [...among, ...force_hosts]),
  );
}
