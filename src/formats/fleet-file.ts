import { FleetFile, SYNCED } from '../model/sync.js';
import { documentReader, parseDocuments } from './document.js';
import { badFile, readSource, type Source } from './source.js';

const readDocument = documentReader(FleetFile);

/** Reads a YAML or JSON fleet, and any guests with it. The lists of several documents are joined in order. */
export async function readFleet(path: string): Promise<FleetFile> {
  return parseFleet(await readSource(path));
}

export function parseFleet(source: Source): FleetFile {
  const parts = parseDocuments(source).map((parsed) => {
    if (parsed.tree instanceof Map) return readDocument(source, parsed);
    const advice = "`billet import` makes one of a CSV, or of lscpu's or OpenStack's output";
    throw badFile(source, parsed.lineOf([]), `a fleet is a map with keys such as hosts; ${advice}`);
  });
  if (parts.length === 0) throw badFile(source, undefined, 'there is no fleet in it');
  const given = SYNCED.filter((kind) => parts.some((part) => part[kind]));
  return Object.fromEntries(given.map((kind) => [kind, parts.flatMap((part): object[] => part[kind] ?? [])]));
}
