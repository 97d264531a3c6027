import type { Command } from 'commander';
import type { CheckOptions } from './check/index.js';
import { addCommand, jsonOption, reporting } from '../support/command.js';
import { addMachineFlags } from './import/machine-flags.js';
import { nonEmpty } from '../support/flag-values.js';
import { storeOption, throwWithoutSecrets } from '../support/store-flags.js';
import { fail, show, warn } from '../support/terminal.js';

type Flags = CheckOptions & { data?: string; store?: string; json?: boolean };

export function registerCheck(program: Command): void {
  const command = addCommand(program, 'check', {
    description: 'find the faults in files or a store, as a daemon would, without one',
    examples: [
      'billet check fleet.yaml',
      'billet check nova.conf fleet.yaml guests.json requests.yaml',
      'billet check --data /var/lib/billet',
    ],
  })
    .argument('[files...]', 'fleets, configuration, guests, requests, traces, and what `import` takes')
    .option('--columns <field=title,...>', "a trace's columns, as for `replay`")
    .option('--data <dir>', 'read all of the store in this folder, also while a daemon uses it', nonEmpty)
    .addOption(storeOption('the same for a store in PostgreSQL'))
    .addOption(jsonOption());
  addMachineFlags(command).action(reporting(check));
}

async function check(files: string[], flags: Flags, command: Command): Promise<void> {
  const location = flags.data ?? flags.store;
  // BILLET_STORE may be set for a daemon, and does not turn a check of files into one of a store.
  const isStoreNamed = flags.data !== undefined || command.getOptionValueSource('store') === 'cli';
  if (files.length > 0 && isStoreNamed)
    command.error('error: check either files or a store, not both at once');
  if (files.length === 0) {
    if (location === undefined)
      command.error('error: name the files to check, or a store with --data or --store');
    return (await import('./check/store.js')).checkStoreAt(location, flags).catch(throwWithoutSecrets);
  }
  const { checkFiles } = await import('./check/index.js');
  const report = await checkFiles(files, flags);
  show(report, flags, () => report.files.map(({ file, holds }) => `${file}: ${holds}`));
  warn(report.warnings);
  // Whatever a daemon would call it, here it is bad input.
  for (const error of report.errors) fail({ ...error, code: 'invalid' });
}
