import type { Command } from 'commander';
import type { ImportOptions } from '../../formats/import/findings.js';
import { addClientCommand, reporting, type ClientFlags } from '../support/command.js';
import { nonEmpty } from '../support/flag-values.js';
import { addMachineFlags } from './import/machine-flags.js';

export interface SyncFlags extends ClientFlags, ImportOptions {
  host?: string;
  dryRun?: boolean;
  force?: boolean;
}

export function registerSync(program: Command): void {
  const command = addClientCommand(program, 'sync', {
    description: "make a daemon's books equal to the files that import reads",
    examples: [
      'billet sync hypervisors.json flavors.json servers.json --dry-run',
      'billet sync --host cn1 domains/*.xml',
    ],
  })
    .argument('[files...]', 'as for import')
    .option(
      '--host <name>',
      'the files have all the guests of this host, and say nothing of others',
      nonEmpty,
    )
    .option('--dry-run', 'print the drift, and change nothing')
    .option('--force', 'go on even if most hosts or guests would be removed');
  addMachineFlags(command).action(reporting(sync));
}

async function sync(files: string[], flags: SyncFlags, command: Command): Promise<void> {
  if (files.length === 0) command.error('error: give the files to read');
  await (await import('./sync/files.js')).syncFiles(files, flags);
}
