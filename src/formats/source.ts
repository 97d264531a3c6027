import { readFile } from 'node:fs/promises';
import { buffer } from 'node:stream/consumers';
import { getSystemErrorMap, promisify } from 'node:util';
import { gunzip } from 'node:zlib';
import { BilletError } from '../model/errors.js';

/** A user's file as text, and the name that messages give it. */
export interface Source {
  readonly name: string;
  readonly text: string;
}

const GZIP = /\.gz$/i;

/** Reads UTF-8 text. `-` is standard input, and a name that ends in .gz is decompressed. */
export async function readSource(path: string): Promise<Source> {
  const name = path === '-' ? 'standard input' : path;
  try {
    const stored = await (path === '-' ? buffer(process.stdin) : readFile(path));
    const bytes = GZIP.test(path) ? await promisify(gunzip)(stored) : stored;
    return { name, text: new TextDecoder('utf-8', { fatal: true }).decode(bytes) };
  } catch (error) {
    const message = `cannot read ${name}: ${causeOf(error as NodeJS.ErrnoException)}`;
    throw new BilletError({ code: 'invalid', reason: 'unreadable_file', message });
  }
}

function causeOf({ code, errno, syscall, message }: NodeJS.ErrnoException): string {
  if (code === 'ERR_ENCODING_INVALID_ENCODED_DATA') return 'it is not UTF-8 text; save it as UTF-8';
  if (code?.startsWith('Z_')) return `it is not a whole gzip file (${message})`;
  return (syscall && getSystemErrorMap().get(errno!)?.[1]) ?? message;
}

/** Whether a source's name ends in one of these, in any letter case and before any .gz. */
export function hasExtension({ name }: Source, ...extensions: string[]): boolean {
  const plain = name.replace(GZIP, '').toLowerCase();
  return extensions.some((extension) => plain.endsWith(extension));
}

/** A message in the form that editors can jump to. */
export function located({ name }: Source, line: number | undefined, message: string): string {
  return `${name}${line === undefined ? '' : `:${line}`}: ${message}`;
}

export function badFile(source: Source, line: number | undefined, message: string): BilletError {
  return new BilletError({ code: 'invalid', reason: 'bad_file', message: located(source, line, message) });
}
