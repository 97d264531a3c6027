// A claim as a fixed record of 32-bit words. The store writes the same words as columns, so their order is part of
// its format (docs/storage.md). What only some claims have goes in the `DETAILS` document, which takes new fields freely.
import { Buffer } from 'node:buffer';
import type { InlineFlavor, InlineImage } from '../../model/fleet.js';
import { Claim, type ClaimDetails, type GuestSpec, type HardwareAssignment } from '../../model/records.js';
import type { Constraints } from '../../model/request.js';
import { ValueMap } from '../../model/value-map.js';
import { Footprint, footprintOf } from '../footprint.js';
import { hardwareJson, parseHardware } from './hardware-json.js';
import { NO_TEXT, type TextList, type TextPool } from './text-pool.js';

/** An id of up to 36 one-byte characters, such as a UUID, fills the first words, padded with zeros. */
const ID_WORDS = 9;
const ID_BYTES = ID_WORDS * 4;

// Numbers of texts.
/** Any other id. */
export const LONG_ID = 9;
export const HOST = 10;
export const PROJECT = 11;
const ZONE = 12;
export const GROUP = 13;
const SIZE = 14;
const EXTRA_SPECS = 15;
const IMAGE = 16;
export const HARDWARE = 17;
const CONSTRAINTS = 18;
const DETAILS = 19;
export const FIRST_TEXT = LONG_ID;
/** From here on the texts are JSON, and may be long. */
export const FIRST_DOCUMENT = SIZE;
export const END_OF_TEXTS = DETAILS + 1;

// Two words each, the low one first.
const REVISION = 20;
const WEIGHT = 22;

// An inline flavor's memory and root disk, which vary from guest to guest. They are left out of its `SIZE`, so
// that guests of every size share a few texts.
const MEMORY = 24;
const DISK = 25;

export const RECORD_WORDS = 26;
/** The words that say whose claim it is. */
export const KEY_WORDS = LONG_ID + 1;

const scratch = Buffer.alloc(ID_BYTES);
const view = new DataView(scratch.buffer, scratch.byteOffset, ID_BYTES);

/** Writes an id into the first words. Returns false, and leaves zeros, if it is a long one. */
export function packId(id: string, words: Int32Array, at: number): boolean {
  const { length } = id;
  // Any character that is zero or past one byte sets a bit above the lowest eight.
  let outside = length === 0 || length > ID_BYTES ? -1 : 0;
  for (let start = 0; start < ID_BYTES; start += 4) {
    let word = 0;
    for (let next = start; next < start + 4 && next < length; next++) {
      const code = id.charCodeAt(next);
      outside |= code | (code - 1);
      word |= code << (8 * next);
    }
    words[at + start / 4] = word;
  }
  if (outside >>> 8 === 0) return true;
  words.fill(0, at, at + ID_WORDS);
  return false;
}

export function readId(words: Int32Array, at: number, { texts }: TextList): string {
  if (words[at + LONG_ID] !== NO_TEXT) return texts[words[at + LONG_ID]!]!;
  for (let word = 0; word < ID_WORDS; word++) view.setInt32(word * 4, words[at + word]!, true);
  let length = ID_BYTES;
  while (scratch[length - 1] === 0) length--;
  return scratch.toString('latin1', 0, length);
}

/** Fills in all but the key. `host` is a guess at the number of the host's name. */
export function writeClaim(words: Int32Array, at: number, claim: Claim, texts: TextPool, host: number): void {
  const { spec, seat, details, revision } = claim;
  words[at + HOST] = texts.acquire(claim.host, host);
  words[at + PROJECT] = texts.acquireName(claim.project);
  words[at + ZONE] = texts.acquireName(claim.zone);
  words[at + GROUP] = texts.acquire(claim.group);
  const { flavor, flavorByName } = spec;
  const inWord = (amount = 0) => (flavorByName || amount !== (amount | 0) ? 0 : amount);
  const memory = (words[at + MEMORY] = inWord(flavor.ram));
  const disk = (words[at + DISK] = inWord(flavor.disk));
  words[at + SIZE] = flavorByName
    ? acquireShared(texts, spec, sizeJson)
    : acquireSize(texts, sizeOf(resized(spec, -memory, -disk)));
  words[at + EXTRA_SPECS] = acquireShared(texts, spec.flavor.extra_specs, JSON.stringify);
  words[at + IMAGE] = acquireShared(texts, spec.image, JSON.stringify);
  words[at + HARDWARE] =
    seat && Object.isFrozen(seat)
      ? acquireShared(texts, seat, hardwareJson)
      : texts.acquire(seat && hardwareJson(seat));
  words[at + CONSTRAINTS] = acquireShared(texts, details?.constraints, JSON.stringify);
  words[at + DETAILS] = details ? acquireDetails(texts, details) : NO_TEXT;
  words[at + REVISION] = revision;
  words[at + REVISION + 1] = revision / 2 ** 32;
  view.setFloat64(0, claim.weight, true);
  words[at + WEIGHT] = view.getInt32(0, true);
  words[at + WEIGHT + 1] = view.getInt32(4, true);
}

