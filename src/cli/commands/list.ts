import type { Command } from 'commander';
import type { ListFlags } from './objects/actions.js';
import { acting, selectorOption } from './objects/nouns.js';
import { addReadCommand } from '../support/reading.js';

export function registerList(program: Command): void {
  addReadCommand(program, 'list', {
    description: 'list the objects of any kind, with their use and flags',
    examples: [
      'billet list zones',
      'billet list hosts --selector rack=a1',
      'billet list server-groups web --json',
    ],
  })
    .argument('<kind>', 'hosts, aggregates, zones, flavors, images, server-groups, datasets or providers')
    .argument('[names...]', 'only these')
    .addOption(selectorOption())
    .action(
      acting(async ({ list }, word: string, names: string[], flags: ListFlags) => {
        const { kindOf, KINDS } = await import('./objects/find.js');
        await list(kindOf(word, [...KINDS, 'zones' as const]), names, flags);
      }),
    );
}
