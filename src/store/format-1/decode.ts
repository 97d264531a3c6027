import { compact } from '../../model/values.js';
import { Claim } from '../../model/records.js';
import type { ClaimDetails, Entry, GuestSpec, OpenMove, HardwareAssignment } from '../../model/records.js';
import type { Constraints } from '../../model/request.js';
import { CHECKSUM_BYTES, objectOf } from '../record.js';
import { BOOT_FROM_VOLUME, CELLS_PER_CLAIM, FLAVOR_BY_NAME, IMAGE_BY_NAME } from './tuples.js';
import { WEIGHT_BYTES } from './tuples.js';
import type { Body, DetailsTuple, Line, MoveTuple } from './tuples.js';
import type { HardwareTuple, Section, SpecTuple, Text } from './tuples.js';

const NEWLINE = 0x0a;
const HEADER_BYTES = CHECKSUM_BYTES + 4;

/** The header's second word counts the weights. Lines of JSON follow those, of which the last is the body. */
export function decodeFormat1(bytes: Buffer): Entry[] {
  let at = HEADER_BYTES + bytes.readUInt32LE(CHECKSUM_BYTES) * WEIGHT_BYTES;
  const lines: (GuestSpec | Constraints | undefined)[] = [undefined];
  for (let end; (end = bytes.indexOf(NEWLINE, at)) >= 0; at = end + 1) {
    const parsed: unknown = JSON.parse(bytes.toString('utf8', at, end));
    lines.push(Array.isArray(parsed) ? specOf(parsed as unknown as SpecTuple) : (parsed as Constraints));
  }
  const [firstRevision, texts, sections] = JSON.parse(bytes.toString('utf8', at)) as Body;
  const decoder = new Decoder([undefined, ...texts], lines);
  return sections.map((section, index) => decoder.entry(firstRevision + index, section, bytes));
}

class Decoder {
  private nextWeightAt = HEADER_BYTES;

  constructor(
    private readonly texts: readonly (string | undefined)[],
    private readonly lines: readonly (GuestSpec | Constraints | undefined)[],
  ) {}

  entry(revision: number, section: Section, bytes: Buffer): Entry {
    const [objects, released, lapsed, instances, table, extras] = section;
    const { texts } = this;
    let nextExtra = 0;
    const claims = instances.map((instance, index) => {
      const at = index * CELLS_PER_CLAIM;
      const extra = nextExtra < extras.length && extras[nextExtra]![0] === index && extras[nextExtra++];
      const weight = bytes.readDoubleLE(this.nextWeightAt);
      this.nextWeightAt += WEIGHT_BYTES;
      return new Claim(
        instance,
        texts[table[at]!]!,
        revision - table[at + 5]!,
        weight,
        this.spec(table[at + 1]!),
        texts[table[at + 2]!],
        texts[table[at + 3]!],
        texts[table[at + 4]!],
        extra && extra[1] ? this.seat(extra[1]) : undefined,
        extra && extra[2] ? this.details(extra[2]) : undefined,
      );
    });
    return { revision, objects: objects.map(objectOf), released, lapsed, claims };
  }

  private spec(line: Line): GuestSpec {
    return this.lines[line] as GuestSpec;
  }

  private list(places: readonly Text[]): readonly string[] {
    return places.map((place) => this.texts[place]!);
  }

  private seat([cells, emulatorCpus, idleCpus, devices]: HardwareTuple): HardwareAssignment {
    return {
      cells: cells.map(([hostNode, vcpus, memoryMb, pageKb, pins, floatingVcpus, hostCpus]) => ({
        hostNode,
        vcpus: this.texts[vcpus]!,
        memoryMb,
        pageKb,
        pins,
        floatingVcpus,
        hostCpus: this.texts[hostCpus]!,
      })),
      emulatorCpus,
      idleCpus,
      devices: this.list(devices),
    };
  }

  private details(tuple: DetailsTuple): ClaimDetails {
    const [owner, constraints, alternates, expiresAt, cohort, ended, move, retried, hasRun] = tuple;
    return compact<ClaimDetails>({
      owner: this.texts[owner ?? 0],
      constraints: this.lines[constraints ?? 0] as Constraints | undefined,
      alternates: alternates ? this.list(alternates) : undefined,
      expiresAt: expiresAt ?? undefined,
      cohort: cohort ? [this.texts[cohort[0]]!, cohort[1]] : undefined,
      ended: ended ?? undefined,
      move: move ? this.move(move) : undefined,
      retried: retried ? { attempt: retried[0], hosts: this.list(retried[1]) } : undefined,
      hasRun: hasRun ?? undefined,
    });
  }

  private move([kind, host, spec, seat, weight, alternates, openedAt]: MoveTuple): OpenMove {
    return compact({
      kind,
      host: this.texts[host]!,
      spec: this.spec(spec),
      seat: seat ? this.seat(seat) : undefined,
      weight,
      alternates: alternates ? this.list(alternates) : undefined,
      openedAt,
    });
  }
}

function specOf([flavor, image, flags, resources]: SpecTuple): GuestSpec {
  return {
    flavor,
    image: image ?? undefined,
    flavorByName: (flags & FLAVOR_BY_NAME) !== 0,
    imageByName: (flags & IMAGE_BY_NAME) !== 0,
    bootFromVolume: (flags & BOOT_FROM_VOLUME) !== 0,
    resources,
  };
}
