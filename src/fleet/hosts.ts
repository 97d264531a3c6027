import type { Host } from '../model/host.js';
import { compact } from '../model/values.js';
import type { ObjectRecord } from '../model/records.js';
import { finish } from '../model/steps.js';
import { ChangeLog } from './change-log.js';
import { copyBatch, SKIPPED } from './host-batch.js';
import { hostRecord, unlessEmpty } from './host-form.js';
import { deviceBlockSize, type HostTable } from './host-table.js';
import { Flag, INVENTORY_COLUMNS, type Documents, type Membership } from './layout.js';
import { MultiMap } from './multi-map.js';
import { SharedMemory, type HostsImage } from './shared-memory.js';

/** What the policy says for hosts that do not say it themselves. */
export interface HostDefaults {
  readonly isolateCores: boolean;
  /** By resource class. Any other class has the ratio 1. */
  readonly ratios: ReadonlyMap<string, (membership: Membership) => number>;
}

/** The hosts' descriptions, by name. Only the main thread has this; it writes, and every thread reads. */
export class Hosts {
  readonly memory: SharedMemory;
  /** Edits to what hosts are. */
  readonly described = new ChangeLog(() => this.table.facts.describedAt);
  /** Those, and every claim and release. */
  readonly changed = new ChangeLog(() => this.table.usage.changedAt);
  readonly rows = new Map<string, number>();
  readonly names: string[] = [];
  /** Names of the nodes that share a compute service. */
  readonly services = new MultiMap<string, string>();
  /** Hosts' names by their UUID in lower case. */
  readonly uuids = new MultiMap<string, string>();
  /** Services, and the hosts that `rows` does not find under their name in lower case. */
  private readonly byLowerCaseName = new MultiMap<string, number>();
  private ranked: number[] | undefined;
  nextRank = 0;
  /** Rises when a host comes, goes, or changes its labels or service. */
  relabellings = 0;

  constructor(
    private defaults: HostDefaults,
    image?: HostsImage,
  ) {
    this.memory = new SharedMemory(image);
    const { table, end } = this;
    for (let row = 0; row < end; row++) {
      if (!table.has(row, Flag.Present)) this.names[row] = '';
      else
        this.index(
          this.register(row, table.identity(row).name, table.facts.rank[row]!),
          table.identity(row),
          'add',
        );
    }
  }

  get table(): HostTable {
    return this.memory.table;
  }

  get end(): number {
    return this.memory.end;
  }

  /** Rows in order of registration. */
  inOrder(): readonly number[] {
    const { rank } = this.table.facts;
    return (this.ranked ??= [...this.rows.values()].sort((a, b) => rank[a]! - rank[b]!));
  }

  namesInOrder(): string[] {
    return this.inOrder().map((row) => this.names[row]!);
  }

  /** The host of this name, and the nodes of the service of this name. */
  named(name: string): number[] {
    const row = this.rows.get(name);
    const rows = row === undefined ? [] : [row];
    for (const node of this.services.get(name)) if (node !== name) rows.push(this.rows.get(node)!);
    return rows;
  }

  /** The same in any letter case, as Nova reads forced and ignored hosts. */
  namedLoosely(names: readonly string[]): number[] {
    return [...new Set(names.map((name) => name.toLowerCase()))].flatMap((name) =>
      [this.rows.get(name) ?? [], this.byLowerCaseName.get(name)].flat(),
    );
  }

  /** Whether there is a host of this name and service, by which aggregates and datasets name it. */
  isKnownAs({ name, service }: Host): boolean {
    const row = this.rows.get(name);
    return row !== undefined && this.table.identity(row).service === service;
  }

  record(row: number): ReturnType<typeof hostRecord> {
    return hostRecord(this.table, row, this.names[row]!);
  }

  /** Writes a host in its normal form. Says whether its usage must be counted again, into new blocks. */
  put(host: Host, { generation, rank, reporting }: ObjectRecord<'hosts'>): { row: number; recount: boolean } {
    let row = this.rows.get(host.name);
    const isNew = row === undefined;
    if (row === undefined) row = this.register(this.memory.takeRow(), host.name, rank!);
    else this.index(row, this.table.identity(row), 'delete');
    this.index(row, host, 'add');
    const recount = this.write(row, host, isNew);

    const { facts, words } = this.table;
    facts.rank[row] = rank!;
    facts.revision[row] = generation;
    words.flags[row] =
      Flag.Present |
      (host.enabled ? Flag.Enabled : 0) |
      (host.up ? Flag.Up : 0) |
      (host.forced_down ? Flag.ForcedDown : 0) |
      (reporting ? Flag.Reporting : 0) |
      (host.isolate_cores ? Flag.IsolatesCores : 0) |
      (host.isolate_cores === undefined ? 0 : Flag.StatesIsolation);
    this.deriveFlags(row);
    this.touch(row);
    return { row, recount };
  }

