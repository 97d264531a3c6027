import { own } from '../model/values.js';
import { cacheLabelReader } from './annotations.js';
import { WORD_BITS, wordsFor } from './bitmap.js';
import { ABSENT, DictionaryReader } from './dictionary.js';
import {
  columnsOf,
  FACT_COLUMNS,
  Flag,
  INVENTORY_COLUMNS,
  USAGE_COLUMNS,
  WORD_COLUMNS,
  type Columns,
  type Documents,
  type Layout,
  type Membership,
  type ResourceBuffers,
} from './layout.js';
import { prefetch } from './prefetch.js';
import { parseTopology, type Topology } from './topology.js';

export type ResourceColumns = Columns<[...typeof INVENTORY_COLUMNS, 'used'], Float64Array>;

const NO_MEMBERSHIP: Membership = { aggregates: [], metadata: {} };

/** The 8-byte slots that a bitmap of a host's devices takes. */
export function deviceBlockSize(devices: number): number {
  return Math.ceil(wordsFor(devices) / 2);
}

/** One thread's view of one layout. It holds no state of its own, only what it has parsed. */
export class HostTable {
  readonly facts: Columns<typeof FACT_COLUMNS, Float64Array>;
  readonly words: Columns<typeof WORD_COLUMNS, Int32Array>;
  readonly usage: Columns<typeof USAGE_COLUMNS, Float64Array>;
  readonly resources = new Map<string, ResourceColumns>();
  readonly vcpu: ResourceColumns;
  readonly pcpu: ResourceColumns;
  readonly memory: ResourceColumns;
  readonly disk: ResourceColumns;
  traitBits: readonly Int32Array[] = [];
  /** Two views of the blocks: slot `n` of `counters` is words `2n` and `2n + 1` of `bitmaps`. */
  readonly counters: Float64Array;
  readonly bitmaps: Int32Array;
  readonly dictionary: DictionaryReader;
  private readonly topologies: Map<number, Topology>;
  private emptied: HostTable | undefined;

  /** What `previous` has parsed is kept if the dictionary is the same. */
  constructor(
    public layout: Layout,
    previous?: HostTable,
  ) {
    const { rows } = layout;
    this.facts = columnsOf(FACT_COLUMNS, Float64Array, layout.facts, rows);
    this.words = columnsOf(WORD_COLUMNS, Int32Array, layout.words, rows);
    this.usage = columnsOf(USAGE_COLUMNS, Float64Array, layout.usage, rows);
    this.rename(layout);
    this.vcpu = this.resources.get('VCPU')!;
    this.pcpu = this.resources.get('PCPU')!;
    this.memory = this.resources.get('MEMORY_MB')!;
    this.disk = this.resources.get('DISK_GB')!;
    this.counters = new Float64Array(layout.blocks);
    this.bitmaps = new Int32Array(layout.blocks);
    const kept = previous?.dictionary.buffer === layout.dictionary ? previous : undefined;
    this.dictionary = kept?.dictionary ?? new DictionaryReader(layout.dictionary);
    this.topologies = kept?.topologies ?? new Map();
  }

  /** Takes on the traits and classes of a layout of the same epoch. Views of the others stay good. */
  rename(layout: Layout): void {
    const { resources, rows, traitBits } = layout;
    if (resources !== this.layout.resources || this.resources.size === 0) {
      const known = new Map(this.resources);
      this.resources.clear();
      for (const each of resources) {
        const views = known.get(each.name);
        this.resources.set(each.name, views?.used.buffer === each.used ? views : viewsOf(each, rows));
      }
    }
    this.traitBits = traitBits.map((column) => new Int32Array(column));
    this.layout = layout;
    this.emptied = undefined;
  }

  /** Every column that an edit of a host can change, in an order that depends only on the layout. */
  descriptionColumns(): (Float64Array | Int32Array)[] {
    const inventories = this.layout.resources.flatMap(({ name }) =>
      INVENTORY_COLUMNS.map((column) => this.resources.get(name)![column]),
    );
    return [...Object.values(this.facts), ...Object.values(this.words), ...this.traitBits, ...inventories];
  }

  /** The same as `resources.get`, without hashing the usual names. */
  columnsOf(name: string): ResourceColumns | undefined {
    if (name === 'MEMORY_MB') return this.memory;
    if (name === 'VCPU') return this.vcpu;
    return name === 'DISK_GB' ? this.disk : this.resources.get(name);
  }

  has(row: number, flag: number): boolean {
    return (this.words.flags[row]! & flag) !== 0;
  }

  isUp(row: number): boolean {
    return this.has(row, Flag.Up) && !this.has(row, Flag.ForcedDown);
  }

  document<D extends keyof Documents>(column: D, row: number): Readonly<Documents[D]> | undefined {
    return this.dictionary.get<Documents[D]>(this.words[column][row]!);
  }

  identity(row: number): Documents['identity'] {
    return this.document('identity', row)!;
  }

  membership(row: number): Membership {
    return this.document('membership', row) ?? NO_MEMBERSHIP;
  }

