import type { Command } from 'commander';
import { addClientCommand, reporting, withClient, type ClientFlags } from '../support/command.js';
import { print } from '../support/terminal.js';

export function registerExport(program: Command): void {
  addClientCommand(program, 'export', {
    description: "print a daemon's fleet and guests as one document, which --fleet reads",
    examples: ['billet export > now.json', 'billet export | billet capacity --flavor m1.large --fleet -'],
  }).action(reporting(runExport));
}

async function runExport(flags: ClientFlags): Promise<void> {
  const { readState } = await import('./export/state.js');
  const lists = Object.entries<object[]>(await withClient(flags, readState));
  // An object a line, so that two exports can be compared.
  const separator = (at: number, { length }: unknown[]) => (at < length - 1 ? ',' : '');
  const lines = lists.flatMap(([kind, list], at) => [
    `  "${kind}": [`,
    ...list.map((object, index) => `    ${JSON.stringify(object)}${separator(index, list)}`),
    `  ]${separator(at, lists)}`,
  ]);
  print(['{', ...lines, '}']);
}
