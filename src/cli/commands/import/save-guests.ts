import { readFile, stat, writeFile } from 'node:fs/promises';
import { invalid } from '../../../model/errors.js';
import type { Adoption } from '../../../model/placement.js';

/** Replaces only an earlier list of guests: elsewhere `--guests` names a file to read, so slips are likely. */
export async function saveGuests(path: string, allocations: Adoption[]): Promise<void> {
  if (path === '-') throw invalid('--guests', 'standard output has the fleet; name a file');
  const isFile = (await stat(path).catch(() => undefined))?.isFile();
  const refuse = (error: Error) => Promise.reject(invalid('--guests', error.message));
  const old = isFile ? await readFile(path, 'utf8').catch(refuse) : '';
  if (!/^\s*($|\{\s*"allocations")/.test(old)) {
    throw invalid('--guests', `${path} holds something else, and would be overwritten; name a new file`);
  }
  await writeFile(path, `${JSON.stringify({ allocations }, undefined, 2)}\n`).catch(refuse);
}
