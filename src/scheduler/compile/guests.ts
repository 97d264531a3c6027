// Flavors and images, resolved to guests. Reading extra specs is the costly part of a request, so each
// distinct set is read once, and like guests share their objects all the way into the ledger.
import { Buffer } from 'node:buffer';
import { deepFreeze } from '../../fleet/dictionary.js';
import type { FleetState } from '../../fleet/state.js';
import type { ParsedSpecs, Guest } from '../../filters/request.js';
import { cpuTopology } from '../../model/cpu-topology.js';
import { invalid, notFound, tooLarge, within } from '../../model/errors.js';
import { KIND_DESCRIPTORS, type InlineFlavor, type InlineImage } from '../../model/fleet.js';
import { LIMITS } from '../../model/limits.js';
import type { Policy } from '../../model/policy.js';
import { textMap, type Scalars } from '../../model/primitives.js';
import { ValueMap } from '../../model/value-map.js';
import { compact } from '../../model/values.js';
import type { Constraints, RequestSpec } from '../../model/request.js';
import { guestTopology, type GuestTopology } from '../../numa/guest-topology.js';
import { parseSpecs } from './parsed-specs.js';
import type { CompiledRequest } from './compiled-request.js';
import type { KnownTerms } from './dataset-terms.js';
import type { RequestClass } from './request-class.js';

/** Parsed extra specs and image properties, with the classes of requests that have them. */
export interface CachedSpecs extends ParsedSpecs {
  readonly serial: number;
  readonly shapesCpus: boolean;
  /** The classes of requests that have nothing but a zone, and of the others. */
  readonly classByZone: Map<string | undefined, RequestClass>;
  readonly classByKey: Map<string, RequestClass>;
  /** The same as `classByZone`, for the constraints that were last asked for. */
  last?: Pick<CachedSpecs, 'classByZone'> & { constraints: Constraints; terms: KnownTerms | undefined };
}

export interface CachedGuest extends Guest {
  readonly parsed: CachedSpecs;
  /** Its compiled requests. Most inline flavors are seen once, so the first needs no map. */
  first: CompiledRequest | undefined;
  others: Map<RequestClass, CompiledRequest> | undefined;
}

/** The fields of a request that say what its guest is. */
export type GuestFields = Pick<RequestSpec, 'flavor' | 'image' | 'boot_from_volume'>;

/** What is kept for one image, or for none. A named flavor is its own key, so editing it leaves the old entry unused. */
interface ForImage {
  readonly parsed: ValueMap<CachedSpecs>;
  /** The guests that boot from a local disk, and those that boot from a volume. */
  readonly named: readonly [Map<InlineFlavor, CachedGuest>, Map<InlineFlavor, CachedGuest>];
}

const GUEST_BYTES = 2000;
/** What settings take once they are parsed and made a key. */
const BYTES_PER_JSON_BYTE = 8;
const BYTES_PER_SETTING = 900;
/** A topology lists its vCPUs, so those of larger guests are not kept. */
const MOST_KEPT_VCPUS = 256;
/** Recent guests of inline flavors, each in the one slot that its sizes hash to. */
const RECENT_SLOTS = 1 << 12;
const CPU_SHAPE_KEY = /^hw[:_]cpu_(max_)?(sockets|cores|threads)$/;

export class Guests {
  private readonly images = new ValueMap<InlineImage>();
  private readonly byImage = new Map<InlineImage | undefined, ForImage>();
  private readonly topologies = new ValueMap<GuestTopology>();
  private readonly recent = new Array<CachedGuest | undefined>(RECENT_SLOTS).fill(undefined);
  /** For each slot, a hash of the guest that it has, and of the last that it did not have. */
  private readonly keptMarks = new Int32Array(RECENT_SLOTS);
  private readonly lastMet = new Int32Array(RECENT_SLOTS);
  private serials = 0;

  /** `spend` is told roughly how many bytes each new entry keeps. */
  constructor(
    private readonly state: FleetState,
    private readonly policy: Policy,
    private readonly spend: (bytes: number) => void,
  ) {}