export function readClaim(
  words: Int32Array,
  at: number,
  list: TextList,
  id = readId(words, at, list),
): Claim {
  const { texts } = list;
  view.setInt32(0, words[at + WEIGHT]!, true);
  view.setInt32(4, words[at + WEIGHT + 1]!, true);
  const constraints = list.document<Constraints>(words[at + CONSTRAINTS]!);
  const details = readDetails(words, at, list);
  return new Claim(
    id,
    texts[words[at + HOST]!]!,
    readRevision(words, at),
    view.getFloat64(0, true),
    readSpec(words, at, list),
    texts[words[at + PROJECT]!],
    texts[words[at + ZONE]!],
    texts[words[at + GROUP]!],
    readHardware(words, at, list),
    constraints ? { constraints, ...details } : details,
  );
}

export function readRevision(words: Int32Array, at: number): number {
  return (words[at + REVISION]! >>> 0) + words[at + REVISION + 1]! * 2 ** 32;
}

/** The spec without its extra specs and image. */
export function readSize(words: Int32Array, at: number, list: TextList): GuestSpec {
  const rest = list.document(words[at + SIZE]!, parseSize)!.spec;
  const memory = words[at + MEMORY]!;
  const disk = words[at + DISK]!;
  if (memory === 0 && disk === 0) return rest;
  if (lastSize?.rest !== rest || lastSize.memory !== memory || lastSize.disk !== disk)
    lastSize = { rest, memory, disk, size: resized(rest, memory, disk) };
  return lastSize.size;
}

let lastSize: { rest: GuestSpec; memory: number; disk: number; size: GuestSpec } | undefined;

/** The same as `footprintOf` that spec. */
export function readFootprint(words: Int32Array, at: number, list: TextList): Footprint {
  const { spec, footprint } = list.document(words[at + SIZE]!, parseSize)!;
  if (words[at + MEMORY] === 0 && words[at + DISK] === 0) return footprint;
  const { MEMORY_MB, DISK_GB } = spec.resources;
  const [moreMemory, moreDisk] = [words[at + MEMORY]!, spec.bootFromVolume ? 0 : words[at + DISK]!];
  const { vcpus, ramMb, diskMb, vcpu, pcpu, otherClasses } = footprint;
  const memory = MEMORY_MB === undefined ? 0 : MEMORY_MB + moreMemory;
  const disk = DISK_GB === undefined ? 0 : DISK_GB + moreDisk;
  return new Footprint(
    vcpus,
    ramMb + moreMemory,
    diskMb + 1024 * moreDisk,
    vcpu,
    pcpu,
    memory,
    disk,
    otherClasses,
  );
}

/** With so much more memory and root disk, in the flavor and in the resources that follow from it. */
function resized(spec: GuestSpec, memory: number, disk: number): GuestSpec {
  const { image, flavorByName, imageByName, bootFromVolume } = spec;
  const flavor = { ...spec.flavor };
  const resources = { ...spec.resources };
  flavor.ram += memory;
  if (disk !== 0) flavor.disk! += disk;
  if (resources.MEMORY_MB !== undefined) resources.MEMORY_MB += memory;
  if (resources.DISK_GB !== undefined && !bootFromVolume) resources.DISK_GB += disk;
  return { flavor, image, flavorByName, imageByName, bootFromVolume, resources };
}

export function readImage(words: Int32Array, at: number, list: TextList): InlineImage | undefined {
  return list.document(words[at + IMAGE]!);
}

export function readHardware(words: Int32Array, at: number, list: TextList): HardwareAssignment | undefined {
  return list.document(words[at + HARDWARE]!, parseHardware);
}

