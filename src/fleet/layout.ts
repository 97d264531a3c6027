// How host state lies in shared memory: a column a field, a row a host. Buffers have a fixed size, because
// growable ones are far slower to read; to grow is to copy into a new layout, which has a new epoch. A new trait or
// resource class only adds a buffer beside the others, so the epoch stays.
import type { Device, Host, NumaNode } from '../model/host.js';
import type { Taint } from '../model/selectors.js';
import { MIDWAY, type Steps } from '../model/steps.js';
import { wordsFor } from './bitmap.js';

export const FACT_COLUMNS = [
  'rank',
  'revision',
  'describedAt',
  'hypervisorVersion',
  'ioWorkload',
  'failedBuilds',
  'deviceCount',
] as const;

/** Sums over a host's guests. The sizes are their flavors', whatever `resources:*` made of the claim. */
export const USAGE_COLUMNS = [
  'changedAt',
  'instances',
  'builds',
  'vcpus',
  'ramMb',
  'diskMb',
  'devicesTaken',
] as const;

/** A host that lacks the class has 0 in each, `stepSize` too. `statedRatio` is NaN where the policy gives it. */
export const INVENTORY_COLUMNS = [
  'total',
  'reserved',
  'ratio',
  'statedRatio',
  'minUnit',
  'maxUnit',
  'stepSize',
  'limit',
] as const;

/** What a host's aggregates say of it. */
export interface Membership {
  readonly aggregates: readonly string[];
  readonly zone?: string;
  /** The values that they give each key, as written. */
  readonly metadata: Readonly<Record<string, readonly string[]>>;
}

/** The datasets that a host caches. */
export interface Caches {
  readonly keys: readonly string[];
  /** Fluid's label for each whose label may not follow from its key. */
  readonly labels?: Readonly<Record<string, string>>;
}

/** The columns that hold ids in the dictionary, and what each refers to. */
export interface Documents {
  identity: Pick<Host, 'name' | 'uuid' | 'service' | 'cell' | 'host_ip' | 'disabled_reason'>;
  platform: Pick<Host, 'hypervisor_type' | 'supported_instances' | 'cpu_info'>;
  stats: Record<string, string | number>;
  metrics: Record<string, number>;
  labels: Record<string, string>;
  caches: Caches;
  taints: Taint[];
  numa: NumaNode[];
  devices: Device[];
  membership: Membership;
}

export const DOCUMENT_COLUMNS = [
  'identity',
  'platform',
  'stats',
  'metrics',
  'labels',
  'caches',
  'taints',
  'numa',
  'devices',
  'membership',
] as const satisfies (keyof Documents)[];

export const WORD_COLUMNS = ['flags', 'numaBlock', 'deviceBlock', ...DOCUMENT_COLUMNS] as const;

export const Flag = {
  Present: 1,
  Enabled: 2,
  Up: 4,
  ForcedDown: 8,
  Reporting: 16,
  /** Some core has several threads. */
  Threaded: 32,
  IsolatesCores: 64,
  /** The host itself says whether it isolates cores, rather than the policy. */
  StatesIsolation: 128,
} as const;

/** Every host has columns for these, whether or not it has the class. */
export const STANDARD_CLASSES = ['VCPU', 'PCPU', 'MEMORY_MB', 'DISK_GB'] as const;

export function isStandardClass(name: string): boolean {
  return name === 'VCPU' || name === 'MEMORY_MB' || name === 'DISK_GB' || name === 'PCPU';
}

export interface ResourceBuffers {
  readonly name: string;
  readonly inventory: ArrayBufferLike;
  readonly used: ArrayBufferLike;
}

/** Everything that another thread needs to read the hosts. */
export interface Layout {
  readonly epoch: number;
  /** Rises when a trait or resource class comes or goes. */
  readonly namesVersion: number;
  readonly rows: number;
  readonly facts: ArrayBufferLike;
  readonly words: ArrayBufferLike;
  readonly usage: ArrayBufferLike;
  readonly resources: readonly ResourceBuffers[];
  /** A trait's place here is its bit. A place that is free has the name ''. */
  readonly traitNames: readonly string[];
  /** A column of words for each 32 traits. */
  readonly traitBits: readonly ArrayBufferLike[];
  readonly dictionary: ArrayBufferLike;
  /** Per-host blocks of NUMA counters, and of bitmaps of the CPUs and devices that are taken. */
  readonly blocks: ArrayBufferLike;
}

