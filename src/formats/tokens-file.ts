// The file of tokens. It has only their hashes. A token is 256 random bits, so its hash needs no salt and no
// stretching.
import { createHash, randomBytes } from 'node:crypto';
import { Type, type Static } from '@sinclair/typebox';
import { BilletError, quote } from '../model/errors.js';
import { Name, OneOf, Strict } from '../model/primitives.js';
import { compact } from '../model/values.js';
import { bindingProblem, ROLES } from '../model/roles.js';
import { documentReader, parseDocuments } from './document.js';
import { badFile, readSource, type Source } from './source.js';
import type { Tree } from './tree.js';

const TokenEntry = Strict({
  name: Name,
  roles: Type.Array(OneOf(ROLES), { minItems: 1 }),
  /** The one host that its agent may speak for. */
  host: Type.Optional(Name),
  sha256: Type.String(),
});
export type TokenEntry = Static<typeof TokenEntry>;

const readDocument = documentReader(Strict({ tokens: Type.Array(TokenEntry) }));

/** The prefix lets a scanner for secrets, and billet's own log, tell a token from other text. */
export const newToken = () => `blt_${randomBytes(32).toString('hex')}`;

export const digestOf = (token: string) => createHash('sha256').update(token).digest();

export async function readTokens(path: string): Promise<TokenEntry[]> {
  return parseTokens(await readSource(path));
}

/** Roles come in one order, and hashes in small letters. Errors quote no long word, which may be a token. */
export function parseTokens(source: Source): TokenEntry[] {
  try {
    return entriesOf(source);
  } catch (error) {
    if (!(error instanceof BilletError)) throw error;
    const rest = error.message.slice(source.name.length).replace(/[\w+/=-]{24,}/g, '…');
    throw new BilletError({ code: 'invalid', reason: 'bad_file', message: source.name + rest });
  }
}

function entriesOf(source: Source): TokenEntry[] {
  const [only, second] = parseDocuments(source);
  // An editor may have emptied it for a moment, which must not revoke every token.
  if (!only) throw badFile(source, undefined, 'it is empty; for no tokens at all, write "tokens: []"');
  if (second) throw badFile(source, second.lineOf([]), 'the tokens are one document, and this is another');
  const names = new Set<string>();
  const hashes = new Set<string>();
  return readDocument(source, only).tokens.map(({ name, roles, host, sha256: given }, at) => {
    const fault = (field: string, message: string) =>
      badFile(source, only.lineOf(['tokens', at, field]), message);
    const sha256 = given.toLowerCase();
    if (!/^[\da-f]{64}$/.test(sha256)) {
      throw fault('sha256', "sha256 must be the token's hash in 64 hexadecimal digits, not the token");
    }
    if (names.has(name)) throw fault('name', `two tokens are named ${quote(name)}`);
    if (hashes.has(sha256)) throw fault('sha256', `${quote(name)} has the hash of an earlier token`);
    if (hasBlankHost(only.tree, at)) throw fault('host', 'host is empty; name one, or leave the field out');
    const problem = host === undefined ? undefined : bindingProblem(roles);
    if (problem) throw fault('host', problem);
    names.add(name);
    hashes.add(sha256);
    return compact({ name, roles: ROLES.filter((role) => roles.includes(role)), host, sha256 });
  });
}

/** Nil is absent elsewhere. Here a template's unset variable would give a token for every host. */
function hasBlankHost(tree: Tree, at: number): boolean {
  const entries = (tree as Map<string, Tree>).get('tokens') as Map<string, Tree>[];
  return entries[at]!.get('host') === null;
}
