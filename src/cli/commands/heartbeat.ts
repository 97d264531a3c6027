import type { Command } from 'commander';
import { addClientCommand, reporting, withClient, type ClientFlags } from '../support/command.js';
import { nonEmpty } from '../support/flag-values.js';
import { show } from '../support/terminal.js';

export function registerHeartbeat(program: Command): void {
  addClientCommand(program, 'heartbeat', {
    description: 'report that hosts are up; from then on, silence marks them down',
    examples: ['billet heartbeat shared-a1', 'billet heartbeat --file reports.json'],
  })
    .argument('[hosts...]', 'hosts with nothing new to report')
    .option(
      '--file <file>',
      '{hosts: [{name, stats, metrics, ...}]} in YAML or JSON; - is standard input',
      nonEmpty,
    )
    .action(reporting(heartbeat));
}

async function heartbeat(
  names: string[],
  flags: ClientFlags & { file?: string },
  command: Command,
): Promise<void> {
  if (names.length === 0 && flags.file === undefined) command.error('error: name the hosts, or give --file');
  const { failEach } = await import('../support/suggestions.js');
  const { describeDone } = await import('../views/words.js');
  const reports = flags.file
    ? await (await import('../../formats/call-files.js')).readReports(flags.file)
    : [];
  const hosts = [...reports, ...names.map((name) => ({ name }))];
  await withClient(flags, async (client) => {
    const entries = await client.heartbeat({ hosts });
    show(entries, flags, () => [describeDone('Reported', entries, 'host')]);
    await failEach(client, entries, (at) => hosts[at]!.name);
  });
}