interface ArrayType<A> {
  new (buffer: ArrayBufferLike, offset: number, length: number): A;
  readonly BYTES_PER_ELEMENT: number;
}

export type Columns<Names extends readonly string[], A> = Readonly<Record<Names[number], A>>;

export function columnsOf<Names extends readonly string[], A>(
  names: Names,
  type: ArrayType<A>,
  buffer: ArrayBufferLike,
  rows: number,
): Columns<Names, A> {
  const columns = names.map((name, at) => [name, new type(buffer, at * rows * type.BYTES_PER_ELEMENT, rows)]);
  return Object.fromEntries(columns) as Columns<Names, A>;
}

const INITIAL_ROWS = 64;
const INITIAL_BLOCK_BYTES = 4096;

type Memory = new (bytes: number) => ArrayBufferLike;

export function resourceBuffers(
  name: string,
  rows: number,
  memory: Memory = SharedArrayBuffer,
): ResourceBuffers {
  return { name, inventory: new memory(INVENTORY_COLUMNS.length * rows * 8), used: new memory(rows * 8) };
}

/** With every column zero. `classes` are beside the standard ones. */
export function newLayout(
  dictionary: ArrayBufferLike,
  rows = INITIAL_ROWS,
  classes: readonly string[] = [],
  traitNames: readonly string[] = [],
  memory: Memory = SharedArrayBuffer,
): Layout {
  return {
    epoch: 0,
    namesVersion: 0,
    rows,
    facts: new memory(FACT_COLUMNS.length * rows * 8),
    words: new memory(WORD_COLUMNS.length * rows * 4),
    usage: new memory(USAGE_COLUMNS.length * rows * 8),
    resources: [...STANDARD_CLASSES, ...classes].map((name) => resourceBuffers(name, rows, memory)),
    traitNames,
    traitBits: Array.from({ length: wordsFor(traitNames.length) }, () => new memory(rows * 4)),
    dictionary,
    blocks: new memory(INITIAL_BLOCK_BYTES),
  };
}

/** A layout of the same shape and dictionary. Its columns are zero, except in the buffers that it takes from `spare`. */
export function layoutLike(layout: Layout, memory: Memory, spare?: Layout): Layout {
  const old = spare?.rows === layout.rows ? spare : undefined;
  const like = (buffer: ArrayBufferLike, kept: ArrayBufferLike | undefined) =>
    kept?.byteLength === buffer.byteLength ? kept : new memory(buffer.byteLength);
  return {
    ...layout,
    facts: like(layout.facts, old?.facts),
    words: like(layout.words, old?.words),
    usage: like(layout.usage, old?.usage),
    resources: layout.resources.map(({ name, inventory, used }, at) => ({
      name,
      inventory: like(inventory, old?.resources[at]?.inventory),
      used: like(used, old?.resources[at]?.used),
    })),
    traitBits: layout.traitBits.map((column, at) => like(column, old?.traitBits[at])),
    blocks: like(layout.blocks, old?.blocks),
  };
}

/** A copy of a buffer of equal parts, in which each part is `factor` times as long. */
export function stretched(buffer: ArrayBufferLike, parts: number, factor: number): SharedArrayBuffer {
  const partBytes = buffer.byteLength / parts;
  const copy = new Uint8Array(new SharedArrayBuffer(buffer.byteLength * factor));
  for (let part = 0; part < parts; part++) {
    copy.set(new Uint8Array(buffer, part * partBytes, partBytes), part * partBytes * factor);
  }
  return copy.buffer;
}

/** Nothing may write to `layout` meanwhile. */
export function* withMoreRows(layout: Layout, factor: number): Steps<Layout> {
  const resources: ResourceBuffers[] = [];
  for (const { name, inventory, used } of layout.resources) {
    resources.push({
      name,
      inventory: stretched(inventory, INVENTORY_COLUMNS.length, factor),
      used: stretched(used, 1, factor),
    });
    yield MIDWAY;
  }
  return {
    ...layout,
    rows: layout.rows * factor,
    facts: stretched(layout.facts, FACT_COLUMNS.length, factor),
    words: stretched(layout.words, WORD_COLUMNS.length, factor),
    usage: stretched(layout.usage, USAGE_COLUMNS.length, factor),
    resources,
    traitBits: layout.traitBits.map((column) => stretched(column, 1, factor)),
  };
}
