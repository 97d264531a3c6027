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
import { compact, textMap, type Scalars } from '../../model/primitives.js';
import type { RequestSpec } from '../../model/request.js';
import { guestTopology } from '../../numa/guest-topology.js';
import { parseSpecs } from './parsed-specs.js';
import type { CompiledRequest } from './compiled-request.js';
import type { RequestClass } from './request-class.js';

/** Parsed extra specs and image properties, with the classes of requests that have them. */
export interface CachedSpecs extends ParsedSpecs {
  readonly serial: number;
  readonly shapesCpus: boolean;
  /** The classes of requests that have nothing but a zone, and of the others. */
  readonly classByZone: Map<string | undefined, RequestClass>;
  readonly classByKey: Map<string, RequestClass>;
}

export interface CachedGuest extends Guest {
  readonly parsed: CachedSpecs;
  /** Its compiled requests. Most inline flavors are seen once, so the first needs no map. */
  first: CompiledRequest | undefined;
  others: Map<RequestClass, CompiledRequest> | undefined;
}

/** The fields of a request that say what its guest is. */
export type GuestFields = Pick<RequestSpec, 'flavor' | 'image' | 'boot_from_volume'>;

/** Recent guests, each in the one slot that its sizes hash to. */
const RECENT_SLOTS = 1 << 12;
const CPU_SHAPE_KEY = /^hw[:_]cpu_(max_)?(sockets|cores|threads)$/;

export class Guests {
  private readonly images = new Map<string, InlineImage>();
  private readonly parsedByImage = new Map<
    InlineImage | undefined,
    Map<InlineFlavor | string, CachedSpecs>
  >();
  private readonly recent = new Array<CachedGuest | undefined>(RECENT_SLOTS).fill(undefined);
  private readonly lastMissed = new Int32Array(RECENT_SLOTS);
  private serials = 0;

  /** `spend` is told roughly how many bytes each new entry keeps. */
  constructor(
    private readonly state: FleetState,
    private readonly policy: Policy,
    private readonly spend: (bytes: number) => void,
  ) {}

  of({
    flavor: flavorGiven,
    image: imageGiven,
    boot_from_volume: bootFromVolume = false,
  }: GuestFields): CachedGuest {
    const flavorByName = typeof flavorGiven === 'string';
    const imageByName = typeof imageGiven === 'string';
    const flavor = flavorByName ? this.named('flavors', flavorGiven) : flavorGiven;
    const image = imageByName ? this.named('images', imageGiven) : imageGiven && this.inlineImage(imageGiven);
    const parsed = this.parsed(
      flavorByName ? flavor : JSON.stringify(flavor.extra_specs ?? 0),
      flavor,
      image,
    );

    const sizes = flavor.vcpus + Math.imul(flavor.ram, 40503) + Math.imul(flavor.disk ?? 0, 7919);
    const slot =
      (parsed.serial * 2 + Number(bootFromVolume) + (flavorByName ? 0 : sizes ^ (sizes >>> 12))) &
      (RECENT_SLOTS - 1);
    const known = this.recent[slot];
    if (known?.parsed === parsed && known.spec.bootFromVolume === bootFromVolume) {
      if (flavorByName || haveSameSizes(known.spec.flavor, flavor)) return known;
    }

    const kept = flavorByName ? flavor : inlineFlavor(flavor, parsed);
    if (parsed.shapesCpus) cpuTopology(kept, image);
    const topology = parsed.topology && guestTopology(parsed.topology, kept);
    const { devices } = parsed;
    const packing = this.policy.packing_host_numa_cells_allocation_strategy;
    const hardware = topology || devices.length > 0 ? { topology, devices, packing } : undefined;
    const resources = resourcesFor(kept, parsed, hardware?.topology, bootFromVolume);
    const spec = { flavor: kept, image, flavorByName, imageByName, bootFromVolume, resources };
    const guest = { parsed, spec, hardware, first: undefined, others: undefined };
    // Kept only when it comes again, so that what is compiled for a size met once is collected young.
    const mark = sizes + parsed.serial;
    if (flavorByName || this.lastMissed[slot] === (mark | 0)) this.recent[slot] = guest;
    this.lastMissed[slot] = mark;
    return guest;
  }

  private named<K extends 'flavors' | 'images'>(kind: K, name: string) {
    const found = this.state.get(kind, name);
    if (found === undefined) throw notFound(KIND_DESCRIPTORS[kind].noun, KIND_DESCRIPTORS[kind].noun, name);
    return found;
  }

  private inlineImage(given: InlineImage): InlineImage {
    const key = JSON.stringify(given);
    if (!this.images.has(key)) {
      this.images.set(key, deepFreeze(within('image', () => normalImage(given))));
      this.spend(key.length * 4);
    }
    return this.images.get(key)!;
  }

  /** A named flavor is its own key, so editing it leaves the old entry unused. */
  private parsed(
    key: InlineFlavor | string,
    flavor: InlineFlavor,
    image: InlineImage | undefined,
  ): CachedSpecs {
    const known = this.parsedByImage.get(image)?.get(key);
    if (known) return known;
    const read = parseSpecs(
      normalSettings(flavor.extra_specs ?? {}, 'flavor.extra_specs'),
      image,
      this.policy,
    );
    const { specs, properties } = read.settings;
    const parsed = {
      ...read,
      serial: this.serials++,
      shapesCpus: Object.keys({ ...specs, ...properties }).some((each) => CPU_SHAPE_KEY.test(each)),
      classByZone: new Map(),
      classByKey: new Map(),
    };
    this.parsedByImage.set(image, (this.parsedByImage.get(image) ?? new Map()).set(key, parsed));
    this.spend(2000 + 4 * JSON.stringify([specs, properties]).length);
    return parsed;
  }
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
  return Object.freeze(resources);
}
