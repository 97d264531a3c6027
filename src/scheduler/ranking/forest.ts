// The ranking index: every host as a point, in one of a few trees. It follows the change log, and is derived
// from the shared columns alone.
import { overlap, putBit, wordsFor, type Bitmap } from '../../fleet/bitmap.js';
import { UNSEEN } from '../../fleet/change-log.js';
import type { HostTable } from '../../fleet/host-table.js';
import type { Hosts } from '../../fleet/hosts.js';
import { Flag, type Membership } from '../../fleet/layout.js';
import type { Policy } from '../../model/policy.js';
import { multiplierOf, type Weigher } from '../../weighers/weigher.js';
import { countIn } from '../stats.js';
import { BoxTrees } from './box-trees.js';
import { Gauge, type Column } from './gauge.js';
import { NO_SLOT, PointLayout } from './points.js';
import { ScoreTree } from './score-tree.js';

/** Hosts of the same aggregates and taints get a tree of their own if they are this share of the fleet. */
const OWN_TREE_SHARE = 1 / 64;
const OWN_TREE_LEAST = 16;
const PREFETCH_ROWS = 32;

export class Forest {
  readonly table: HostTable;
  readonly columns: readonly Column[];
  /** A host's multiplier for each of `weighers`. */
  readonly multipliersOf: (row: number) => readonly number[];
  /** The columns that add to some host's weight. */
  dimensions: readonly Column[] = [];
  boxTrees = new BoxTrees(new PointLayout([]), 0, 0);
  /** Rises when the trees are all replaced. */
  regroupings = 0;
  /** Whether a point's free slots settle the standard classes: no host has a `min_unit` or `step_size`. */
  hasPlainUnits = true;

  private gauge: Gauge | undefined;
  /** Of the host in hand. */
  private point = new Float64Array();
  private readonly multiplierText: (row: number) => string;
  private trees = new Map<string, ScoreTree>();
  private everIn = new Map<ScoreTree, Bitmap>();
  private readonly treeByRow: (ScoreTree | undefined)[];
  private readonly kinds: (string | undefined)[];
  /** One copy of each kind's name. */
  private readonly kindNames = new Map<string, string>();
  private changesOfKind = 0;
  private seen = UNSEEN;
  private seenDescribed = UNSEEN;

  /** With `dividedBy`, the hosts of a tree all have one value there. It must be current at each `catchUp`. */
  constructor(
    private readonly hosts: Hosts,
    readonly weighers: readonly Weigher[],
    policy: Policy,
    readonly dividedBy?: Float64Array,
  ) {
    const table = (this.table = hosts.table);
    const { rows } = table.layout;
    this.columns = weighers.flatMap((weigher) => {
      const raw = weigher.of === 'host' && weigher.compile(table, policy);
      return raw ? [{ weigher, raw, balance: weigher.balance?.(table) }] : [];
    });
    const multipliersIn = (membership: Membership) =>
      weighers.map((weigher) => multiplierOf(weigher, policy, membership));
    this.multipliersOf = table.oncePerMembership(multipliersIn);
    this.multiplierText = table.oncePerMembership((membership) => multipliersIn(membership).join());
    this.treeByRow = new Array<ScoreTree | undefined>(rows).fill(undefined);
    this.kinds = new Array<string | undefined>(rows).fill(undefined);
  }

  treeOf(row: number): ScoreTree {
    return this.treeByRow[row]!;
  }

  /** The trees that hold any of these hosts, and perhaps some that once did. */
  treesWith(rows: Bitmap): ScoreTree[] {
    return [...this.trees.values()].filter((tree) => overlap(this.everIn.get(tree)!, rows));
  }

  catchUp(): void {
    const { changed, described } = this.hosts;
    if (this.seen === changed.generation) return;
    const isFollowed =
      this.seen >= 0 && this.seen + 1 === changed.generation
        ? this.follow(changed.rowOf(changed.generation))
        : changed.reaches(this.seen) && this.followAll(changed.since(this.seen));
    if (!isFollowed) this.regroup();
    this.seen = changed.generation;
    this.seenDescribed = described.generation;
  }

  private followAll(rows: readonly number[]): boolean {
    for (let at = 0; at < rows.length; at++) {
      if (at % PREFETCH_ROWS === 0 && rows.length > 2) this.prefetch(rows.slice(at, at + PREFETCH_ROWS));
      if (!this.follow(rows[at]!)) return false;
    }
    return true;
  }

  /** Released hosts lie all over memory. Reading them a column at a time lets the cache misses overlap. */
  private prefetch(rows: readonly number[]): void {
    this.gauge!.prefetch(rows);
    this.boxTrees.prefetch(rows);
  }

  /** Moves one host to where it now belongs. Returns false if the forest no longer suits the fleet. */
  private follow(row: number): boolean {
    this.treeByRow[row]?.remove(row);
    const isRedescribed =
      this.seenDescribed < this.hosts.described.generation &&
      this.table.facts.describedAt[row]! > this.seenDescribed;
    if (isRedescribed) {
      this.treeByRow[row] = undefined;
      if (!this.table.has(row, Flag.Present)) return true;
      if (!this.rehome(row)) return false;
    }
    if (!this.gauge!.measure(row, this.point, 0)) return false;
    this.treeByRow[row]!.add(row, this.point);
    return true;
  }

