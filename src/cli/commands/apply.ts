import type { Command } from 'commander';
import { addClientCommand, reporting, withClient, type ClientFlags } from '../support/command.js';
import { show } from '../support/terminal.js';

export function registerApply(program: Command): void {
  addClientCommand(program, 'apply', {
    description: 'add or replace hosts, aggregates, flavors and more',
    examples: ['billet apply fleet.yaml', 'billet apply hosts.json.gz flavors.yaml --url localhost:7000'],
  })
    .argument('<files...>', 'fleets in YAML or JSON; - is standard input')
    .action(reporting(apply));
}

async function apply(files: string[], flags: ClientFlags): Promise<void> {
  const { applyItems, readFleets } = await import('../support/fleet-items.js');
  const { describeCounts } = await import('../views/words.js');
  const { addGuests } = await import('../support/sync.js');
  const { items, guests } = await readFleets(files);
  const counts = await withClient(flags, async (client) => {
    const applied = await applyItems(client, items);
    await addGuests(client, guests);
    return guests.length > 0 ? { ...applied, guests: guests.length } : applied;
  });
  show(counts, flags, () => [`Applied ${describeCounts(counts)}.`]);
}
