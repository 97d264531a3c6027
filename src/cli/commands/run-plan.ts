import { Option, type Command } from 'commander';
import { addCommand, cloudOption, jsonOption, reporting } from '../support/command.js';
import { duration, wholeNumber } from '../support/flag-values.js';
import type { RunPlanFlags } from './run-plan/flags.js';

const HOUR_MS = 3_600_000;

export function registerRunPlan(program: Command): void {
  addCommand(program, 'run-plan', {
    description: "have OpenStack Nova make a plan's moves, wave by wave; run it again to resume",
    examples: [
      'billet run-plan plan.json --os-cloud prod',
      'billet run-plan rolling.json --os-cloud prod --batch 2 --max-failures 3 --yes',
    ],
  })
    .argument('<file>', 'what `billet plan --json` printed; - is standard input')
    .addOption(cloudOption('the cloud to change').makeOptionMandatory())
    .option('--yes', 'do not ask first')
    .option('--batch <n>', 'the batch of a rolling plan to empty', wholeNumber(1))
    .option(
      '--max-failures <n>',
      'start no more moves once more than this many have failed',
      wholeNumber(0),
      0,
    )
    .option('--at-once <n>', "the most of a wave's moves to have under way", wholeNumber(1), 8)
    .addOption(
      new Option('--timeout <time>', 'count a move as failed after this long')
        .argParser(duration)
        .default(HOUR_MS, '1h'),
    )
    .addOption(jsonOption())
    .action(
      reporting(async (file: string, flags: RunPlanFlags, command: Command) =>
        (await import('./run-plan/run.js')).runPlan(file, flags, command),
      ),
    );
}