  of({ flavor, image: given, boot_from_volume: bootFromVolume = false }: GuestFields): CachedGuest {
    const named = typeof flavor === 'string' ? this.named('flavors', flavor) : undefined;
    const imageByName = typeof given === 'string';
    const image = imageByName ? this.named('images', given) : given && this.inlineImage(given);
    let kept = this.byImage.get(image);
    if (!kept) this.byImage.set(image, (kept = { parsed: new ValueMap(), named: [new Map(), new Map()] }));
    if (named === undefined) {
      const inline = flavor as InlineFlavor;
      return this.ofInline(inline, this.parsed(kept, inline, image), imageByName, bootFromVolume);
    }

    const guests = kept.named[bootFromVolume ? 1 : 0];
    let guest = guests.get(named);
    if (guest === undefined) {
      guest = this.make(named, this.parsed(kept, named, image), true, imageByName, bootFromVolume);
      guests.set(named, shared(guest));
      this.spend(GUEST_BYTES);
    }
    return guest;
  }

  private ofInline(flavor: InlineFlavor, parsed: CachedSpecs, imageByName: boolean, bootFromVolume: boolean) {
    const sizes = flavor.vcpus + Math.imul(flavor.ram, 40503) + Math.imul(flavor.disk ?? 0, 7919);
    const slot = (parsed.serial * 2 + Number(bootFromVolume) + (sizes ^ (sizes >>> 12))) & (RECENT_SLOTS - 1);
    const mark = (sizes + parsed.serial) | 0;
    const isRepeated = this.lastMet[slot] === mark;
    const known = this.keptMarks[slot] === mark ? this.recent[slot] : undefined;
    if (known?.parsed === parsed && known.spec.bootFromVolume === bootFromVolume)
      if (haveSameSizes(known.spec.flavor, flavor)) return known;

    const guest = this.make(inlineFlavor(flavor, parsed), parsed, false, imageByName, bootFromVolume);
    this.lastMet[slot] = mark;
    // Kept only when it comes again, so that what is compiled for a size met once is collected young.
    if (isRepeated) [this.recent[slot], this.keptMarks[slot]] = [shared(guest), mark];
    return guest;
  }

  private make(
    kept: InlineFlavor,
    parsed: CachedSpecs,
    flavorByName: boolean,
    imageByName: boolean,
    bootFromVolume: boolean,
  ): CachedGuest {
    const { image } = parsed;
    if (parsed.shapesCpus) cpuTopology(kept, image);
    const topology = parsed.topology && this.topologyOf(parsed, kept);
    const { devices } = parsed;
    const packing = this.policy.packing_host_numa_cells_allocation_strategy;
    const hardware = topology || devices.length > 0 ? { topology, devices, packing } : undefined;
    const resources = resourcesFor(kept, parsed, hardware?.topology, bootFromVolume);
    const spec = { flavor: kept, image, flavorByName, imageByName, bootFromVolume, resources };
    return { parsed, spec, hardware, first: undefined, others: undefined };
  }

  private topologyOf({ serial, topology: rules }: CachedSpecs, flavor: InlineFlavor): GuestTopology {
    if (flavor.vcpus > MOST_KEPT_VCPUS) return guestTopology(rules!, flavor);
    const key = [serial, flavor.vcpus, flavor.ram];
    const known = this.topologies.get(key);
    if (known) return known;
    const topology = guestTopology(rules!, flavor);
    if (this.topologies.size === RECENT_SLOTS) this.topologies.clear();
    return this.topologies.add(key, topology);
  }

  private named<K extends 'flavors' | 'images'>(kind: K, name: string) {
    const found = this.state.get(kind, name);
    if (found === undefined) throw notFound(KIND_DESCRIPTORS[kind].noun, KIND_DESCRIPTORS[kind].noun, name);
    return found;
  }

  private inlineImage(given: InlineImage): InlineImage {
    const known = this.images.get(given);
    if (known) return known;
    const image = deepFreeze(within('image', () => normalImage(given)));
    this.spend(BYTES_PER_JSON_BYTE * JSON.stringify(image).length);
    return this.images.add(given, image);
  }

