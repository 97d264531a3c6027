// The lists that Nova and Glance can only give whole.
import { unlessEmpty } from '../fleet/host-form.js';
import type { Flavor, GroupPolicy, Image, InlineFlavor } from '../model/fleet.js';
import { MAP_KEY } from '../model/primitives.js';
import { compact } from '../model/values.js';
import type { Cloud } from './cloud.js';
import { cloudFailure } from './http.js';

export interface Hypervisor {
  /** Also its provider's. */
  id: string;
  hypervisor_hostname: string;
  hypervisor_type?: string;
  hypervisor_version?: number;
  host_ip?: string | null;
  cpu_info?: Record<string, unknown>;
  service: { host: string };
}

export interface ComputeService {
  id: string;
  host: string;
  status: string;
  state: string;
  forced_down: boolean;
  disabled_reason: string | null;
}

export interface NovaAggregate {
  uuid: string;
  name: string;
  availability_zone: string | null;
  hosts: string[];
  metadata: Record<string, string>;
}

export interface NovaGroup {
  id: string;
  policy: GroupPolicy;
  rules?: { max_server_per_host?: number | string };
  members: string[];
}

/** In the list of flavors, or as a server holds it. */
export interface NovaFlavor {
  name?: string;
  original_name?: string;
  vcpus: number;
  ram: number;
  disk: number;
  ephemeral?: number;
  'OS-FLV-EXT-DATA:ephemeral'?: number;
  swap: number;
  extra_specs?: Record<string, string>;
}

/** Later microversions drop `cpu_info`. */
const WITH_CPU_INFO = 87;
const MOST_RESTARTS = 3;
/** What Glance says of an image beside its properties. */
const IMAGE_FIELD =
  /^(id|name|status|visibility|protected|checksum|owner|size|virtual_size|tags|self|file|schema|stores|locations|direct_url|(created|updated)_at|min_(disk|ram)|(disk|container)_format|os_(hidden|hash_\w+|glance_\w+))$/;
/** Any project can make an image, and a key that billet refuses would fail the whole reading. */
const IS_KEY = new RegExp(MAP_KEY);
/** A longer property is a description, a signature or the like, and could put its image over billet's limit. */
const LONGEST_PROPERTY = 1024;

export const readHypervisors = (cloud: Cloud) =>
  cloud.all<Hypervisor>('compute', '/os-hypervisors/detail', 'hypervisors', WITH_CPU_INFO);

export const readAggregates = (cloud: Cloud) =>
  cloud.get<NovaAggregate[]>('compute', '/os-aggregates', 'aggregates');

/** Nova leaves a cell that is down out of its lists in silence. Only here does it say so. */
export async function readServices(cloud: Cloud): Promise<ComputeService[]> {
  const services = await cloud.get<ComputeService[]>(
    'compute',
    '/os-services?binary=nova-compute',
    'services',
  );
  const unknown = services.find(({ status }) => status === 'UNKNOWN');
  if (unknown)
    throw cloudFailure(`Nova cannot reach the cell of ${unknown.host}, so its lists are not whole`);
  return services;
}

export async function readFlavors(cloud: Cloud): Promise<Flavor[]> {
  const flavors = await cloud.all<NovaFlavor>('compute', '/flavors/detail?is_public=None', 'flavors');
  return flavors.map((flavor) => flavorOf(flavor) as Flavor);
}

export function flavorOf(flavor: NovaFlavor): InlineFlavor {
  return compact({
    name: flavor.original_name ?? flavor.name,
    vcpus: flavor.vcpus,
    ram: flavor.ram,
    disk: flavor.disk,
    ephemeral: (flavor.ephemeral ?? flavor['OS-FLV-EXT-DATA:ephemeral']) || undefined,
    swap: flavor.swap || undefined,
    extra_specs: unlessEmpty(flavor.extra_specs),
  });
}

/** Groups are paged by offset, so a deletion could hide one. Each page overlaps the last, to show that none did. */
export async function readGroups(cloud: Cloud): Promise<NovaGroup[]> {
  const pageAt = (offset: number) =>
    cloud.get<NovaGroup[]>('compute', `/os-server-groups?all_projects=1&offset=${offset}`, 'server_groups');
  for (let restarts = 0; restarts <= MOST_RESTARTS; restarts++) {
    let groups = await pageAt(0);
    const overlap = groups.length > 1 ? 1 : 0;
    for (;;) {
      const page = await pageAt(groups.length - overlap);
      if (overlap && page[0]?.id !== groups.at(-1)!.id) break;
      if (page.length === overlap) return groups;
      groups = groups.concat(page.slice(overlap));
    }
  }
  throw cloudFailure('the server groups kept changing while they were read');
}

/** An image goes by its id, since names repeat. */
export async function readImages(cloud: Cloud): Promise<Image[]> {
  type Found = { id: string; disk_format?: string | null } & Record<string, unknown>;
  const list = (query: string) =>
    cloud.all<Found>('image', `/v2/images?visibility=all&limit=1000${query}`, 'images');
  // An image that has been superseded is often hidden, while its servers run on.
  const images = (await list('')).concat(await list('&os_hidden=true'));
  return images.map((image) => {
    const stated = Object.entries(image).filter(
      ([key, value]) =>
        typeof value === 'string' &&
        value.length <= LONGEST_PROPERTY &&
        IS_KEY.test(key) &&
        !IMAGE_FIELD.test(key),
    );
    const properties = unlessEmpty(Object.fromEntries(stated) as Record<string, string>);
    return compact({ name: image.id, disk_format: image.disk_format ?? undefined, properties });
  });
}