  /** One of the host's own labels, or of those that its caches give it. */
  label(row: number, key: string): string | undefined {
    const caches = this.document('caches', row);
    return (caches && cacheLabelReader(key)?.(caches)) ?? own(this.document('labels', row), key);
  }

  /** What `test` says of that label, for many hosts. */
  labelTest(key: string, test: (value: string | undefined) => boolean): (row: number) => boolean {
    const ofLabels = this.oncePerRun('labels', (labels) => test(own(labels, key)));
    const read = cacheLabelReader(key);
    if (read === undefined) return ofLabels;
    const ofCaches = this.oncePerRun('caches', (caches) => caches && read(caches));
    return (row) => {
      const value = ofCaches(row);
      return value === undefined ? ofLabels(row) : test(value);
    };
  }

  hasTrait(row: number, bit: number): boolean {
    return (this.traitBits[bit >>> 5]![row]! & (1 << bit)) !== 0;
  }

  traits(row: number): string[] {
    const names: string[] = [];
    for (let at = 0; at < this.traitBits.length; at++) {
      for (let word = this.traitBits[at]![row]!; word !== 0; word &= word - 1) {
        names.push(this.layout.traitNames[at * WORD_BITS + 31 - Math.clz32(word & -word)]!);
      }
    }
    return names;
  }

  topology(row: number): Topology | undefined {
    const id = this.words.numa[row]!;
    if (id === ABSENT) return undefined;
    let topology = this.topologies.get(id);
    if (topology === undefined) this.topologies.set(id, (topology = parseTopology(this.dictionary.get(id)!)));
    return topology;
  }

  /** Draws into the cache what charging these hosts will write. */
  prefetchUsage(rows: readonly number[]): void {
    const { instances, vcpus, ramMb, diskMb, changedAt } = this.usage;
    for (const column of [instances, vcpus, ramMb, diskMb, changedAt]) prefetch(column, rows);
    for (const { used } of [this.vcpu, this.memory, this.disk]) prefetch(used, rows);
  }

  /** Runs `read` once for all the hosts that share a document. */
  oncePer<D extends keyof Documents, T>(
    column: D,
    read: (document: Documents[D] | undefined) => T,
  ): (row: number) => T {
    return this.oncePerId(column, (id) => read(this.dictionary.get(id)));
  }

  /** The same where each host may have a document of its own: only consecutive rows with one document share a result. */
  private oncePerRun<D extends keyof Documents, T>(
    column: D,
    read: (document: Documents[D] | undefined) => T,
  ): (row: number) => T {
    const ids = this.words[column];
    let lastId = ABSENT;
    let value = read(undefined);
    return (row) => {
      const id = ids[row]!;
      if (id !== lastId) value = read(this.dictionary.get(id));
      lastId = id;
      return value;
    };
  }

  oncePerId<T>(column: keyof Documents, read: (id: number) => T): (row: number) => T {
    const ids = this.words[column];
    const known = new Map<number, T>();
    return (row) => {
      const id = ids[row]!;
      let value = known.get(id);
      if (value === undefined) known.set(id, (value = read(id)));
      return value;
    };
  }

  oncePerMembership<T>(read: (membership: Membership) => T): (row: number) => T {
    return this.oncePer('membership', (membership) => read(membership ?? NO_MEMBERSHIP));
  }

  /** The same hosts in private memory: a place to try claims out. It is shared, so reset a row before using it. */
  get scratch(): HostTable {
    return (this.emptied ??= this.withoutGuests());
  }

  private withoutGuests(): HostTable {
    const blank = (buffer: ArrayBufferLike) => new ArrayBuffer(buffer.byteLength);
    const { usage, resources, blocks } = this.layout;
    return new HostTable(
      {
        ...this.layout,
        usage: blank(usage),
        resources: resources.map((each) => ({ ...each, used: blank(each.used) })),
        blocks: blank(blocks),
      },
      this,
    );
  }

  /** Sets all that guests use on a host to what `source` has, or to nothing. */
  resetUsage(row: number, source?: HostTable): void {
    for (const name of USAGE_COLUMNS) this.usage[name][row] = source?.usage[name][row] ?? 0;
    for (const [name, { used }] of this.resources) used[row] = source?.resources.get(name)!.used[row] ?? 0;
    this.resetBlock(this.words.numaBlock[row]!, this.topology(row)?.blockSize ?? 0, source);
    this.resetBlock(this.words.deviceBlock[row]!, deviceBlockSize(this.facts.deviceCount[row]!), source);
  }

  private resetBlock(start: number, size: number, source: HostTable | undefined): void {
    for (let word = start * 2; word < (start + size) * 2; word++)
      this.bitmaps[word] = source?.bitmaps[word] ?? 0;
  }
}

function viewsOf({ inventory, used }: ResourceBuffers, rows: number): ResourceColumns {
  return { used: new Float64Array(used), ...columnsOf(INVENTORY_COLUMNS, Float64Array, inventory, rows) };
}
