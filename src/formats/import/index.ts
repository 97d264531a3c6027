// Reads the files that operators have, of machines and of OpenStack clouds, as a fleet and its guests.
import { readdir, stat } from 'node:fs/promises';
import { basename, join, resolve } from 'node:path';
import { invalid } from '../../model/errors.js';
import { compareText } from '../../model/values.js';
import { readSource } from '../source.js';
import { assemble, type Imported } from './assemble.js';
import type { ImportOptions, Reading } from './findings.js';
import { readLocalMachine } from './local.js';
import { recognise, unknownFormat } from './recognise.js';
import { Warnings } from './warnings.js';

/** A path to read, and the host whose folder it is in. */
interface Input {
  path: string;
  owner?: string;
}

/** Reading a path that is not there will say so. */
const isFolder = async (path: string) => (await stat(path).catch(() => undefined))?.isDirectory();

/** A folder stands for its files, and names their host. */
export async function inputsOf(paths: readonly string[]): Promise<Input[]> {
  const inputs: Input[] = [];
  for (const path of new Set(paths)) {
    if (path === '-' || !(await isFolder(path))) {
      inputs.push({ path });
      continue;
    }
    const listing = await readdir(path).catch((error: Error) => Promise.reject(invalid(path, error.message)));
    const names = listing.filter((name) => !name.startsWith('.')).sort(compareText);
    if (names.length === 0) throw invalid(path, 'the folder is empty');
    for (const inner of names.map((name) => join(path, name))) {
      if (await isFolder(inner)) {
        throw invalid(path, `a folder is one host's, but this has folders in it; give ${join(path, '*')}`);
      }
      inputs.push({ path: inner, owner: basename(resolve(path)) });
    }
  }
  return inputs;
}

/** `others` are read already, as from a cloud. */
export async function importFiles(
  paths: readonly string[],
  options: ImportOptions & { local?: boolean } = {},
  others: readonly Reading[] = [],
): Promise<Imported & { warnings: string[] }> {
  const warnings = new Warnings();
  const readings: Reading[] = [];
  let { name } = options;
  if (options.local) {
    readings.push(await readLocalMachine());
    name ??= readings[0]!.file;
  }
  readings.push(...others);
  for (const { path, owner } of await inputsOf(paths)) {
    const source = await readSource(path);
    const found = recognise(source, warnings);
    if (found.length === 0) throw unknownFormat(source);
    readings.push(...found.map((reading) => ({ ...reading, owner })));
  }
  for (const { file } of readings.filter((reading) => reading.hasSchedulerOptions)) {
    warnings.add(file, "the scheduler's options are no part of a fleet; give the file to --config too");
  }
  return { ...assemble(readings, { ...options, name }, warnings), warnings: warnings.lines() };
}
