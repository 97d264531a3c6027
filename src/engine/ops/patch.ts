import type { Static } from '@sinclair/typebox';
import { checkStatedHost } from '../../fleet/host-form.js';
import type { Arguments, PatchControls, Result } from '../../model/ops.js';
import { conflict, invalid, notFound, quote } from '../../model/errors.js';
import { keyOfName, KIND_DESCRIPTORS, KINDS, type FleetObject, type Kind } from '../../model/fleet.js';
import { Inventory, type Host } from '../../model/host.js';
import { own } from '../../model/values.js';
import type { Steps } from '../../model/steps.js';
import { didYouMean } from '../../model/suggest.js';
import { validator, withoutNil } from '../../model/validate.js';
import type { Core } from '../core.js';
import { commitEditsInSteps, putOf } from '../edits/commit.js';
import { rowCalled } from '../host-choice.js';
import { listed } from '../listed.js';

type Fields = Record<string, unknown>;

const validObject = new Map(KINDS.map((kind) => [kind, validator(KIND_DESCRIPTORS[kind].schema)]));

const INVENTORY_FIELDS = Object.keys(Inventory.properties);

const isMap = (value: unknown): value is Fields =>
  typeof value === 'object' && value !== null && !Array.isArray(value) && !ArrayBuffer.isView(value);

/** Maps are merged key by key, at any depth. Anything else is replaced. */
export function merged<T extends object>(old: T, changes: object): T {
  const entries = Object.entries(changes).map(([key, value]: [string, unknown]) => {
    const before = own(old as Fields, key);
    return [key, isMap(before) && isMap(value) ? merged(before, value) : value];
  });
  return { ...old, ...Object.fromEntries(entries) } as T;
}

export function* patch(core: Core, args: Arguments<'patch'>): Steps<Result<'patch'>> {
  const {
    kind,
    name,
    namespace,
    if_generation,
    unset = [],
    ...rest
  } = withoutNil(args) as Static<typeof PatchControls>;
  const { add_hosts, remove_hosts, add_traits, remove_traits, ...fields } = rest;
  if (namespace !== undefined && kind !== 'datasets')
    throw invalid('namespace', 'only a dataset has a namespace');
  const ownName = kind === 'hosts' ? core.hosts.names[rowCalled(core, name, 'name')]! : name;
  const key = namespace === undefined ? keyOfName(kind, ownName) : `${namespace}/${name}`;
  const old = core.state.record(kind, key);
  if (old === undefined) throw notFound('name', KIND_DESCRIPTORS[kind].noun, key);
  if (if_generation !== undefined && if_generation !== old.generation) {
    throw conflict(
      'stale_generation',
      `${quote(key)} is now at generation ${old.generation}`,
      'if_generation',
    );
  }

  const isEnabling = (fields as Fields).enabled === true;
  const object = merged(
    without(kind, old.value!, isEnabling && kind === 'hosts' ? [...unset, 'disabled_reason'] : unset),
    fields,
  );
  changeMembers(kind, object, 'hosts', add_hosts, remove_hosts);
  changeMembers(kind, object, 'traits', add_traits, remove_traits);
  const valid = validObject.get(kind)!(object) as FleetObject<Kind>;
  if (kind === 'hosts') {
    const { inventory, devices, numa } = valid as Host;
    checkStatedHost({
      ...('inventory' in fields && { inventory }),
      ...('devices' in fields && { devices, numa }),
    });
  }
  yield* commitEditsInSteps(core, [putOf(kind, valid, '')]);
  return listed(core, kind, key);
}

function without(kind: Kind, old: object, unset: readonly string[]): Fields {
  const object = (unset.length > 0 ? structuredClone(old) : { ...old }) as Fields;
  const known = Object.keys(KIND_DESCRIPTORS[kind].schema.properties).filter(
    (field) => field !== 'name' && field !== 'namespace',
  );
  for (const [at, path] of unset.entries()) {
    const [field = '', ...keys] = path.split('.');
    if (!known.includes(field))
      throw invalid(`unset[${at}]`, `${quote(field)} cannot be unset${didYouMean(field, known)}`);
    if (keys.length > 0 && object[field] !== undefined && !isMap(object[field])) {
      throw invalid(`unset[${at}]`, `${field} is not a map`);
    }
    const [, detail] = field === 'inventory' ? keys : [];
    if (detail !== undefined && !INVENTORY_FIELDS.includes(detail)) {
      throw invalid(
        `unset[${at}]`,
        `an inventory has no ${quote(detail)}${didYouMean(detail, INVENTORY_FIELDS)}`,
      );
    }
    deleteAt(object, path);
  }
  return object;
}

/** A key may have dots of its own, as labels do, so the whole path is tried before its first part. */
function deleteAt(map: Fields, path: string): void {
  const dot = path.indexOf('.');
  const inner = dot < 0 || Object.hasOwn(map, path) ? undefined : own(map, path.slice(0, dot));
  if (isMap(inner)) deleteAt(inner, path.slice(dot + 1));
  else delete map[path];
}

function changeMembers(
  kind: Kind,
  object: Fields,
  members: 'hosts' | 'traits',
  added?: string[],
  removed?: string[],
): void {
  if ((added ?? removed) === undefined) return;
  const field =
    members === 'hosts'
      ? KIND_DESCRIPTORS[kind].hostList
      : members in KIND_DESCRIPTORS[kind].schema.properties
        ? members
        : undefined;
  if (field === undefined)
    throw invalid(`${added ? 'add' : 'remove'}_${members}`, `this does not apply to ${kind}`);
  const current = object[field] ?? [];
  const leaving = new Set<unknown>(removed);
  if (Array.isArray(current))
    object[field] = [...current.filter((each) => !leaving.has(each)), ...(added ?? [])];
}
