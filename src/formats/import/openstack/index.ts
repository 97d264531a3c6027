// An API's reply from OpenStack, or what `openstack ... list` or `show` prints as JSON, YAML, CSV or a table.
// Every format becomes entries, and each kind of entry has one reader.
import { KIND_DESCRIPTORS } from '../../../model/fleet.js';
import { own } from '../../../model/values.js';
import { checkWidth, foldTitle, rowsUnder, topRows, type Row } from '../../csv.js';
import type { Source } from '../../source.js';
import { plainValue, type Keys } from '../../tree.js';
import { parseYaml } from '../../yaml-tree.js';
import type { Findings, Importer, Recognised } from '../findings.js';
import { groupBy, isObject } from '../values.js';
import type { Warn, Warnings } from '../warnings.js';
import { readAggregates } from './aggregates.js';
import { Entry } from './entry.js';
import { readFlavors } from './flavors.js';
import { readHypervisors } from './hypervisors.js';
import { readInventories, readMemberships, readProviders, readTraits } from './placement.js';
import { readServerGroups } from './server-groups.js';
import { readServers } from './servers.js';
import { readServices } from './services.js';
import { parseTables } from './table.js';

interface Kind {
  /** The API puts a list under this key, and one object under its singular. */
  plural: string;
  /** The client prints no such key, so its objects are known by their fields. */
  isLike(entry: Entry): boolean;
  /** All that its CSV has beside an id and a name. With any other column, it is a user's own sheet of hosts. */
  columns?: RegExp;
  /** `isReply` tells the API's own words from the client's. */
  read(entries: Entry[], warn: Warn, isReply: boolean): Findings;
}

const KINDS: Kind[] = [
  {
    plural: 'servers',
    isLike: (entry) =>
      entry.has('id') &&
      (entry.has('flavor', 'flavor_name', 'flavor_id') ||
        (entry.has('project_id') && !entry.has('name', 'policy', 'policies'))),
    read: readServers,
  },
  {
    plural: 'hypervisors',
    isLike: (entry) => entry.has('hypervisor_hostname'),
    columns: /^(hypervisor_(hostname|type)|host_ip|state|status|(vcpus|memory_mb)(_used)?)$/,
    read: readHypervisors,
  },
  { plural: 'services', isLike: (entry) => entry.has('binary') && entry.has('host'), read: readServices },
  {
    plural: 'flavors',
    isLike: (entry) => entry.has('ram') && entry.has('id'),
    columns: /^(ram|disk|ephemeral|vcpus|is_public|swap|rxtx_factor|properties|description)$/,
    read: readFlavors,
  },
  {
    plural: 'server_groups',
    isLike: (entry) => entry.has('policy', 'policies') && entry.has('id'),
    columns: /^(policy|policies|rules|members|project_id|user_id)$/,
    read: readServerGroups,
  },
  {
    plural: 'aggregates',
    isLike: (entry) => entry.has('availability_zone') && entry.has('id'),
    columns: /^(uuid|availability_zone|properties|hosts)$/,
    read: readAggregates,
  },
  { plural: 'inventories', isLike: (entry) => entry.has('resource_class'), read: readInventories },
  {
    plural: 'traits',
    isLike: (entry) => /^(COMPUTE|CUSTOM|HW|MISC|OWNER|STORAGE)_[A-Z\d_]+$/.test(`${entry.value('name')}`),
    columns: /^$/,
    read: readTraits,
  },
  {
    plural: 'resource_providers',
    isLike: (entry) => entry.has('uuid') && entry.has('name') && entry.has('generation'),
    columns: /^(uuid|generation|(root|parent)_provider_uuid)$/,
    read: readProviders,
  },
  {
    plural: 'provider_aggregates',
    isLike: (entry) => entry.has('uuid') && entry.size === 1,
    columns: /^uuid$/,
    read: readMemberships,
  },
];

/** No sheet of hosts has these columns, so a listing that has one is known whatever was added to it. */
const CLIENT_ONLY = ['is_public', 'ephemeral', 'members', 'hosts', 'parent_provider_uuid'];

const kindOf = (entry: Entry) => KINDS.find(({ isLike }) => isLike(entry));

function readAs(
  { plural, read }: Kind,
  entries: Entry[],
  source: Source,
  warnings: Warnings,
  isReply = false,
): Recognised {
  const warn = (message: string) => warnings.add(source.name, message);
  if (entries.length === 0) warn('the list is empty');
  return {
    format: `OpenStack ${plural.replace('_', ' ')}`,
    ...(entries.length > 0 && read(entries, warn, isReply)),
  };
}

