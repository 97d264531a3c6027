// Tells what kind of file the user has given, and reads it.
import { parseConfig } from '../../../formats/config-file.js';
import { documentReader, parseDocuments } from '../../../formats/document.js';
import { parseFleet } from '../../../formats/fleet-file.js';
import type { Reading } from '../../../formats/import/findings.js';
import { isClientYaml } from '../../../formats/import/openstack/index.js';
import { recognise, unknownFormat } from '../../../formats/import/recognise.js';
import type { Warnings } from '../../../formats/import/warnings.js';
import { OPTION_NAMES } from '../../../formats/options.js';
import { parseQuestions } from '../../../formats/request-file.js';
import { badFile, hasExtension, type Source } from '../../../formats/source.js';
import { isTrace, parseTrace } from '../../../formats/trace.js';
import { ENGINE_OPS } from '../../../model/ops.js';
import { KINDS } from '../../../model/fleet.js';
import type { Adoption } from '../../../model/placement.js';
import { Question } from '../../../model/request.js';
import { nearest } from '../../../model/suggest.js';
import type { FleetFile } from '../../../model/sync.js';
import { counted, describeCounts } from '../../views/words.js';

export interface Contents {
  file: string;
  /** In words. */
  holds: string;
  fleet?: FleetFile;
  configured?: ReturnType<typeof parseConfig> & { source: Source };
  guests?: Adoption[];
  requests?: Question[];
  readings?: Reading[];
}

type Reader = (source: Source) => Omit<Contents, 'file'>;

const readAdoptions = documentReader(ENGINE_OPS.adopt.args);

const asFleet: Reader = (source) => {
  const fleet = parseFleet(source);
  const counts = Object.fromEntries(KINDS.map((kind) => [kind, fleet[kind]?.length ?? 0]));
  const guests = fleet.allocations?.length ?? 0;
  return { holds: `a fleet of ${describeCounts({ ...counts, guests })}`, fleet };
};
const asConfig: Reader = (source) => ({
  holds: 'configuration',
  configured: { ...parseConfig(source), source },
});
const asGuests: Reader = (source) => {
  const guests = parseDocuments(source).flatMap((parsed) => readAdoptions(source, parsed).allocations);
  return { holds: counted(guests.length, 'running guest'), guests };
};
const asRequests: Reader = (source) => {
  const requests = parseQuestions(source);
  return { holds: counted(requests.length, 'request'), requests };
};

/** billet's own documents are known by their top-level keys. */
const READERS = new Map<string, Reader>([
  ...OPTION_NAMES.map((key) => [key, asConfig] as const),
  ...['requests', ...Object.keys(Question.properties)].map((key) => [key, asRequests] as const),
  ['allocations', asGuests],
  ...KINDS.map((key) => [key, asFleet] as const),
]);

export function contentsOf(source: Source, columns: string | undefined, warnings: Warnings): Contents {
  const file = source.name;
  const isYaml = hasExtension(source, '.yaml', '.yml');
  if (!isYaml && isTrace(source, columns)) {
    return { file, holds: `a trace of ${counted(parseTrace(source, columns).length, 'guest')}` };
  }
  const readings = isYaml && !isClientYaml(source) ? [] : recognise(source, warnings);
  if (readings.length > 0)
    return { file, holds: readings.map(({ format }) => format).join(' and '), readings };
  const isDocument =
    isYaml || hasExtension(source, '.json') || /^([ \t]*[[{]|- |[\w-]+:(\s|$))/m.test(source.text);
  if (isDocument) return { file, ...readerOf(source)(source) };
  if (!hasExtension(source, '.csv', '.tsv')) throw unknownFormat(source);
  const advice = 'hosts need the columns name and vcpus, and a trace needs arrival or else --columns';
  throw badFile(source, undefined, `the columns are not known: ${advice}`);
}

function readerOf(source: Source): Reader {
  const tree = parseDocuments(source)[0]?.tree;
  if (tree === undefined) return asConfig; // Only that may be all comments.
  if (Array.isArray(tree)) return asRequests;
  if (!(tree instanceof Map)) throw unknownFormat(source);
  // A request has `datasets` too.
  if (tree.has('flavor')) return asRequests;
  if (tree.has('allocations') && tree.has('hosts')) return asFleet;
  const [first = 'hosts'] = tree.keys();
  return READERS.get([...tree.keys()].find((key) => READERS.has(key)) ?? nearest(first, READERS.keys())!)!;
}
