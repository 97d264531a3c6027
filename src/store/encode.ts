// A record is JSON tuples beside a binary column of weights. JSON keeps every string and key that a client
// can send (lone surrogates, `__proto__`), and its parser makes strings that hold on to no larger buffer.
import type {
  Claim,
  ClaimDetails,
  Entry,
  GuestSpec,
  ObjectRecord,
  OpenMove,
  Seat,
} from '../model/records.js';
import { BOOT_FROM_VOLUME, FLAVOR_BY_NAME, HEADER_BYTES, IMAGE_BY_NAME, WEIGHT_BYTES } from './tuples.js';
import type { Body, CellTuple, DetailsTuple, Extra, Line, MoveTuple, ObjectTuple } from './tuples.js';
import type { SeatTuple, Section, Text } from './tuples.js';

/** One record of entries with consecutive revisions. Its checksum is left for `seal`. */
export function encodeRecord(entries: readonly Entry[]): Buffer {
  const encoder = new Encoder();
  const sections = entries.map((entry) => encoder.section(entry));
  const body: Body = [entries[0]!.revision, encoder.texts, sections];
  const lines = `${encoder.lines}${JSON.stringify(body)}`;

  const weightCount = entries.reduce((sum, { claims }) => sum + claims.length, 0);
  const bytes = Buffer.allocUnsafe(HEADER_BYTES + weightCount * WEIGHT_BYTES + Buffer.byteLength(lines));
  let at = bytes.writeUInt32LE(weightCount, HEADER_BYTES - 4);
  for (const { claims } of entries) for (const { weight } of claims) at = bytes.writeDoubleLE(weight, at);
  bytes.write(lines, at);
  return bytes;
}

class Encoder {
  readonly texts: string[] = [];
  lines = '';
  private readonly textPlaces = new Map<string, Text>();
  private readonly linePlaces = new Map<object, Line>();

  section({ revision, objects, released, lapsed, claims }: Entry): Section {
    const instances: string[] = [];
    const table: number[] = [];
    const extras: Extra[] = [];
    let [lastHost, hostPlace] = ['', 0];
    for (const claim of claims) {
      if (claim.seat || claim.details) extras.push(this.extra(instances.length, claim));
      // A snapshot has each host's claims together.
      if (claim.host !== lastHost) hostPlace = this.text((lastHost = claim.host));
      const age = revision - claim.revision;
      instances.push(claim.instance);
      table.push(
        hostPlace,
        this.line(claim.spec, specLine),
        this.text(claim.project),
        this.text(claim.zone),
        this.text(claim.group),
        age < 2 ** 30 ? age | 0 : age, // One float would make the whole table floats, which are slow to spell.
      );
    }
    return [objects.map(objectTuple), released, lapsed, instances, table, extras];
  }

  private text(text: string | undefined): Text {
    if (text === undefined) return 0;
    let place = this.textPlaces.get(text);
    if (place === undefined) this.textPlaces.set(text, (place = this.texts.push(text)));
    return place;
  }

  private list(texts: readonly string[]): Text[] {
    return texts.map((text) => this.text(text));
  }

  /** Writes a value that many claims share once, on a line of its own. */
  private line<T extends object>(value: T, lineOf: (value: T) => string): Line {
    let place = this.linePlaces.get(value);
    if (place === undefined) {
      this.linePlaces.set(value, (place = this.linePlaces.size + 1));
      this.lines += `${lineOf(value)}\n`;
    }
    return place;
  }

  private extra(at: number, { seat, details }: Claim): Extra {
    return [at, seat ? this.seat(seat) : null, details ? this.details(details) : null];
  }

  private seat({ cells, emulatorCpus, idleCpus, devices }: Seat): SeatTuple {
    const cellTuples = cells.map(
      ({ hostNode, vcpus, memoryMb, pageKb, pins, floatingVcpus, hostCpus }): CellTuple => [
        hostNode,
        this.text(vcpus),
        memoryMb,
        pageKb,
        pins,
        floatingVcpus,
        this.text(hostCpus),
      ],
    );
    return [cellTuples, emulatorCpus, idleCpus, this.list(devices)];
  }

  private details(details: ClaimDetails): DetailsTuple {
    const { owner, constraints, alternates, expiresAt, cohort, ended, move, retried, hasRun, ...unstored } =
      details;
    unstored satisfies Record<string, never>; // A new field must be given a place here.
    const tuple: DetailsTuple = [
      owner === undefined ? null : this.text(owner),
      constraints ? this.line(constraints, JSON.stringify) : null,
      alternates ? this.list(alternates) : null,
      expiresAt ?? null,
      cohort ? [this.text(cohort[0]), cohort[1]] : null,
      ended ?? null,
      move ? this.move(move) : null,
      retried ? [retried.attempt, this.list(retried.hosts)] : null,
      hasRun ?? null,
    ];
    while (tuple.at(-1) === null) tuple.pop();
    return tuple;
  }

  private move({ kind, host, spec, seat, weight, alternates, openedAt }: OpenMove): MoveTuple {
    return [
      kind,
      this.text(host),
      this.line(spec, specLine),
      seat ? this.seat(seat) : null,
      weight,
      alternates ? this.list(alternates) : null,
      openedAt,
    ];
  }
}

// Specs and their parts never change, and those that many guests share are in nearly every record.
const namedLines = new WeakMap<GuestSpec, string>();
const settingsTexts = new WeakMap<object, string>();

function remembered<K extends object>(texts: WeakMap<K, string>, key: K, write: (key: K) => string): string {
  let text = texts.get(key);
  if (text === undefined) texts.set(key, (text = write(key)));
  return text;
}

function specLine(spec: GuestSpec): string {
  return spec.flavorByName ? remembered(namedLines, spec, writeSpec) : writeSpec(spec);
}

/** A `SpecTuple` as JSON. Inline flavors may all differ in size, but they still share their settings. */
function writeSpec({
  flavor,
  image,
  flavorByName,
  imageByName,
  bootFromVolume,
  resources,
}: GuestSpec): string {
  const { name, vcpus, ram, disk, ephemeral, swap, extra_specs, ...unstored } = flavor;
  unstored satisfies Record<string, never>; // A new field must be given a place here.
  let fields = `"vcpus":${vcpus},"ram":${ram}`;
  if (name !== undefined) fields = `"name":${JSON.stringify(name)},${fields}`;
  if (disk !== undefined) fields += `,"disk":${disk}`;
  if (ephemeral !== undefined) fields += `,"ephemeral":${ephemeral}`;
  if (swap !== undefined) fields += `,"swap":${swap}`;
  if (extra_specs) fields += `,"extra_specs":${remembered(settingsTexts, extra_specs, JSON.stringify)}`;
  const imageText = image ? remembered(settingsTexts, image, JSON.stringify) : null;
  const flags =
    (flavorByName ? FLAVOR_BY_NAME : 0) |
    (imageByName ? IMAGE_BY_NAME : 0) |
    (bootFromVolume ? BOOT_FROM_VOLUME : 0);
  return `[{${fields}},${imageText},${flags},${JSON.stringify(resources)}]`;
}

function objectTuple({ kind, key, generation, value, rank, reporting }: ObjectRecord): ObjectTuple {
  return [kind, key, generation, value ?? null, rank ?? null, reporting ?? null];
}