  /** The bulk twin of `put`, for hosts that are all new. See host-batch.ts. */
  putBatches(batches: readonly HostTable[], except: ReadonlySet<string>): void {
    const { memory } = this;
    finish(memory.makeRoomFor(batches.reduce((sum, { layout }) => sum + layout.rows, 0)));
    memory.makeRoomForDocuments(batches.reduce((sum, { layout }) => sum + layout.dictionary.byteLength, 0));
    for (const batch of batches) {
      const rows = new Int32Array(batch.layout.rows).map((_, place) => {
        const identity = JSON.parse(
          batch.dictionary.text(batch.words.identity[place]!),
        ) as Documents['identity'];
        if (except.has(identity.name)) return SKIPPED;
        const row = this.register(memory.takeRow(), identity.name, batch.facts.rank[place]!);
        this.index(row, identity, 'add');
        return row;
      });
      copyBatch(batch, rows, memory);
      const classes = [...batch.resources.keys()];
      for (const row of rows.filter((each) => each !== SKIPPED)) {
        for (const name of classes) if (this.table.columnsOf(name)?.stepSize[row]) this.writeLimit(row, name);
        this.resizeBlocks(row, 0, 0);
        this.deriveFlags(row);
        this.touch(row);
      }
    }
  }

  remove(name: string): void {
    const row = this.rows.get(name)!;
    this.index(row, this.table.identity(row), 'delete');
    this.write(row, { name });
    this.table.words.flags[row] = 0;
    this.rows.delete(name);
    this.names[row] = '';
    this.ranked = undefined;
    this.relabellings++;
    this.memory.giveBackRow(row);
    this.touch(row);
  }

  /** Writes what other objects say of a host. */
  annotate<D extends 'membership' | 'caches'>(column: D, row: number, value?: Documents[D]): void {
    if (!this.memory.putDocument(column, row, value)) return;
    for (const name of this.defaults.ratios.keys()) this.writeLimit(row, name);
    this.touch(row);
  }

  /** Gives the rows that the new defaults change. */
  useDefaults(defaults: HostDefaults): number[] {
    const classes = [...new Set([...this.defaults.ratios.keys(), ...defaults.ratios.keys()])];
    this.defaults = defaults;
    const { table } = this;
    return this.inOrder().filter((row) => {
      let isChanged = false;
      for (const name of classes) {
        const { ratio } = table.resources.get(name)!;
        const before = ratio[row];
        this.writeLimit(row, name);
        isChanged ||= ratio[row] !== before;
      }
      if (
        !table.has(row, Flag.StatesIsolation) &&
        table.has(row, Flag.IsolatesCores) !== defaults.isolateCores
      ) {
        table.words.flags[row]! ^= Flag.IsolatesCores;
        isChanged = true;
      }
      if (isChanged) this.touch(row);
      return isChanged;
    });
  }

  private register(row: number, name: string, rank: number): number {
    this.rows.set(name, row);
    this.names[row] = name;
    if (rank >= this.nextRank) this.ranked?.push(row);
    else this.ranked = undefined;
    this.nextRank = Math.max(this.nextRank, rank + 1);
    this.relabellings++;
    return row;
  }

  /** Sets those that follow from a host's topology, and from the policy. */
  private deriveFlags(row: number): void {
    const { table } = this;
    const isolates = table.has(row, Flag.StatesIsolation)
      ? table.has(row, Flag.IsolatesCores)
      : this.defaults.isolateCores;
    const isThreaded = table.topology(row)?.nodes.some((node) => node.threadsPerCore > 1);
    table.words.flags[row]! &= ~(Flag.IsolatesCores | Flag.Threaded);
    table.words.flags[row]! |= (isolates ? Flag.IsolatesCores : 0) | (isThreaded ? Flag.Threaded : 0);
  }

  private touch(row: number): void {
    this.described.touch(row);
    this.changed.touch(row);
  }

