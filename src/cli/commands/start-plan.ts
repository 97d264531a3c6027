import type { Command } from 'commander';
import { addClientCommand, reporting, withClient, type ClientFlags } from '../support/command.js';
import { wholeNumber } from '../support/flag-values.js';
import { EXIT, show } from '../support/terminal.js';

export function registerStartPlan(program: Command): void {
  addClientCommand(program, 'start-plan', {
    description: "disable a plan's hosts and open one wave of its moves, or do nothing",
    examples: ['billet start-plan plan.json --wave 2', 'billet plan shared-a1 --json | billet start-plan -'],
  })
    .argument('<file>', 'what `billet plan --json` printed; - is standard input')
    .option('--wave <n>', 'the wave to open; the first by default', wholeNumber(1))
    .option('--evacuate', 'record the moves as evacuations')
    .action(reporting(startPlan));
}

async function startPlan(
  file: string,
  flags: ClientFlags & { wave?: number; evacuate?: boolean },
  command: Command,
): Promise<void> {
  const { describeStart } = await import('../views/plan.js');
  const plan = await (await import('../../formats/call-files.js')).readPlan(file);
  const waves = [...new Set(plan.moves.map(({ wave = 1 }) => wave))].sort((a, b) => a - b);
  const due = flags.wave ?? waves[0] ?? 1;
  if (flags.wave && !waves.includes(due)) command.error(`error: the plan has no wave ${due}`);
  const batch = plan.batches.find((each) => each.waves.includes(due));
  const hosts = batch?.hosts ?? plan.hosts;
  const moves = plan.moves.filter(({ wave = 1 }) => wave === due);
  const kind = flags.evacuate ? 'evacuate' : 'migrate';
  const result = await withClient(flags, (client) => client.start_plan({ hosts, moves, kind }));
  const isLater = (wave: number) => wave > due && (batch?.waves.includes(wave) ?? true);
  const later = new Set(plan.moves.flatMap(({ instance, wave = 1 }) => (isLater(wave) ? [instance] : [])));
  const remaining = result.remaining.filter((instance) => !later.has(instance));
  show(result, flags, () =>
    describeStart(
      hosts,
      { ...result, remaining },
      waves.find((wave) => wave > due),
      batch?.waves.at(-1) === due,
    ),
  );
  if (remaining.length > 0) process.exitCode = EXIT.refused;
}
