// The commands' usage and flags, as commander has them.
import type { Command, Option } from 'commander';
import { createProgram } from '../../../src/cli/program.js';
import { code, paragraphs, table } from './table.js';

const program = createProgram();
const help = program.createHelp();
const childrenOf = (parent: Command) => help.visibleCommands(parent).filter((each) => each.name() !== 'help');
const leavesOf = (command: Command) => (command.commands.length > 0 ? childrenOf(command) : [command]);

export const COMMANDS = new Map(childrenOf(program).map((command) => [command.name(), command]));

const rowOf = (option: Option) => [code(option.flags), help.optionDescription(option)];
const isSame = (a: Option, b: Option) => rowOf(a).join() === rowOf(b).join();
const flagsOf = (command, flags) =>
  flags.split(' ').map((flag) => COMMANDS.get(command).options.find(({ long }) => long === flag));

/** Sets of flags that several commands share. Each is described once, and a command that has it all names it. */
const SETS = Object.entries({
  json: flagsOf('explain', '--json'),
  connection: flagsOf('explain', '--url --token-file --ca'),
  read: flagsOf('explain', '--stale --fleet --guests --os-cloud --config'),
  selector: flagsOf('list', '--selector'),
  request: flagsOf('explain', '--flavor --vcpus --ram --disk --spec --image --zone --group --project --file'),
  machine: flagsOf(
    'import',
    '--name --memory-mb --disk-gb --siblings --threads --dedicated-cpus --shared-cpus --pin-set',
  ),
});

export function sharedFlags(): string {
  const rows = SETS.flatMap(([name, set]) =>
    set.map((option, at) => [at === 0 ? name : '', ...rowOf(option)]),
  );
  return table(['Set', 'Flag', 'Meaning'], rows);
}

export const commandReference = (name: string) => paragraphs(...leavesOf(COMMANDS.get(name)).map(describe));

function describe(command: Command): string {
  const usage = help.commandUsage(command).replace(' [options]', '');
  const sets = SETS.filter(([, set]) =>
    set.every((flag) => command.options.some((own) => isSame(own, flag))),
  );
  const shared = sets.flatMap(([, set]) => set);
  const names = sets.map(([name]) => name).join(', ');
  const operands = command.registeredArguments.filter(({ description }) => description);
  return paragraphs(
    `**${code(usage)}**: ${command.description()}.${names && ` [Flags](#shared-flags): ${names}.`}`,
    [
      ...operands.map((each) => [code(each.name()), help.argumentDescription(each)]),
      ...command.options.filter((own) => !shared.some((flag) => isSame(own, flag))).map(rowOf),
    ]
      .map(([term, meaning]) => `- ${term}: ${meaning}`)
      .join('\n'),
  );
}