  private index(row: number, { name, service, uuid }: Documents['identity'], change: 'add' | 'delete'): void {
    if (uuid !== undefined) this.uuids[change](uuid.toLowerCase(), name);
    if (name !== name.toLowerCase()) this.byLowerCaseName[change](name.toLowerCase(), row);
    if (service === undefined) return;
    if (service.toLowerCase() !== name) this.byLowerCaseName[change](service.toLowerCase(), row);
    this.services[change](service, name);
  }

  private write(row: number, host: Host, isNew = false): boolean {
    const { memory } = this;
    const { name, uuid, service, cell, host_ip, disabled_reason } = host;
    const { hypervisor_type, supported_instances, cpu_info } = host;
    const renamed = memory.putDocument('identity', row, {
      name,
      uuid,
      service,
      cell,
      host_ip,
      disabled_reason,
    });
    memory.putDocument(
      'platform',
      row,
      unlessEmpty(compact({ hypervisor_type, supported_instances, cpu_info })),
    );
    memory.putDocument('stats', row, host.stats as Documents['stats']);
    memory.putDocument('metrics', row, host.metrics);
    if (memory.putDocument('labels', row, host.labels as Documents['labels']) || renamed) this.relabellings++;
    memory.putDocument('taints', row, host.taints);
    memory.putTraits(row, host.traits ?? []);
    this.writeInventory(row, host.inventory ?? {}, isNew);
    const { facts } = this.table;
    facts.hypervisorVersion[row] = host.hypervisor_version ?? 0;
    facts.ioWorkload[row] = Number(host.stats?.io_workload ?? 0);
    facts.failedBuilds[row] = Number(host.stats?.failed_builds ?? 0);
    return this.writeHardware(row, host);
  }

  private writeInventory(row: number, inventory: NonNullable<Host['inventory']>, isNew: boolean): void {
    this.memory.addClasses(inventory);
    for (const [name, columns] of isNew ? [] : this.table.resources) {
      if (columns.stepSize[row] === 0 || inventory[name] !== undefined) continue;
      for (const column of INVENTORY_COLUMNS) columns[column][row] = 0;
    }
    for (const name in inventory) {
      const [given, columns] = [inventory[name]!, this.table.columnsOf(name)!];
      const { total, reserved = 0 } = given;
      columns.total[row] = total;
      columns.reserved[row] = reserved;
      columns.statedRatio[row] = given.allocation_ratio ?? NaN;
      columns.minUnit[row] = given.min_unit ?? 1;
      columns.maxUnit[row] = given.max_unit ?? total;
      columns.stepSize[row] = given.step_size ?? 1;
      this.writeLimit(row, name);
    }
  }

  private writeLimit(row: number, name: string): void {
    const { total, reserved, statedRatio, ratio, limit } = this.table.columnsOf(name)!;
    const stated = statedRatio[row]!;
    ratio[row] = Number.isNaN(stated)
      ? (this.defaults.ratios.get(name)?.(this.table.membership(row)) ?? 1)
      : stated;
    limit[row] = Math.floor(Math.max(0, total[row]! - reserved[row]!) * ratio[row]);
  }

  private writeHardware(row: number, { numa, devices }: Host): boolean {
    const { memory } = this;
    const [oldNumaSize, oldDevices] = [this.numaSize(row), this.table.facts.deviceCount[row]!];
    const numaChanged = memory.putDocument('numa', row, numa);
    const devicesChanged = memory.putDocument('devices', row, devices);
    if (!numaChanged && !devicesChanged) return false;
    this.table.facts.deviceCount[row] = devices?.length ?? 0;
    this.resizeBlocks(row, oldNumaSize, oldDevices);
    return true;
  }

  private numaSize(row: number): number {
    return this.table.topology(row)?.blockSize ?? 0;
  }

  private resizeBlocks(row: number, oldNumaSize: number, oldDevices: number): void {
    const { memory } = this;
    const { words, facts } = this.table;
    words.numaBlock[row] = memory.resizeBlock(words.numaBlock[row]!, oldNumaSize, this.numaSize(row));
    const [oldSize, size] = [deviceBlockSize(oldDevices), deviceBlockSize(facts.deviceCount[row]!)];
    words.deviceBlock[row] = memory.resizeBlock(words.deviceBlock[row]!, oldSize, size);
  }
}
