// JSON from OpenStack: an API's reply, or what `openstack ... list` or `show` prints with -f json.
import { OBJECT_SCHEMAS } from '../../../model/fleet.js';
import { own } from '../../../model/primitives.js';
import type { Source } from '../../source.js';
import type { Keys } from '../../tree.js';
import type { Findings, Recognised } from '../findings.js';
import { isObject } from '../values.js';
import type { Warn, Warnings } from '../warnings.js';
import { readAggregates } from './aggregates.js';
import { Entry } from './entry.js';
import { readFlavors } from './flavors.js';
import { readHypervisors } from './hypervisors.js';
import { readInventories, readTraits } from './placement.js';
import { readServerGroups } from './server-groups.js';
import { readServers } from './servers.js';

interface Kind {
  /** The API puts a list under this key, and one object under its singular. */
  plural: string;
  /** The client prints no such key, so its objects are known by their fields. */
  isLike(entry: Entry): boolean;
  read(entries: Entry[], warn: Warn): Findings;
}

const KINDS: Kind[] = [
  {
    plural: 'servers',
    isLike: (entry) => entry.has('flavor', 'flavor_name', 'flavor_id') && entry.has('id'),
    read: readServers,
  },
  { plural: 'hypervisors', isLike: (entry) => entry.has('hypervisor_hostname'), read: readHypervisors },
  { plural: 'flavors', isLike: (entry) => entry.has('ram') && entry.has('id'), read: readFlavors },
  {
    plural: 'server_groups',
    isLike: (entry) => entry.has('policy', 'policies') && entry.has('id'),
    read: readServerGroups,
  },
  {
    plural: 'aggregates',
    isLike: (entry) => entry.has('availability_zone') && entry.has('id'),
    read: readAggregates,
  },
  { plural: 'inventories', isLike: (entry) => entry.has('resource_class'), read: readInventories },
  {
    plural: 'traits',
    isLike: (entry) => /^(COMPUTE|CUSTOM|HW|MISC|OWNER|STORAGE)_[A-Z\d_]+$/.test(`${entry.value('name')}`),
    read: readTraits,
  },
];

export function importOpenStack(
  source: Source,
  json: unknown,
  lineOf: (keys: Keys) => number,
  warnings: Warnings,
): Recognised | undefined {
  const warn = (message: string) => warnings.add(source.name, message);
  const entriesOf = (value: unknown, ...keys: Keys) =>
    [value].flat().map((object, at) => new Entry(source, () => lineOf([...keys, at]), object));
  const readAs = ({ plural, read }: Kind, entries: Entry[]) => ({
    format: `OpenStack ${plural.replace('_', ' ')}`,
    ...read(entries, warn),
  });

  const first: unknown = [json].flat()[0];
  if (!isObject(first)) return undefined;
  const likeness = KINDS.find(({ isLike }) => isLike(entriesOf(first)[0]!));
  if (likeness) return readAs(likeness, entriesOf(json));

  const replies = KINDS.flatMap((kind) =>
    [kind.plural, kind.plural.slice(0, -1)].flatMap((key) => (own(first, key) ? [{ kind, key }] : [])),
  );
  if (replies.length !== 1 || first !== json || own(first, 'hosts')) return undefined;
  const { kind, key } = replies[0]!;
  const entries = entriesOf(asClientRows(key, first[key]), key);
  // A fleet has some of the same keys, but no ids.
  if (key in OBJECT_SCHEMAS && entries[0]?.has('id') === false) return undefined;
  if (JSON.stringify(own(first, `${key}_links`) ?? '').includes('"next"')) {
    warn('this is one page of a longer list; import the next pages with it');
  }
  return readAs(kind, entries);
}

/** Placement's replies are not lists of objects, but the client makes them so. */
function asClientRows(key: string, value: unknown): unknown {
  if (key === 'traits') return [value].flat().map((name) => ({ name }));
  if (key !== 'inventories' || !isObject(value)) return value;
  return Object.entries(value).map(([resource_class, fields]) => ({ ...(fields as object), resource_class }));
}