  /** Chooses the tree of a host whose description has changed. */
  private rehome(row: number): boolean {
    const kind = this.kindOf(row);
    if (kind !== this.kinds[row] && ++this.changesOfKind > this.hosts.rows.size / 8) return false;
    const { lowSlots } = this.boxTrees.layout;
    if (this.factorsOf(row).some((factor, d) => factor < 0 && lowSlots[d] === NO_SLOT)) return false;
    this.kinds[row] = kind;
    this.hasPlainUnits &&= this.gauge!.hasPlainUnits(row);
    const tree = (this.treeByRow[row] =
      this.trees.get(kind) ?? this.trees.get(this.familyOf(row)) ?? this.plant(this.familyOf(row), [], row));
    putBit(this.everIn.get(tree)!, row, true);
    this.gauge!.describe(row);
    return this.gauge!.wakesNone(row);
  }

  private regroup(): void {
    const rows = this.hosts.inOrder();
    const dormant = this.columns.flatMap((column) => {
      const value = column.weigher.scale === 'range' && rows.length > 0 ? column.raw(rows[0]!) : 0;
      // One that has woken stays awake: builds in flight come and go with every request of several instances.
      const sleeps = !this.dimensions.includes(column) && rows.every((row) => column.raw(row) === value);
      return sleeps ? [{ column, value }] : [];
    });
    this.dimensions = this.columns.filter((column) => !dormant.some((each) => each.column === column));
    const layout = new PointLayout(this.dimensions.map((column) => this.shapeOf(column, rows)));
    const gauge = (this.gauge = new Gauge(this.table, layout, this.dimensions, dormant));
    this.boxTrees = new BoxTrees(layout, rows.length, this.table.layout.rows);
    this.point = new Float64Array(layout.stride);
    this.hasPlainUnits = rows.every((row) => gauge.hasPlainUnits(row));

    this.kindNames.clear();
    const sizes = new Map<string, number>();
    for (const row of rows) countIn(sizes, (this.kinds[row] = this.kindOf(row)));
    const enough = Math.max(OWN_TREE_LEAST, rows.length * OWN_TREE_SHARE);
    const groups = new Map<string, number[]>();
    for (const row of rows) {
      const key = sizes.get(this.kinds[row]!)! >= enough ? this.kinds[row]! : this.familyOf(row);
      if (!groups.has(key)) groups.set(key, []);
      groups.get(key)!.push(row);
      gauge.describe(row);
    }
    this.trees = new Map();
    this.everIn = new Map();
    this.treeByRow.fill(undefined);
    for (const [key, members] of groups) this.plant(key, members, members[0]!);
    this.changesOfKind = 0;
    this.regroupings++;
  }

  private shapeOf({ weigher, raw }: Column, rows: readonly number[]): PointLayout['shapes'][number] {
    const index = this.weighers.indexOf(weigher);
    let needsLow = weigher.scale !== 'fromZero';
    let low = needsLow ? Infinity : 0;
    let high = -Infinity;
    for (const row of rows) {
      low = Math.min(low, raw(row));
      high = Math.max(high, raw(row));
      needsLow ||= this.multipliersOf(row)[index]! < 0;
    }
    return { span: high > low ? high - low : 1, needsLow };
  }

  private factorsOf(row: number): number[] {
    return this.dimensions.map(({ weigher }) => this.multipliersOf(row)[this.weighers.indexOf(weigher)]!);
  }

  private plant(key: string, rows: number[], example: number): ScoreTree {
    const { stride } = this.boxTrees.layout;
    const points = new Float64Array(rows.length * stride);
    for (const [at, row] of rows.entries()) this.gauge!.measure(row, points, at * stride);
    const factors = Float64Array.from(this.factorsOf(example));
    const tree = new ScoreTree(
      this.boxTrees,
      rows,
      points,
      this.multipliersOf(example),
      factors,
      this.dividedBy?.[example] ?? 0,
    );
    const members = new Int32Array(wordsFor(this.table.layout.rows));
    for (const row of rows) {
      this.treeByRow[row] = tree;
      putBit(members, row, true);
    }
    this.everIn.set(tree, members);
    this.trees.set(key, tree);
    return tree;
  }

  /** A tree's hosts must share their multipliers and level. The rest keeps apart hosts that few requests want both of. */
  private familyOf(row: number): string {
    const { table } = this;
    const inService = table.has(row, Flag.Enabled) && table.isUp(row);
    const cpus = `${table.vcpu.limit[row]! > 0} ${table.pcpu.limit[row]! > 0}`;
    return `${this.multiplierText(row)} ${this.dividedBy?.[row] ?? 0} ${inService} ${cpus}`;
  }

  private kindOf(row: number): string {
    const { membership, taints } = this.table.words;
    const kind = `${this.familyOf(row)} ${membership[row]} ${taints[row]}`;
    return this.kindNames.get(kind) ?? (this.kindNames.set(kind, kind), kind);
  }
}
