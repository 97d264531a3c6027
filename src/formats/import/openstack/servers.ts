import { unlessEmpty } from '../../../fleet/host-form.js';
import { quote } from '../../../model/errors.js';
import { compact } from '../../../model/values.js';
import type { Findings, Server } from '../findings.js';
import type { Warn } from '../warnings.js';
import type { Entry } from './entry.js';
import { sizesOf } from './flavors.js';

/** In these states a server holds nothing on any host. */
const GONE = ['DELETED', 'SHELVED_OFFLOADED'];
export const MOVING_STATUSES = ['MIGRATING', 'RESIZE', 'VERIFY_RESIZE', 'REVERT_RESIZE'];
const ON_VOLUME = /^(N\/A ?\(booted ?from ?volume\))?$/;
const PINNED = 'pinned_availability_zone';

export function readServers(entries: Entry[], warn: Warn, isReply: boolean): Findings {
  // Some clients print an empty column even where Nova is too old to fill it.
  const knowsPins = entries.some((entry) => (isReply ? entry.has(PINNED) : entry.value(PINNED)));
  if (!knowsPins && entries.some((entry) => entry.value('availability_zone'))) {
    warn(
      'it does not say which servers asked for their zone, so each must stay in its own; microversion 2.96 says it',
    );
  }
  const servers = entries.flatMap((entry) => {
    const instance = entry.text('id') ?? entry.missing('id');
    const status = entry.text('status')?.toUpperCase() ?? '';
    if (GONE.includes(status)) {
      warn(`servers that are ${status} hold nothing, and are left out`);
      return [];
    }
    if (MOVING_STATUSES.includes(status))
      warn(`${quote(instance)} is moving; only its claim on one host is recorded`);
    return [serverOf(instance, entry, knowsPins)];
  });
  return { servers };
}

function serverOf(instance: string, entry: Entry, knowsPins: boolean): Server {
  const { group, ...hints } = entry.map('scheduler_hints');
  return compact({
    instance,
    host: entry.text('hypervisor_hostname', 'host'),
    flavor: flavorOf(entry),
    ...imageOf(entry),
    project: entry.text('tenant_id', 'project_id'),
    availability_zone: entry.text(knowsPins ? PINNED : 'availability_zone'),
    group: entry.list('server_groups')[0] ?? wordsOf(group)[0],
    hints: unlessEmpty(hintsOf(hints)),
  });
}

/** `server show` prints "name (id)". */
function nameAndId(text: string): string[] {
  const at = text.lastIndexOf(' (');
  return at > 0 && text.endsWith(')') ? [text.slice(0, at), text.slice(at + 2, -1)] : [text];
}

function flavorOf(entry: Entry): Server['flavor'] {
  if (entry.mapIfAny('flavor')) {
    const flavor = entry.child('flavor');
    if (flavor.value('vcpus') === undefined) return wordsOf(flavor.text('id'));
    const sizes = sizesOf(flavor);
    // As text, the copy has its specs among its other fields.
    const flat = Object.entries(entry.settings('flavor')).flatMap(([key, value]) =>
      key.startsWith('extra_specs.') ? [[key.slice('extra_specs.'.length), value] as const] : [],
    );
    const extra_specs = sizes.extra_specs ?? unlessEmpty(Object.fromEntries(flat));
    return compact({ name: flavor.text('original_name', 'name'), ...sizes, extra_specs });
  }
  const name = entry.text('flavor_name', 'flavor');
  return [...new Set([...wordsOf(entry.text('flavor_id')), ...(name ? [name, ...nameAndId(name)] : [])])];
}

/** An image goes by its id, as in Nova's `isolated_images`. */
function imageOf(entry: Entry): Pick<Server, 'image' | 'boot_from_volume'> {
  if (entry.mapIfAny('image')) {
    const image = entry.child('image');
    if (image.value('id') === undefined) return { boot_from_volume: true };
    return {
      image: compact({ name: image.text('id'), properties: unlessEmpty(image.settings('properties')) }),
    };
  }
  if (!entry.has('image_id', 'image')) return {};
  const text = entry.text('image_id', 'image') ?? '';
  return ON_VOLUME.test(text) ? { boot_from_volume: true } : { image: { name: nameAndId(text).at(-1) } };
}

export function hintsOf(given: Record<string, unknown>): NonNullable<Server['hints']> {
  const { same_host, different_host, query, build_near_host_ip, cidr, ...others } = given;
  const custom = Object.entries(others).map(([key, value]) => [key, wordsOf(value).join()] as const);
  return compact({
    same_host: unlessEmpty(wordsOf(same_host)),
    different_host: unlessEmpty(wordsOf(different_host)),
    query: wordsOf(query)[0],
    build_near_host_ip: wordsOf(build_near_host_ip)[0],
    cidr: wordsOf(cidr)[0],
    custom: unlessEmpty(Object.fromEntries(custom)),
  });
}

/** Nova may give any hint as a list. */
function wordsOf(value: unknown): string[] {
  return [value ?? []].flat().map((each) => (typeof each === 'string' ? each : JSON.stringify(each)));
}
