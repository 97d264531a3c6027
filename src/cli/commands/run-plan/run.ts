import { createInterface } from 'node:readline';
import type { Command } from 'commander';
import { readPlan } from '../../../formats/call-files.js';
import { invalid } from '../../../model/errors.js';
import { PlanRun, type MoveReport } from '../../../openstack/moves/run.js';
import { withCloud } from '../../support/cloud.js';
import { interruptible } from '../../support/interrupt.js';
import { EXIT, print, printable, show } from '../../support/terminal.js';
import { describeEnd, describeIntent, describeMove } from '../../views/plan-run.js';
import type { RunPlanFlags } from './flags.js';

export async function runPlan(file: string, flags: RunPlanFlags, command: Command): Promise<void> {
  const { osCloud, batch, json } = flags;
  if (file === '-' && !flags.yes) command.error('error: with the plan on standard input, give --yes');
  const plan = await readPlan(file);
  const { hosts, moves } = partOf(plan, batch);
  const reports: MoveReport[] = [];
  const onMove = (report: MoveReport) => {
    reports.push(report);
    if (!json) print([describeMove(report)]);
  };

  const carryOut = async (run: PlanRun, signal: AbortSignal) => {
    console.error(describeIntent(run, osCloud).map(printable).join('\n'));
    if (!flags.yes && !(await agrees(signal)))
      throw invalid('', 'nothing was changed; answer y, or give --yes');
    let remaining = new Map<string, string[]>();
    try {
      await run.carryOut({ ...flags, timeoutMs: flags.timeout, signal, onMove });
      remaining = await run.remaining();
    } catch (error) {
      console.error('Stopped. Moves under way go on in Nova. To resume, run the same command.');
      if (!signal.aborted) throw error;
    }
    const result = {
      moves: reports,
      left: moves.length - reports.length,
      remaining: Object.fromEntries(remaining),
    };
    const hasFailed = reports.some(({ result }) => result === 'failed');
    const isShort = signal.aborted || hasFailed || [...remaining.values()].some(({ length }) => length > 0);
    const next = batch && batch < plan.batches.length && !isShort ? batch + 1 : undefined;
    show(result, flags, () => describeEnd(result, next));
    if (isShort) process.exitCode ??= EXIT.refused;
  };
  await interruptible((signal) =>
    withCloud(osCloud, async (cloud) => carryOut(await PlanRun.prepare(cloud, hosts, moves), signal), signal),
  );
}

/** A rolling plan's hosts are worked on between its batches, so a run takes one batch. */
function partOf({ hosts, moves, batches }: Awaited<ReturnType<typeof readPlan>>, number: number | undefined) {
  if (batches.length === 0) {
    if (number) throw invalid('', '--batch goes only with a rolling plan');
    return { hosts, moves };
  }
  const batch = number && batches[number - 1];
  if (!batch)
    throw invalid('', `a rolling plan runs one batch at a time; give --batch, from 1 to ${batches.length}`);
  return { hosts: batch.hosts, moves: moves.filter(({ wave = 1 }) => batch.waves.includes(wave)) };
}

async function agrees(signal: AbortSignal): Promise<boolean> {
  process.stderr.write('Go on? [y/N] ');
  const lines = createInterface({ input: process.stdin, signal });
  const answer = await lines[Symbol.asyncIterator]().next();
  lines.close();
  signal.throwIfAborted();
  return !answer.done && /^y(es)?$/i.test(answer.value.trim());
}
