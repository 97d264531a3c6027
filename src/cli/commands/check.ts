import type { Command } from 'commander';
import type { CheckOptions } from './check/index.js';
import { addCommand, jsonOption, reporting } from '../support/command.js';
import { addMachineFlags } from './import/machine-flags.js';
import { fail, show, warn } from '../support/terminal.js';

export function registerCheck(program: Command): void {
  const command = addCommand(program, 'check', {
    description: 'find the faults in files, as a daemon would, without one',
    examples: ['billet check fleet.yaml', 'billet check nova.conf fleet.yaml guests.json requests.yaml'],
  })
    .argument('<files...>', 'fleets, configuration, guests, requests, traces, and what `import` takes')
    .option('--columns <field=title,...>', "a trace's columns, as for `replay`")
    .addOption(jsonOption());
  addMachineFlags(command).action(reporting(check));
}

async function check(files: string[], flags: CheckOptions & { json?: boolean }): Promise<void> {
  const { checkFiles } = await import('./check/index.js');
  const report = await checkFiles(files, flags);
  show(report, flags, () => report.files.map(({ file, holds }) => `${file}: ${holds}`));
  warn(report.warnings);
  // Whatever a daemon would call it, here it is bad input.
  for (const error of report.errors) fail({ ...error, code: 'invalid' });
}
