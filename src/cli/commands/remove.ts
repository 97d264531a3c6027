import type { Command } from 'commander';
import { addClientCommand, type ClientFlags } from '../support/command.js';
import { acting, KIND_HELP } from './objects/nouns.js';

export function registerRemove(program: Command): void {
  addClientCommand(program, 'remove', {
    description: 'remove objects of any kind',
    examples: ['billet remove hosts shared-a1 shared-a2', 'billet remove dataset ml/logs'],
  })
    .argument('<kind>', KIND_HELP)
    .argument('<names...>', 'all are removed or none; an unknown name gets a warning')
    .action(
      acting(async ({ remove }, word: string, names: string[], flags: ClientFlags) => {
        const { kindOf, KINDS } = await import('./objects/find.js');
        await remove(kindOf(word, KINDS), names, flags);
      }),
    );
}
