import type { Command } from 'commander';
import { addClientCommand, reporting, withClient, type ClientFlags } from '../support/command.js';
import { wholeNumber } from '../support/flag-values.js';
import { show, warn } from '../support/terminal.js';

export function registerRetry(program: Command): void {
  addClientCommand(program, 'retry', {
    description: 'after a failed boot, swap a claim for one on an untried host',
    examples: ['billet retry web-1 --attempt 1'],
  })
    .argument('<id>', 'the guest')
    .requiredOption(
      '--attempt <n>',
      'raise it for each new failure; the same again changes nothing',
      wholeNumber(0),
    )
    .action(reporting(retry));
}

async function retry(instance: string, flags: ClientFlags & { attempt: number }): Promise<void> {
  const { describePlacements } = await import('../views/placements.js');
  const result = await withClient(flags, (client) => client.retry({ instance, attempt: flags.attempt }));
  show(result, flags, ({ placement }) => describePlacements([placement]));
  warn(result.warnings);
}
