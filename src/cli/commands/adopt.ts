import type { Command } from 'commander';
import { addClientCommand, reporting, withClient, type ClientFlags } from '../support/command.js';
import { nameOf, show } from '../support/terminal.js';

export function registerAdopt(program: Command): void {
  addClientCommand(program, 'adopt', {
    description: 'record guests that already run',
    examples: ['billet adopt guests.yaml'],
  })
    .argument('<file>', '{allocations: [{instance, host, flavor, ...}]} in YAML or JSON; - is standard input')
    .action(reporting(adopt));
}

async function adopt(file: string, flags: ClientFlags): Promise<void> {
  const { readGuests } = await import('../../formats/call-files.js');
  const { adoptAll, reportAdoptions } = await import('../support/adoption.js');
  const { describeDone } = await import('../views/words.js');
  const guests = await readGuests(file);
  await withClient(flags, async (client) => {
    const outcomes = await adoptAll(client, guests, nameOf(file));
    show(outcomes, flags, () => [describeDone('Adopted', outcomes, 'guest')]);
    await reportAdoptions(client, guests, outcomes);
  });
}
