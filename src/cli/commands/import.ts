import type { Command } from 'commander';
import type { ImportOptions } from '../../formats/import/findings.js';
import {
  addClientCommand,
  cloudOption,
  reporting,
  withClient,
  type ClientFlags,
} from '../support/command.js';
import { nonEmpty } from '../support/flag-values.js';
import { addMachineFlags } from './import/machine-flags.js';
import { print, printJson, warn } from '../support/terminal.js';

interface Flags extends ClientFlags, ImportOptions {
  local?: boolean;
  osCloud?: string;
  guests?: string;
  apply?: boolean;
}

export function registerImport(program: Command): void {
  const command = addClientCommand(program, 'import', {
    description: 'make a fleet of lscpu, lspci, virsh, nova.conf, OpenStack or CSV files',
    examples: [
      'billet import --local --disk-gb 500',
      'billet import lscpu-e.txt numactl.txt nova.conf --name cn1 --disk-gb 2000 > fleet.yaml',
      'billet import hosts/* flavors.json servers.json --guests guests.json > fleet.yaml',
      'billet import --os-cloud prod hosts/* --guests guests.json > fleet.yaml',
      'billet import hosts.csv --apply',
    ],
  })
    .argument(
      '[files...]',
      'known by their content; a folder holds the files of one host; - is standard input',
    )
    .option('--local', 'describe the machine that this runs on')
    .addOption(cloudOption('read a live OpenStack cloud, to which the files add'))
    .option('--guests <file>', 'write the running guests to this file, as `adopt` takes them', nonEmpty)
    .option('--apply', 'send the fleet to a daemon and adopt the guests, instead of printing it');
  addMachineFlags(command).action(reporting(runImport));
}

async function runImport(files: string[], flags: Flags, command: Command): Promise<void> {
  if (files.length === 0 && !flags.local && !flags.osCloud)
    command.error('error: give the files to import, or --local');
  if (!flags.apply && command.getOptionValueSource('url') === 'cli')
    command.error('error: --url goes with --apply');
  const options = { ...flags, standsAlone: !flags.apply };
  const imported = flags.osCloud
    ? await (await import('./import/cloud.js')).importCloud(flags.osCloud, files, options)
    : await (await import('../../formats/import/index.js')).importFiles(files, options);
  const { fleet, guests, warnings } = imported;
  warn(warnings);
  if (flags.guests !== undefined) {
    const { saveGuests } = await import('./import/save-guests.js');
    await saveGuests(flags.guests, guests);
  } else if (guests.length > 0 && !flags.apply) {
    warn(['running guests are no part of a fleet; save them with --guests FILE, or adopt them with --apply']);
  }

  if (flags.apply) {
    const { send } = await import('./import/send.js');
    await withClient(flags, (client) => send(client, imported, flags));
  } else if (flags.json) printJson(fleet);
  else {
    const { fleetToYaml } = await import('../../formats/fleet-yaml.js');
    print(fleetToYaml(fleet).trimEnd().split('\n'));
  }
}
