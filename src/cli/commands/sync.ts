import { Option, type Command } from 'commander';
import { addClientCommand, cloudOption, reporting } from '../support/command.js';
import { duration, nonEmpty } from '../support/flag-values.js';
import { addMachineFlags } from './import/machine-flags.js';
import type { SyncFlags } from './sync/flags.js';

export function registerSync(program: Command): void {
  const command = addClientCommand(program, 'sync', {
    description: "make a daemon's books equal to a live OpenStack cloud, or to files",
    examples: [
      'billet sync --os-cloud prod --every 30s',
      'billet sync hypervisors.json flavors.json servers.json --dry-run',
      'billet sync --host cn1 domains/*.xml',
    ],
  })
    .argument('[files...]', 'as for import')
    .addOption(cloudOption('the cloud to read').conflicts('host'))
    .addOption(
      new Option('--every <time>', 'keep running, and rest this long between readings')
        .argParser(duration)
        .conflicts('dryRun'),
    )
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
  if (files.length > 0) {
    if (flags.osCloud ?? flags.every)
      command.error('error: --os-cloud and --every take no files; add those with `billet import --apply`');
    return (await import('./sync/files.js')).syncFiles(files, flags);
  }
  const { OS_CLOUD, OS_AUTH_URL } = process.env;
  const cloud = flags.osCloud ?? (OS_CLOUD || (OS_AUTH_URL && 'envvars'));
  if (!cloud || flags.host) command.error('error: give the files to read, or --os-cloud');
  await (await import('./sync/cloud.js')).syncCloud(cloud, flags);
}
