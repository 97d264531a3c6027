// A plan in the making. Its moves are really opened and confirmed, by the code of `move`, so the scheduler accepts
// each. Whoever began the search then rolls that back, or drops the fork that it was done on.
import { hasHardware } from '../fleet/charge.js';
import { BilletError, conflict, quote } from '../model/errors.js';
import type { MoveKind } from '../model/placement.js';
import type { Purpose } from '../model/plans.js';
import type { Claim } from '../model/records.js';
import type { Candidates } from '../scheduler/candidates.js';
import { choose, type Choice } from '../scheduler/choose.js';
import { arrived, checkIsSettled, moving, reusing } from '../scheduler/relocation.js';
import type { Scheduler } from '../scheduler/scheduler.js';
import { affinityDomains, candidatesToLeave, kindToLeave } from './moves.js';
import type { Deadline } from './deadline.js';

/** One guest, or the members of an affinity group that must leave together. */
export type Gang = readonly Claim[];

export interface Reason {
  readonly purpose: Purpose;
  /** The guest that the move helps. */
  readonly for?: string;
}

export interface Move extends Reason {
  /** As it was before the move. */
  readonly claim: Claim;
  readonly to: number;
}

/** The moves of one gang. */
export interface Step {
  readonly moves: readonly Move[];
  /** Steps of one stage were open together. A later stage may need the room that they left. */
  readonly stage: number;
}

/** Where a guest may go: one row, or those that pass a test. */
export type Where = number | ((row: number) => boolean);

export interface Mark {
  readonly begun: number;
  readonly steps: number;
  readonly moves: number;
  readonly confirmed: number;
}

/** A gang tries this many domains, the best first. */
const MOST_DOMAINS_TRIED = 32;

export class Trial {
  readonly steps: Step[] = [];
  moves = 0;
  /** Hosts that take no guest, whatever their descriptions say. */
  closed: ReadonlySet<number> = new Set();
  /** The closed hosts have failed: every move is an evacuation, and none will be confirmed. */
  isFailure = false;
  /** How many of `steps` are. */
  private confirmed = 0;

  constructor(
    readonly scheduler: Scheduler,
    readonly deadline: Deadline,
    readonly maxMoves = Infinity,
    private readonly kept: ReadonlySet<string> = new Set(),
  ) {}

  get movesLeft(): number {
    return this.maxMoves - this.moves;
  }

  mark(): Mark {
    const { steps, moves, confirmed } = this;
    return { begun: this.scheduler.transaction.begin(), steps: steps.length, moves, confirmed };
  }

  rollBack({ begun, steps, moves, confirmed }: Mark): void {
    this.scheduler.transaction.rollBack(begun);
    this.steps.length = steps;
    this.moves = moves;
    this.confirmed = confirmed;
  }

  /** Rolls back whatever `attempt` did, unless it succeeds. */
  atomically(attempt: () => boolean): boolean {
    const mark = this.mark();
    if (attempt()) return true;
    this.rollBack(mark);
    return false;
  }

  isMovable({ instance, details }: Claim): boolean {
    return details?.move === undefined && details?.expiresAt === undefined && !this.kept.has(instance);
  }

  /** Throws the reason if it is not. */
  checkIsMovable(claim: Claim): void {
    checkIsSettled(claim);
    if (!this.isMovable(claim)) throw conflict('kept', `${quote(claim.instance)} is to stay where it is`);
  }

  /** Undefined for a guest whose request is no longer valid, as when its device alias has been removed. */
  candidates(claim: Claim, gang?: Gang): Candidates | undefined {
    try {
      const candidates = candidatesToLeave(this.scheduler, claim, this.kindOf(claim), gang);
      candidates.compiled.catchUp();
      return candidates;
    } catch (error) {
      if (error instanceof BilletError && error.code !== 'unavailable') return undefined;
      throw error;
    }
  }

  /** Where the scheduler would put the guest. It claims nothing. */
  choose(claim: Claim, where?: Where, gang?: Gang): Choice | undefined {
    const { scheduler, closed } = this;
    this.deadline.checkIsWanted();
    const candidates = this.candidates(claim, gang);
    if (candidates === undefined) return undefined;
    const isOpen = (row: number) => row !== claim.row && !closed.has(row);
    if (typeof where === 'number') candidates.restrict((row) => row === where && isOpen(row), [where]);
    else candidates.restrict(where ? (row) => isOpen(row) && where(row) : isOpen);
    return reusing(scheduler, claim, () => chooseBest(scheduler, candidates));
  }

  /** Opens the moves of a whole gang, or none. A list gives each member's own row. */
  open(gang: Gang, reason: Reason | ((claim: Claim) => Reason), where?: Where | readonly number[]): boolean {
    if (gang.length > this.movesLeft || !gang.every((claim) => this.isMovable(claim))) return false;
    const rows =
      gang.length > 1 && typeof where !== 'object'
        ? this.claimTogether(gang, where)
        : this.claimEach(gang, (at) => (typeof where === 'object' ? where[at] : where));
    if (rows?.length !== gang.length) return false;
    const reasonOf = typeof reason === 'function' ? reason : () => reason;
    this.record(gang.map((claim, at) => ({ claim, to: rows[at]!, ...reasonOf(claim) })));
    return true;
  }

