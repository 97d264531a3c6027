// Changes a file of tokens. Its comments, owner and mode stay, and a daemon never reads half of it.
import { existsSync } from 'node:fs';
import { open, realpath, rename, rm, stat, type FileHandle } from 'node:fs/promises';
import { getSystemErrorMap } from 'node:util';
import { applyEdits, modify } from 'jsonc-parser';
import { parseDocument, Scalar, type YAMLSeq } from 'yaml';
import { conflict, invalid, notFound, quote } from '../model/errors.js';
import type { Role } from '../model/roles.js';
import { hasExtension, readSource, type Source } from './source.js';
import { digestOf, newToken, parseTokens, type TokenEntry } from './tokens-file.js';

/** Inserts an entry at a place in the list or, with none, removes the one there. */
interface Edit {
  at: number;
  entry?: TokenEntry;
}

/** Returns the token, which is kept nowhere. The file is made if it is missing. */
export async function addToken(path: string, name: string, roles: Role[], host?: string): Promise<string> {
  const token = newToken();
  await editTokens(path, (entries) => {
    if (entries.some((entry) => entry.name === name)) {
      throw conflict(
        'token_exists',
        `there is already a token ${quote(name)}; revoke it, or use another name`,
      );
    }
    return { at: entries.length, entry: { name, roles, host, sha256: digestOf(token).toString('hex') } };
  });
  return token;
}

export async function removeToken(path: string, name: string): Promise<void> {
  await readSource(path); // So that a missing file is named as the cause.
  await editTokens(path, (entries) => {
    const at = entries.findIndex((entry) => entry.name === name);
    if (at < 0) throw notFound('', 'token', name);
    return { at };
  });
}

/** The new text is written to a draft beside the file. Only one can exist, so it is also the lock. */
async function editTokens(path: string, decide: (entries: TokenEntry[]) => Edit): Promise<void> {
  if (path === '-' || /\.gz$/i.test(path)) throw invalid('', `cannot change ${path}: name a plain file`);
  const target = existsSync(path) ? await realpath(path) : path;
  const draftPath = `${target}.lock`;
  const draft = await open(draftPath, 'wx', 0o600).catch(({ code, errno }: NodeJS.ErrnoException) => {
    const busy = `another command is changing it; if none is, remove ${draftPath}`;
    throw invalid(
      '',
      `cannot change ${path}: ${code === 'EEXIST' ? busy : getSystemErrorMap().get(errno!)?.[1]}`,
    );
  });
  try {
    const isNew = !existsSync(target);
    const source = isNew ? { name: path, text: '' } : await readSource(path);
    const old = source.text.trim() === '' ? { name: path, text: blankFor(source) } : source;
    const edit = decide(parseTokens(old));
    const text = hasExtension(old, '.json') ? editedJson(old, edit) : editedYaml(old, edit);
    parseTokens({ name: path, text });
    if (!isNew) await copyPermissions(target, draft);
    await draft.writeFile(text);
    await draft.sync();
    await rename(draftPath, target);
  } catch (error) {
    await rm(draftPath);
    throw error;
  } finally {
    await draft.close();
  }
}

const blankFor = (source: Source) => (hasExtension(source, '.json') ? '{ "tokens": [] }\n' : 'tokens: []\n');

function editedJson({ text }: Source, { at, entry }: Edit): string {
  const formattingOptions = { insertSpaces: true, tabSize: 2 };
  return applyEdits(
    text,
    modify(text, ['tokens', at], entry, { isArrayInsertion: !!entry, formattingOptions }),
  );
}

function editedYaml({ text }: Source, { at, entry }: Edit): string {
  // With every scalar as text, a hash that looks like a number keeps its spelling.
  const document = parseDocument(text.replace(/\r\n?/g, '\n'), { schema: 'failsafe' });
  const list = document.get('tokens') as YAMLSeq;
  if (entry) {
    const { name, roles, host } = entry;
    list.add({
      ...entry,
      name: quoted(name),
      roles: document.createNode(roles, { flow: true }),
      host: host && quoted(host),
    });
  } else list.delete(at);
  list.flow = list.items.length === 0;
  return document.toString({ flowCollectionPadding: false, lineWidth: 0 });
}

/** So that a token or host named `null` has a name. */
const quoted = (name: string) => Object.assign(new Scalar(name), { type: Scalar.QUOTE_DOUBLE });

async function copyPermissions(from: string, to: FileHandle): Promise<void> {
  const { uid, gid, mode } = await stat(from);
  await to.chown(uid, gid);
  await to.chmod(mode);
}
