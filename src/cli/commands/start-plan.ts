import type { Command } from 'commander';
import { addClientCommand, reporting, withClient, type ClientFlags } from '../support/command.js';
import { EXIT, show } from '../support/terminal.js';

export function registerStartPlan(program: Command): void {
  addClientCommand(program, 'start-plan', {
    description: "disable a plan's hosts and open all its moves, or do nothing",
    examples: ['billet start-plan plan.json', 'billet plan shared-a1 --json | billet start-plan -'],
  })
    .argument('<file>', 'what `billet plan --json` printed; - is standard input')
    .option('--evacuate', 'record the moves as evacuations')
    .action(reporting(startPlan));
}

async function startPlan(file: string, flags: ClientFlags & { evacuate?: boolean }): Promise<void> {
  const { describeStart } = await import('../views/plan.js');
  const { hosts, moves } = await (await import('../../formats/call-files.js')).readPlan(file);
  const kind = flags.evacuate ? 'evacuate' : 'migrate';
  const result = await withClient(flags, (client) => client.start_plan({ hosts, moves, kind }));
  show(result, flags, () => describeStart(hosts, result));
  if (result.remaining.length > 0) process.exitCode = EXIT.refused;
}
