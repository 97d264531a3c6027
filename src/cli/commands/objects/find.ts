// From the words that a user typed to the fleet's kinds and objects.
import { invalid, quote } from '../../../model/errors.js';
import type { Listed, ListKind } from '../../../model/results.js';
import { didYouMean } from '../../../model/suggest.js';
import { listAll, type Caller } from '../../support/caller.js';
import { nodeNamed } from '../../support/host-names.js';
import { keyOf, unknown } from '../../support/suggestions.js';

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
  const keys = new Set(found.map((item) => keyOf(kind, item)));
  return { found, missing: names.map((name) => keyOf(kind, { name })).filter((key) => !keys.has(key)) };
}

/** A host may be named by its service. */
export async function keyFor(caller: Caller, kind: ListKind, word: string): Promise<string> {
  return kind === 'hosts' ? nodeNamed(caller, word) : word;
}

export async function findOne<K extends ListKind>(caller: Caller, kind: K, word: string): Promise<Listed<K>> {
  const name = await keyFor(caller, kind, word);
  const [found] = await listAll(caller, kind, { names: [name] });
  if (found) return found;
  throw unknown(kind, name);
}