/** Without the constraints. */
export function readDetails(words: Int32Array, at: number, list: TextList): ClaimDetails | undefined {
  return list.document(words[at + DETAILS]!, parseDetails);
}

/** The guests of one request are read one after another, and then share one spec as they did when they were placed. */
let last: { size: GuestSpec; spec: GuestSpec } | undefined;

function readSpec(words: Int32Array, at: number, list: TextList): GuestSpec {
  const size = readSize(words, at, list);
  const image = readImage(words, at, list);
  const extra_specs = list.document<InlineFlavor['extra_specs']>(words[at + EXTRA_SPECS]!);
  if (last?.size !== size || last.spec.image !== image || last.spec.flavor.extra_specs !== extra_specs) {
    Object.freeze(size.resources); // Callers are handed it.
    last = {
      size,
      spec: { ...size, flavor: extra_specs ? { ...size.flavor, extra_specs } : size.flavor, image },
    };
  }
  return last.spec;
}

/** A text, and the number that it last had. */
interface Written {
  readonly json: string;
  number: number;
}

const written = (json: string): Written => ({ json, number: NO_TEXT });
const acquire = (texts: TextPool, known: Written) => (known.number = texts.acquire(known.json, known.number));

const lastWritten = new WeakMap<object, Written>();

/** For objects that never change, and that many claims share. */
function acquireShared<T extends object>(
  texts: TextPool,
  value: T | undefined,
  write: (value: T) => string,
): number {
  if (value === undefined) return NO_TEXT;
  let known = lastWritten.get(value);
  if (known === undefined) lastWritten.set(value, (known = written(write(value))));
  return acquire(texts, known);
}

const MOST_SIZES = 1024;
const sizes = new ValueMap<Written>();

function acquireSize(texts: TextPool, size: Size): number {
  if (sizes.size === MOST_SIZES) sizes.clear();
  return acquire(texts, sizes.get(size) ?? sizes.add(size, written(JSON.stringify(size))));
}

/** Most claims that have details have their own, but the instances of one request share theirs. */
let latest: { details: ClaimDetails; text: Written } | undefined;

function acquireDetails(texts: TextPool, details: ClaimDetails): number {
  // Constraints have a word of their own.
  if (details.constraints && Object.keys(details).length === 1) return NO_TEXT;
  if (latest?.details !== details)
    latest = { details, text: written(JSON.stringify(without(details, 'constraints'))) };
  return acquire(texts, latest.text);
}

/** Quicker than a spread, which V8 gives a new shape each time that a field follows it. */
function without<T extends object>(value: T, left: keyof T): T {
  const kept = {} as T;
  for (const field in value) if (field !== left) kept[field] = value[field];
  return kept;
}

const FLAVOR_BY_NAME = 1;
const IMAGE_BY_NAME = 2;
const BOOT_FROM_VOLUME = 4;

type Size = [flavor: InlineFlavor, flags: number, resources: GuestSpec['resources']];

const sizeJson = (spec: GuestSpec) => JSON.stringify(sizeOf(spec));

function sizeOf({ flavor, flavorByName, imageByName, bootFromVolume, resources }: GuestSpec): Size {
  const flags =
    (flavorByName ? FLAVOR_BY_NAME : 0) |
    (imageByName ? IMAGE_BY_NAME : 0) |
    (bootFromVolume ? BOOT_FROM_VOLUME : 0);
  return [without(flavor, 'extra_specs'), flags, resources];
}

function parseSize(json: string): { spec: GuestSpec; footprint: Footprint } {
  const [flavor, flags, resources] = JSON.parse(json) as Size;
  const spec = {
    flavor,
    image: undefined,
    flavorByName: (flags & FLAVOR_BY_NAME) !== 0,
    imageByName: (flags & IMAGE_BY_NAME) !== 0,
    bootFromVolume: (flags & BOOT_FROM_VOLUME) !== 0,
    resources,
  };
  return { spec, footprint: footprintOf(spec) };
}

function parseDetails(json: string): ClaimDetails {
  const details = JSON.parse(json) as ClaimDetails;
  const { move } = details;
  // JSON leaves out an image that is undefined, and specs are compared field by field.
  return move ? { ...details, move: { ...move, spec: { ...move.spec, image: move.spec.image } } } : details;
}
