// Makes the plan for a goal: searches for its moves, sorts them into waves, and measures what they gain.
import type { Batch, Plan, PlannedMove, PlanRequest } from '../model/plans.js';
import { compact } from '../model/values.js';
import type { Scheduler } from '../scheduler/scheduler.js';
import { balance, peakUse } from './balance.js';
import { consolidate } from './consolidate.js';
import { drain, type DrainOptions } from './drain.js';
import { makeRoom, Room } from './make-room.js';
import { disableHosts } from './moves.js';
import type { Deadline } from './deadline.js';
import { StrandedList } from './stranded.js';
import { hardestFirst, memoryOf, Trial, type Step } from './trial.js';
import { intoWaves, rehearse } from './waves.js';

/** How many moves of one wave may leave or reach a host. A drain has no limit unless it is given one. */
const DEFAULT_PER_HOST = 2;

type Outcome = Pick<Plan, 'hosts' | 'measure' | 'batches'>;

export function makePlan(
  scheduler: Scheduler,
  args: PlanRequest,
  rows: readonly number[],
  deadline: Deadline,
): Plan {
  return new Planner(scheduler, args, deadline).plan(rows);
}

class Planner {
  private readonly trial: Trial;
  private readonly stranded: StrandedList;
  private readonly waves: Step[][] = [];

  constructor(
    private readonly scheduler: Scheduler,
    private readonly args: PlanRequest,
    private readonly deadline: Deadline,
  ) {
    this.trial = new Trial(scheduler, deadline, args.max_moves, new Set(args.keep));
    this.stranded = new StrandedList(this.trial);
  }

  plan(rows: readonly number[]): Plan {
    const { goal = 'drain' } = this.args;
    const { names, table } = this.scheduler.hosts;
    // Only a drain evacuates.
    const outcome = this[goal](
      goal === 'drain' || goal === 'rolling' ? rows : rows.filter((row) => table.isUp(row)),
    );
    const moves = this.waves.flatMap((steps, at) =>
      steps.flatMap((step) =>
        step.moves.map(({ claim: { instance, host }, to, ...reason }): PlannedMove => {
          return { instance, from: host, to: names[to]!, wave: at + 1, ...reason };
        }),
      ),
    );
    const moved_mb = memoryOf(this.waves.flat().flatMap((step) => step.moves.map(({ claim }) => claim)));
    const { hosts, ...rest } = outcome;
    const timed_out = this.deadline.wasLate || undefined;
    return compact({ goal, hosts, moves, stranded: this.stranded.guests, ...rest, moved_mb, timed_out });
  }

  private drain(rows: readonly number[]): Outcome {
    const before = this.guestsOn(rows).length;
    this.empty(rows, { progress: (share) => this.deadline.progress(share) });
    const after = this.stranded.guests.length;
    return { hosts: this.namesOf(rows), measure: { name: 'guests_left', before, after } };
  }

  /** The emptiest hosts go first, since only guests that find no finished host must move twice. */
  private rolling(rows: readonly number[]): Outcome {
    const { trial, waves, args } = this;
    const { state, hosts } = this.scheduler;
    const before = this.guestsOn(rows).length;
    const pending = new Set(rows.toSorted((a, b) => state.ledger.countOn(a) - state.ledger.countOn(b)));
    const batches: Batch[] = [];
    for (const queue = [...pending]; queue.length > 0 && !this.deadline.isLate();) {
      const prefers = pending.size < hosts.rows.size ? (row: number) => !pending.has(row) : undefined;
      const first = waves.length;
      // Fewer hosts go out together where the others cannot hold their guests.
      let size = Math.min(args.at_once ?? 1, queue.length);
      while (!trial.atomically(() => this.empty(queue.slice(0, size), { prefers }, size > 1)))
        size = Math.ceil(size / 2);
      const batch = queue.splice(0, size);
      for (const row of batch) pending.delete(row);
      batches.push({ hosts: this.namesOf(batch), waves: waves.slice(first).map((_, at) => first + at + 1) });
      this.deadline.progress(1 - queue.length / rows.length);
    }
    const after = this.stranded.guests.length + this.guestsOn([...pending]).length;
    return { hosts: [], measure: { name: 'guests_left', before, after }, batches };
  }

  private balance(rows: readonly number[]): Outcome {
    const measure = this.measured(
      () => peakUse(this.scheduler, rows),
      () => balance(this.trial, rows),
    );
    return { hosts: [], measure: { name: 'peak_use', ...measure } };
  }

  private consolidate(rows: readonly number[]): Outcome {
    const isEmpty = (row: number) => this.scheduler.state.ledger.countOn(row) === 0;
    const inUse = rows.filter((row) => !isEmpty(row));
    const measure = this.measured(
      () => rows.filter(isEmpty).length,
      () => consolidate(this.trial, rows, this.args.count),
    );
    return { hosts: this.namesOf(inUse.filter(isEmpty)), measure: { name: 'empty_hosts', ...measure } };
  }

  private make_room(rows: readonly number[]): Outcome {
    const { request, count, max_moves } = this.args;
    const room = new Room(this.scheduler, request!);
    const wanted = count ?? request!.instances?.length ?? (max_moves === undefined ? 1 : Infinity);
    const measure = this.measured(
      () => room.on(rows),
      () => makeRoom(this.trial, rows, room, wanted),
    );
    return { hosts: [], measure: { name: 'fits', ...measure } };
  }

  /** Drains hosts that are out of service only meanwhile. With `wholly`, it gives up if a guest would be stranded. */
  private empty(rows: readonly number[], options: DrainOptions, wholly = false): boolean {
    const { trial } = this;
    const enable = disableHosts(this.scheduler, rows);
    trial.closed = new Set(rows);
    const waves = this.wavesOf(() => drain(trial, options));
    const left = this.guestsOn(rows);
    if (wholly && left.length > 0 && trial.movesLeft > 0 && !this.deadline.isLate()) return false;
    for (const wave of waves) this.waves.push(wave);
    this.stranded.add(left.sort(hardestFirst));
    if (this.args.goal === 'rolling') enable();
    return true;
  }

  private measured(measure: () => number, search: () => void): { before: number; after: number } {
    const before = measure();
    for (const wave of this.wavesOf(search)) this.waves.push(wave);
    return { before, after: measure() };
  }

  /** Runs a search, and leaves the state as its waves will. */
  private wavesOf(search: () => void): Step[][] {
    const { trial } = this;
    const { goal = 'drain', max_per_host = goal === 'drain' ? Infinity : DEFAULT_PER_HOST } = this.args;
    const start = trial.mark();
    search();
    const steps = trial.steps.slice(start.steps);
    const waves = intoWaves(steps, max_per_host);
    // Moves that were all open together have been rehearsed already.
    if (waves.length <= 1 && steps[0]?.stage === steps.at(-1)?.stage) return waves;
    trial.rollBack(start);
    return rehearse(trial, waves, max_per_host);
  }

  private guestsOn(rows: readonly number[]) {
    return this.scheduler.state.ledger.guestsOn(rows);
  }

  private namesOf(rows: readonly number[]): string[] {
    return rows.map((row) => this.scheduler.hosts.names[row]!);
  }
}