/** For the data of a JSON or YAML document. */
export function importOpenStack(
  source: Source,
  json: unknown,
  lineOf: (keys: Keys) => number,
  warnings: Warnings,
): Recognised | undefined {
  const entriesOf = (value: unknown, ...keys: Keys) =>
    [value].flat().map((object, at) => new Entry(source, () => lineOf([...keys, at]), object));

  const first: unknown = [json].flat()[0];
  if (!isObject(first)) return undefined;
  // Placement's reply has the key of Nova's, and bare UUIDs under it.
  const isBare = Object.keys(first).every(
    (key) => key === 'aggregates' || key === 'resource_provider_generation',
  );
  if (isBare && Array.isArray(first.aggregates) && typeof first.aggregates[0] === 'string')
    return importOpenStack(
      source,
      first.aggregates.map((uuid: unknown) => ({ uuid })),
      lineOf,
      warnings,
    );
  const likeness = kindOf(entriesOf(first)[0]!);
  if (likeness)
    return { ...readAs(likeness, entriesOf(json), source, warnings), isPart: !Array.isArray(json) };

  const replies = KINDS.flatMap((kind) =>
    [kind.plural, kind.plural.slice(0, -1)].flatMap((key) => (own(first, key) ? [{ kind, key }] : [])),
  );
  if (replies.length !== 1 || first !== json || own(first, 'hosts')) return undefined;
  const { kind, key } = replies[0]!;
  const entries = entriesOf(asClientRows(key, first[key]), key);
  // A fleet has some of the same keys, but no ids.
  if (key in KIND_DESCRIPTORS && entries[0]?.has('id') === false) return undefined;
  const hasNext = JSON.stringify(own(first, `${key}_links`) ?? '').includes('"next"');
  if (hasNext) warnings.add(source.name, 'this is one page of a longer list; import the next pages with it');
  return { ...readAs(kind, entries, source, warnings, true), isPart: hasNext || key !== kind.plural };
}

/** Placement's replies are not lists of objects, but the client makes them so. */
function asClientRows(key: string, value: unknown): unknown {
  if (key === 'traits') return [value].flat().map((name) => ({ name }));
  if (key !== 'inventories' || !isObject(value)) return value;
  return Object.entries(value).map(([resource_class, fields]) => ({ ...(fields as object), resource_class }));
}

/** A list at the top, or one object with an id. A fleet is neither. */
export const isClientYaml = ({ text }: Source): boolean =>
  /^(\s|---|#.*[\r\n])*- [\w :-]+:\s/.test(text.slice(0, 4096)) || /^id: /m.test(text);

export function importClientYaml(source: Source, warnings: Warnings): Recognised[] {
  if (!isClientYaml(source)) return [];
  return parseYaml(source).flatMap(
    ({ tree, lineOf }) => importOpenStack(source, plainValue(tree), lineOf, warnings) ?? [],
  );
}

function entryOf(source: Source, header: Row, { cells, line }: Row): Entry {
  return new Entry(
    source,
    () => line,
    Object.fromEntries(header.cells.map((title, at) => [title, cells[at]])),
  );
}

export const importClientCsv: Importer = (source, warnings) => {
  const top = topRows(source);
  for (const [at, header] of top.entries()) {
    const kind = kindOf(entryOf(source, header, top[at + 1] ?? header));
    const titles = header.cells.map(foldTitle).filter((title) => !['', 'id', 'name'].includes(title));
    const hasOthers = titles.some((title) => kind?.columns?.test(title) === false);
    if (!kind || (hasOthers && !titles.some((title) => CLIENT_ONLY.includes(title)))) continue;
    const rows = rowsUnder(source, header);
    for (const row of rows) checkWidth(source, header, row);
    return readAs(
      kind,
      rows.map((row) => entryOf(source, header, row)),
      source,
      warnings,
    );
  }
  return undefined;
};

/** A file may hold many tables, as from a loop of `show`. */
export function importClientTables(source: Source, warnings: Warnings): Recognised[] {
  const tables = parseTables(source).map(([header, ...body]) => {
    const rows = body.map(({ cells, line }) => ({
      line,
      cells: cells.map((cell) => (cell === 'None' ? '' : cell)),
    }));
    const isOfOne = header!.cells.map(foldTitle).join() === 'field,value';
    const entries = isOfOne
      ? [new Entry(source, () => header!.line, Object.fromEntries(rows.map(({ cells }) => cells)))]
      : rows.map((row) => entryOf(source, header!, row));
    const kind = kindOf(entries[0] ?? entryOf(source, header!, header!));
    if (!kind) warnings.add(`${source.name}:${header!.line}`, 'this table is not read');
    return { kind, entries, isOfOne };
  });
  return [...groupBy(tables, ({ kind }) => kind)].flatMap(([kind, same]) => {
    const all = same.flatMap(({ entries }) => entries);
    return kind
      ? { ...readAs(kind, all, source, warnings), isPart: same.every(({ isOfOne }) => isOfOne) }
      : [];
  });
}
