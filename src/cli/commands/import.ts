import { InvalidArgumentError, Option, type Command } from 'commander';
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
  copyPlacement?: string;
  fromPlacement?: string;
  force?: boolean;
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
      'billet import --os-cloud prod --copy-placement https://billet.example.com:7443/placement',
    ],
  })
    .argument(
      '[files...]',
      'known by their content; a folder holds the files of one host; - is standard input',
    )
    .option('--local', 'describe the machine that this runs on')
    .addOption(cloudOption('read a live OpenStack cloud, to which the files add'))
    .option('--guests <file>', 'write the running guests to this file, as `adopt` takes them', nonEmpty)
    .option('--apply', 'send the fleet to a daemon and adopt the guests, instead of printing it')
    .addOption(
      new Option(
        '--copy-placement <url>',
        "instead, copy the cloud's Placement into the Placement API at this address",
      )
        .argParser(httpUrl)
        .conflicts(['local', 'guests', 'apply']),
    )
    .option('--from-placement <url>', "copy from this Placement, and not the catalog's", httpUrl)
    .option('--force', 'copy into a Placement that has providers, and delete what the source lacks');
  addMachineFlags(command).action(reporting(runImport));
}

function httpUrl(text: string): string {
  if (/^https?:/i.test(text) && URL.canParse(text)) return text;
  throw new InvalidArgumentError('Give an http or https URL.');
}

async function runImport(files: string[], flags: Flags, command: Command): Promise<void> {
  if (flags.copyPlacement !== undefined) {
    if (!flags.osCloud || files.length > 0)
      command.error('error: --copy-placement needs --os-cloud, and takes no files');
    return (await import('./import/copy-placement.js')).runCopy(flags.osCloud, flags.copyPlacement, flags);
  }
  if (flags.fromPlacement !== undefined || flags.force)
    command.error('error: --from-placement and --force go with --copy-placement');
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
