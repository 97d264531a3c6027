import type { Command } from 'commander';
import { addClientCommand, reporting, withClient, type ClientFlags } from './command.js';
import { show } from './terminal.js';

export function registerRelease(program: Command): void {
  addClientCommand(program, 'release', {
    description: "give back guests' claims",
    examples: ['billet release web-1 web-2'],
  })
    .argument('<ids...>', 'the guests; an unknown id is no error')
    .action(reporting(release));
}

async function release(ids: string[], flags: ClientFlags): Promise<void> {
  const instances = [...new Set(ids)];
  const result = await withClient(flags, (client) => client.release({ instances }));
  const { counted } = await import('./views/words.js');
  show(result, flags, ({ released }) => {
    const unknown = instances.length - released;
    return [
      `Released ${counted(released, 'guest')}${unknown > 0 ? `; ${counted(unknown, 'id')} had no claim` : ''}.`,
    ];
  });
}
