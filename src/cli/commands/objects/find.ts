// From the words that a user typed to the fleet's kinds and objects.
import { ambiguousHost, invalid, quote } from '../../../model/errors.js';
import { keyOfName } from '../../../model/fleet.js';
import type { Listed, ListKind } from '../../../model/results.js';
import { didYouMean } from '../../../model/suggest.js';
import { listAll, type Caller } from '../../support/caller.js';
import { aliasesOf, unknown } from '../../support/suggestions.js';

export { KINDS } from '../../../model/fleet.js';

/** `host`, `Hosts` and `server-group` name kinds too. */
export function kindOf<K extends string>(word: string, kinds: readonly K[]): K {
  const plural = word.toLowerCase().replaceAll('-', '_').replace(/s?$/, 's');
  const kind = kinds.find((each) => each === plural);
  if (kind) return kind;
  const hint = didYouMean(plural, kinds) || `; use one of ${kinds.join(', ')}`;
  throw invalid('', `${quote(word)} is not a kind here${hint}`);
}

/** The objects of these names, and the names that have none. */
export async function lookUp<K extends ListKind>(
  caller: Caller,
  kind: K,
  names: string[],
): Promise<{ found: Listed<K>[]; missing: string[] }> {
  const found = await listAll(caller, kind, { names });
  const keys = new Set(found.flatMap((item) => aliasesOf(kind, item)));
  return { found, missing: names.map((name) => keyOfName(kind, name)).filter((key) => !keys.has(key)) };
}

export async function findOne<K extends ListKind>(caller: Caller, kind: K, name: string): Promise<Listed<K>> {
  const found = await listAll(caller, kind, { names: [name] });
  if (found.length > 1)
    throw ambiguousHost(
      '',
      name,
      found.map((each) => each.name),
    );
  if (found[0]) return found[0];
  throw unknown(kind, name);
}
