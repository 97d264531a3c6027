// Sorts a plan's steps into waves. A wave's moves can run together once the earlier waves are confirmed.
import { peersOf } from './moves.js';
import type { Step, Trial } from './trial.js';

/** Each step takes the first wave in which its hosts have a place for it, and all that it needs is done. */
export function intoWaves(steps: readonly Step[], mostPerHost: number): Step[][] {
  const waves: Step[][] = [];
  const loads: Map<number, number>[] = [];
  /** By host, guest or group: the first wave that is after the moves of earlier stages which left or changed it. */
  const ready = new Map<number | string, number>();
  /** The same for a wave that is not before its latest move, where order matters. */
  const latest = new Map<number | string, number>();
  const firstWithPlace = new Map<number, number>();
  const raise = (map: typeof ready, key: number | string, wave: number) =>
    map.set(key, Math.max(wave, map.get(key) ?? 0));
  let inStage: [number | string, number][] = [];

  for (const [at, step] of steps.entries()) {
    if (step.stage !== steps[at - 1]?.stage) {
      for (const [key, wave] of inStage) raise(ready, key, wave + 1);
      inStage = [];
    }
    const { moves } = step;
    const rows = moves.flatMap(({ claim, to }) => [claim.row, to]);
    const names = moves.flatMap(({ claim }) => [
      ...[claim.instance, ...peersOf(claim, 'same_host'), ...peersOf(claim, 'different_host')],
      ...(claim.group === undefined ? [] : [`group ${claim.group}`]),
    ]);
    let wave = Math.max(
      ...[...names, ...moves.map(({ to }) => to)].map((key) => ready.get(key) ?? 0),
      ...[...names, ...rows].map((key) => latest.get(key) ?? 0),
      ...rows.map((row) => firstWithPlace.get(row) ?? 0),
    );
    // A gang that is larger than the limit has its hosts to itself.
    const isOver = (row: number, load = loads[wave]?.get(row) ?? 0) =>
      load > 0 && load + rows.filter((each) => each === row).length > mostPerHost;
    while (rows.some((row) => isOver(row))) wave++;

    (waves[wave] ??= []).push(step);
    const load = (loads[wave] ??= new Map());
    for (const row of rows) {
      load.set(row, (load.get(row) ?? 0) + 1);
      let first = firstWithPlace.get(row) ?? 0;
      while ((loads[first]?.get(row) ?? 0) >= mostPerHost) first++;
      firstWithPlace.set(row, first);
    }
    for (const name of names) raise(latest, name, wave);
    // Pins and devices depend on what else is on the host when they are chosen.
    for (const { claim, to } of moves) if (claim.seat) raise(latest, to, wave);
    for (const key of [...names, ...moves.map(({ claim }) => claim.row)]) inStage.push([key, wave]);
  }
  return waves;
}

/**
 * Carries waves out as `start_plan` and `confirm` would, which is the proof that they can be. A step that is refused
 * is tried again in each later wave, and left out if it never fits.
 */
export function rehearse(trial: Trial, waves: readonly Step[][], mostPerHost: number): Step[][] {
  const done: Step[][] = [];
  const run = (wave: readonly Step[]) => {
    const first = trial.steps.length;
    const refused = wave.filter((step) => !reopen(trial, step));
    trial.confirm();
    if (trial.steps.length > first) done.push(trial.steps.slice(first));
    return refused;
  };
  let waiting: Step[] = [];
  for (const wave of waves) {
    waiting.push(...run(wave));
    if (waiting.length > 0) waiting = intoWaves(waiting, mostPerHost).flatMap(run);
  }
  return done;
}

function reopen(trial: Trial, { moves }: Step): boolean {
  const { ledger } = trial.scheduler.state;
  const gang = moves.map(({ claim }) => ledger.get(claim.instance)!);
  if (gang.some(({ row }, at) => row !== moves[at]!.claim.row)) return false;
  if (moves[0]!.claim.details?.move) return (trial.record(moves), true);
  const reasons = new Map(moves.map(({ claim, to, ...reason }) => [claim.instance, reason]));
  const rows = moves.map(({ to }) => to);
  return trial.open(gang, ({ instance }) => reasons.get(instance)!, rows);
}
