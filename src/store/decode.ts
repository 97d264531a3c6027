import { compact } from '../model/primitives.js';
import { Claim } from '../model/records.js';
import type { ClaimDetails, Entry, GuestSpec, ObjectRecord, OpenMove, Seat } from '../model/records.js';
import type { Constraints } from '../model/request.js';
import { BOOT_FROM_VOLUME, CELLS_PER_CLAIM, FLAVOR_BY_NAME, IMAGE_BY_NAME } from './tuples.js';
import { HEADER_BYTES, WEIGHT_BYTES } from './tuples.js';
import type { Body, DetailsTuple, Line, MoveTuple, ObjectTuple } from './tuples.js';
import type { SeatTuple, Section, SpecTuple, Text } from './tuples.js';

const NEWLINE = 0x0a;
const NONE: readonly never[] = [];

/** Where no two guests are alike, remembering every line would double the memory that they take. */
const REMEMBERED_LINES = 16_384;

/** Decodes records. Equal texts, specs and constraints come out as one object, also across records. */
export class Decoder {
  private readonly knownTexts = new Map<string, string>();
  private readonly knownLines = new Map<string, GuestSpec | Constraints>();

  // Of the record in hand.
  private texts: (string | undefined)[] = [];
  private lines: (GuestSpec | Constraints | undefined)[] = [];
  private nextWeightAt = 0;

  decode(bytes: Buffer): Entry[] {
    let at = HEADER_BYTES + bytes.readUInt32LE(HEADER_BYTES - 4) * WEIGHT_BYTES;
    this.lines = [undefined];
    for (let end; (end = bytes.indexOf(NEWLINE, at)) >= 0; at = end + 1) {
      this.lines.push(this.sharedLine(bytes.toString('utf8', at, end)));
    }
    const [firstRevision, texts, sections] = JSON.parse(bytes.toString('utf8', at)) as Body;
    this.texts = [undefined];
    for (const text of texts) this.texts.push(this.sharedText(text));
    this.nextWeightAt = HEADER_BYTES;
    return sections.map((section, index) => this.entry(firstRevision + index, section, bytes));
  }

  private sharedText(text: string): string {
    const known = this.knownTexts.get(text);
    if (known === undefined) this.knownTexts.set(text, text);
    return known ?? text;
  }

  private sharedLine(line: string): GuestSpec | Constraints {
    let value = this.knownLines.get(line);
    if (value === undefined) {
      const parsed: unknown = JSON.parse(line);
      value = Array.isArray(parsed) ? specOf(parsed as unknown as SpecTuple) : (parsed as Constraints);
      if (this.knownLines.size === REMEMBERED_LINES) this.knownLines.clear();
      this.knownLines.set(line, value);
    }
    return value;
  }

  private entry(revision: number, section: Section, bytes: Buffer): Entry {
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
    return places.length === 0 ? NONE : places.map((place) => this.texts[place]!);
  }

  private seat([cells, emulatorCpus, idleCpus, devices]: SeatTuple): Seat {
    return {
      cells: cells.map(([hostNode, vcpus, memoryMb, pageKb, pins, floatingVcpus, hostCpus]) => ({
        hostNode,
        vcpus: this.texts[vcpus]!,
        memoryMb,
        pageKb,
        pins: orNone(pins),
        floatingVcpus,
        hostCpus: this.texts[hostCpus]!,
      })),
      emulatorCpus: orNone(emulatorCpus),
      idleCpus: orNone(idleCpus),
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

const orNone = (numbers: readonly number[]) => (numbers.length === 0 ? NONE : numbers);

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

function objectOf([kind, key, generation, value, rank, reporting]: ObjectTuple): ObjectRecord {
  return compact({
    kind,
    key,
    generation,
    value: value ?? undefined,
    rank: rank ?? undefined,
    reporting: reporting ?? undefined,
  }) as ObjectRecord;
}