  private parsed(kept: ForImage, flavor: InlineFlavor, image: InlineImage | undefined): CachedSpecs {
    const known = kept.parsed.get(flavor.extra_specs);
    if (known) return known;
    const read = parseSpecs(
      normalSettings(flavor.extra_specs ?? {}, 'flavor.extra_specs'),
      image,
      this.policy,
      this.state.providers,
    );
    const { specs, properties } = read.settings;
    const keys = Object.keys({ ...specs, ...properties });
    const parsed = {
      ...read,
      serial: this.serials++,
      shapesCpus: keys.some((each) => CPU_SHAPE_KEY.test(each)),
      classByZone: new Map(),
      classByKey: new Map(),
      last: undefined,
    };
    const jsonBytes = JSON.stringify([specs, properties]).length;
    this.spend(2000 + BYTES_PER_SETTING * keys.length + BYTES_PER_JSON_BYTE * jsonBytes);
    return kept.parsed.add(flavor.extra_specs, parsed);
  }
}

/** Callers are handed its resources. */
function shared(guest: CachedGuest): CachedGuest {
  Object.freeze(guest.spec.resources);
  return guest;
}

export function normalImage<T extends InlineImage>(image: T): T {
  return compact({
    ...image,
    properties: image.properties && normalSettings(image.properties, 'properties'),
  });
}

export function normalSettings(given: Scalars, path: string): Record<string, string> {
  const settings = textMap(given);
  if (Buffer.byteLength(JSON.stringify(settings)) <= LIMITS.settings_bytes) return settings;
  throw tooLarge(path, `these may take at most ${LIMITS.settings_bytes} bytes as JSON`);
}

export function haveSameSizes(a: InlineFlavor, b: InlineFlavor): boolean {
  return (
    a.vcpus === b.vcpus &&
    a.ram === b.ram &&
    (a.disk ?? 0) === (b.disk ?? 0) &&
    (a.ephemeral ?? 0) === (b.ephemeral ?? 0) &&
    (a.swap ?? 0) === (b.swap ?? 0) &&
    a.name === b.name
  );
}

function inlineFlavor(
  { name, vcpus, ram, disk, ephemeral, swap, extra_specs }: InlineFlavor,
  { settings }: ParsedSpecs,
) {
  const flavor: InlineFlavor = { vcpus, ram, disk: disk ?? 0 };
  if (extra_specs !== undefined) flavor.extra_specs = settings.specs;
  if (name !== undefined) flavor.name = name;
  if (ephemeral) flavor.ephemeral = ephemeral;
  if (swap) flavor.swap = swap;
  return flavor;
}

/** What Placement is asked for. `resources:X` replaces the flavor's own amount, and 0 removes it. */
function resourcesFor(
  { vcpus, ram, disk = 0, ephemeral = 0, swap = 0 }: InlineFlavor,
  { placement: { amounts }, extraResources }: ParsedSpecs,
  topology: NonNullable<Guest['hardware']>['topology'],
  bootFromVolume: boolean,
): Readonly<Record<string, number>> {
  const resources: Record<string, number> = {};
  if (topology?.pins) {
    const pinned = topology.cells.reduce((sum, cell) => sum + cell.pinned.length, 0);
    if (pinned < vcpus) resources.VCPU = vcpus - pinned;
    resources.PCPU = pinned + Number(topology.isolatesEmulator);
    const stated = amounts.get('PCPU');
    if (stated?.amount && stated.amount !== resources.PCPU) {
      throw stated.setting.invalid(
        `must be ${resources.PCPU}: the flavor's vCPUs, and one for an isolated emulator`,
      );
    }
  } else if (amounts.size === 0 || !(amounts.has('VCPU') || amounts.has('PCPU'))) {
    resources.VCPU = vcpus;
  }
  if (!amounts.has('MEMORY_MB')) resources.MEMORY_MB = ram;
  const diskGb = (bootFromVolume ? 0 : disk) + ephemeral + Math.ceil(swap / 1024);
  if (diskGb > 0 && !amounts.has('DISK_GB')) resources.DISK_GB = diskGb;
  for (const name in extraResources) resources[name] = extraResources[name]!;
  if (amounts.size > 0) {
    for (const [name, { amount }] of amounts) if (amount > 0) resources[name] = amount;
    if (Object.keys(resources).length === 0)
      throw invalid('flavor.extra_specs', 'the flavor asks for no resource at all');
  }
  return resources;
}
