// Ranks one request after another with the kernel.
import type { Hosts } from '../../fleet/hosts.js';
import { STANDARD_CLASSES } from '../../fleet/layout.js';
import type { Preference, Weigher } from '../../weighers/weigher.js';
import { HostColumns } from './host-columns.js';
import { Kernel, type Address } from './kernel.js';
import { Masks } from './masks.js';
import { PreferenceColumns } from './preference-columns.js';
import { NO_HOST, normalised, type Ranking, type RankingRequest } from './ranking.js';
import type { ActiveWeighers } from './active-weighers.js';
import { Workspaces } from './word-kernel.js';

/** Where many hosts are tied, guessing finds one sooner than listing them. */
const GUESSES = 64;
const NO_SLOT = -1;
const NEED_BYTES = 16;

export class KernelRanking implements Ranking {
  readonly masks: Masks;
  readonly workspaces: Workspaces;
  private readonly columns: HostColumns;
  private readonly kernel: Kernel;
  private readonly preferenceColumns: PreferenceColumns;
  private readonly tied: Address;
  private request: RankingRequest | undefined;
  private preferences: readonly Preference[] = [];
  private isEmpty = true;
  private mask: Address = 0;
  /** The slots taken so far, of which the first `hidden` are out of the mask until the next request. */
  private readonly taken: number[] = [];
  private hidden = 0;

  constructor(
    hosts: Hosts,
    private readonly active: ActiveWeighers,
  ) {
    const slots = active.table.layout.rows;
    const terms = active.weighers.length;
    const kernel = (this.kernel = new Kernel(slots, (slot) =>
      this.request!.passes(this.columns.order.rowOf[slot]!, this.columns.hasPlainUnits),
    ));
    const { run } = kernel;
    run.placeTerms(kernel.allocate(terms * run.TERM_BYTES.value));
    this.columns = new HostColumns(kernel, hosts, active);
    this.masks = new Masks(kernel, hosts, this.columns.order);
    this.preferenceColumns = new PreferenceColumns(kernel, hosts, this.columns.order.slotOf, terms);
    this.workspaces = new Workspaces(kernel);
    this.tied = kernel.allocate(slots * 4);
    const needs = STANDARD_CLASSES.length;
    run.placeCandidates(
      kernel.allocate(needs * NEED_BYTES),
      needs,
      kernel.allocate(slots * 4),
      this.columns.order.visitsAddress,
    );
    run.placeSearch(this.columns.ranks, kernel.allocate(run.ESTIMATE_BYTES.value), this.tied);
  }

  begin(request: RankingRequest, preferences: readonly Preference[]): this {
    const { columns, masks } = this;
    const { run } = this.kernel;
    const { amounts, eligible, only, ruledOut } = request;
    while (this.hidden > 0) run.putBit(this.mask, this.taken[--this.hidden]!, true);
    this.taken.length = 0;
    columns.catchUp();
    columns.order.tidy(columns.reference, masks.size);
    this.request = request;
    this.preferences = preferences;
    for (let at = 0; at < amounts.length; at++) run.setNeed(at, columns.free[at]!, amounts[at]!);
    let terms = this.active.ofHosts.length;
    for (const each of preferences)
      columns.setTerm(terms++, each.weigher, this.preferenceColumns.columnOf(each));
    let mask = only ? masks.ofList(eligible, only) : masks.ofClass(eligible);
    if (ruledOut?.length) mask = masks.without(mask, ruledOut);
    this.mask = mask;
    this.isEmpty = !run.measure(mask, request.hasOtherChecks || !columns.hasPlainUnits, terms);
    return this;
  }

  next(): number {
    return this.take(this.findBest());
  }

  draw(random: () => number): number {
    const { kernel } = this;
    if (this.findBest() === NO_SLOT) return NO_HOST;
    for (let guess = 0; guess < GUESSES; guess++) {
      const slot = Math.floor(random() * kernel.slots);
      if (kernel.run.isTied(slot)) return this.take(slot);
    }
    const count = kernel.run.listTied();
    return this.take(kernel.wordsAt(this.tied, count)[Math.floor(random() * count)]!);
  }

  weightOf(row: number): number {
    return this.kernel.run.weightAt(this.columns.order.slotOf[row]!);
  }

  normalise(weigher: Weigher, raw: number): number {
    const { run } = this.kernel;
    const index = [...this.active.ofHosts, ...this.preferences].findIndex((each) => each.weigher === weigher);
    return index < 0 ? 0 : normalised(raw, run.lowOfTerm(index), run.rangeOfTerm(index));
  }

  private findBest(): number {
    const { run } = this.kernel;
    while (this.hidden < this.taken.length) run.putBit(this.mask, this.taken[this.hidden++]!, false);
    return this.isEmpty ? NO_SLOT : run.findBest();
  }

  private take(slot: number): number {
    if (slot === NO_SLOT) return NO_HOST;
    this.taken.push(slot);
    return this.columns.order.rowOf[slot]!;
  }
}