  /** Makes moves that are open a step of the plan. */
  record(moves: readonly Move[]): void {
    this.steps.push({ moves, stage: this.confirmed });
    this.moves += moves.length;
  }

  /** Ends every open move on its destination. */
  confirm(): void {
    const { state, transaction } = this.scheduler;
    for (; this.confirmed < this.steps.length; this.confirmed++) {
      for (const { claim } of this.steps[this.confirmed]!.moves)
        transaction.put(arrived(state.ledger.get(claim.instance)!));
    }
  }

  /** All of an affinity group, largest first; or the guest alone if it is in none. */
  gangOf(claim: Claim): Gang {
    const { ledger } = this.scheduler.state;
    if (!affinityDomains(this.scheduler, claim)) return [claim];
    return [...ledger.groups.get(claim.group!)!.byRow.keys()]
      .flatMap((row) => ledger.residentsOn(row))
      .filter(({ group }) => group === claim.group)
      .sort(hardestFirst);
  }

  private kindOf(claim: Claim): MoveKind {
    return this.isFailure ? 'evacuate' : kindToLeave(this.scheduler, claim);
  }

  /** The rows that were found. If a member has none, all is rolled back, and the list is short. */
  private claimEach(gang: Gang, whereOf: (at: number) => Where | undefined): number[] {
    const { scheduler } = this;
    const begun = scheduler.transaction.begin();
    const rows: number[] = [];
    for (const claim of gang) {
      const choice = this.choose(claim, whereOf(rows.length), gang);
      if (choice === undefined) break;
      const next = moving(scheduler, claim, this.kindOf(claim), claim.spec, choice);
      const { host, seat, spec } = next.details!.move!;
      // What a guest holds on a failed host matters only to its group and its pools, and an open move costs twice as much.
      const isGone = this.isFailure && claim.group === undefined && claim.seat?.providers === undefined;
      scheduler.transaction.put(isGone ? claim.with({ host, seat, spec }) : next);
      rows.push(choice.row);
    }
    if (rows.length < gang.length) scheduler.transaction.rollBack(begun);
    return rows;
  }

  /** The first member picks a domain that none is in now, and the others follow it. */
  private claimTogether(gang: Gang, where: Where | undefined): number[] | undefined {
    const domainOf = affinityDomains(this.scheduler, gang[0]!)!;
    const tried = new Set(gang.map(({ row }) => domainOf(row)));
    const isAllowed = (row: number) => (typeof where === 'number' ? row === where : (where?.(row) ?? true));
    const mayHoldAll = this.roomForAll(gang, domainOf);
    for (let tries = 0; tries < MOST_DOMAINS_TRIED; tries++) {
      const isFresh = (row: number) => isAllowed(row) && !tried.has(domainOf(row)) && mayHoldAll(row);
      const first = this.choose(gang[0]!, isFresh, gang)?.row;
      if (first === undefined) return undefined;
      const isBeside = (row: number) => isAllowed(row) && domainOf(row) === domainOf(first);
      const rows = this.claimEach(gang, (at) => (at === 0 ? first : isBeside));
      if (rows.length === gang.length) return rows;
      if (this.deadline.isLate()) break;
      tried.add(domainOf(first));
    }
    return undefined;
  }

  /** Rules out, by CPUs and memory alone, a host that is a whole domain and too small for the gang. */
  private roomForAll(gang: Gang, domainOf: (row: number) => unknown): (row: number) => boolean {
    const { table } = this.scheduler.hosts;
    const needs = ['VCPU', 'PCPU', 'MEMORY_MB'].map((name) => ({
      ...table.columnsOf(name)!,
      amount: gang.reduce((sum, { spec }) => sum + (spec.resources[name] ?? 0), 0),
    }));
    return (row) =>
      domainOf(row) !== row ||
      needs.every(({ limit, used, amount }) => !amount || !limit[row] || used[row]! + amount <= limit[row]);
  }
}

/** The same state must give the same plan, so a policy that brings in chance is held to its best host. */
export function chooseBest(scheduler: Scheduler, candidates: Candidates): Choice | undefined {
  const { host_subset_size, shuffle_best_same_weighed_hosts } = scheduler.policy;
  if (host_subset_size > 1 || shuffle_best_same_weighed_hosts) {
    candidates.compiled.catchUp();
    const best = candidates.rank().next();
    if (best < 0) return undefined;
    candidates.restrict((row) => row === best, [best]);
  }
  return choose(scheduler, candidates, 0);
}

export function hardestFirst(a: Claim, b: Claim): number {
  return (
    Number(hasHardware(b.seat)) - Number(hasHardware(a.seat)) ||
    b.spec.flavor.ram - a.spec.flavor.ram ||
    b.spec.flavor.vcpus - a.spec.flavor.vcpus ||
    (a.instance < b.instance ? -1 : 1)
  );
}

export const memoryOf = (gang: Gang): number => gang.reduce((sum, { spec }) => sum + spec.flavor.ram, 0);
