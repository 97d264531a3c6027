import type { Command } from 'commander';
import {
  addClientCommand,
  reporting,
  staleOption,
  withClient,
  type ClientFlags,
} from '../support/command.js';
import { show } from '../support/terminal.js';
import { percent } from '../views/words.js';

export function registerProgress(program: Command): void {
  addClientCommand(program, 'progress', {
    description: 'show the plan or other search that the daemon is working on',
    examples: ['billet progress'],
  })
    .addOption(staleOption())
    .action(reporting(progress));
}

async function progress(flags: ClientFlags): Promise<void> {
  show(await withClient(flags, (client) => client.progress()), flags, ({ search }) => [
    search ? `A ${search.op} call is ${percent(search.done, 1)} done.` : 'No search is running.',
  ]);
}
