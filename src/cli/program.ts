// The `billet` command. A command's file imports what is heavy only when it runs, so start-up stays short.
import { Command } from 'commander';
import { VERSION } from '../server/version.js';
import { registerAdopt } from './adopt.js';
import { registerAggregate } from './aggregate.js';
import { registerAllocations } from './allocations.js';
import { registerApply } from './apply.js';
import { registerBackup } from './backup.js';
import { registerBench } from './bench.js';
import { registerCapacity } from './capacity.js';
import { registerCheck } from './check.js';
import { registerDemo } from './demo.js';
import { registerConfirm, registerRevert } from './endings.js';
import { registerExplain } from './explain.js';
import { registerFlavor } from './flavor.js';
import { registerHeartbeat } from './heartbeat.js';
import { registerHost } from './host.js';
import { registerImport } from './import.js';
import { registerList } from './list.js';
import { registerMove } from './move.js';
import { registerPatch } from './patch.js';
import { registerPlan } from './plan.js';
import { registerRelease } from './release.js';
import { registerRemove } from './remove.js';
import { registerReplay } from './replay.js';
import { registerRetry } from './retry.js';
import { registerSchedule } from './schedule.js';
import { registerSchema } from './schema.js';
import { secretHider } from './secrets.js';
import { registerServe } from './serve.js';
import { registerStartPlan } from './start-plan.js';
import { registerStatus } from './status.js';
import { printable } from './terminal.js';
import { registerToken } from './token.js';
import { registerWatch } from './watch.js';
import { registerXml } from './xml.js';

const GROUPS = {
  'Questions, for a daemon or a fleet file:': [
    registerExplain,
    registerCapacity,
    registerPlan,
    registerReplay,
  ],
  'Guests:': [
    registerSchedule,
    registerAllocations,
    registerRelease,
    registerConfirm,
    registerRevert,
    registerRetry,
    registerMove,
    registerStartPlan,
    registerAdopt,
    registerXml,
  ],
  'The fleet:': [
    registerImport,
    registerCheck,
    registerApply,
    registerHost,
    registerAggregate,
    registerFlavor,
    registerList,
    registerPatch,
    registerRemove,
    registerHeartbeat,
    registerWatch,
  ],
  'The daemon:': [
    registerServe,
    registerStatus,
    registerToken,
    registerBackup,
    registerBench,
    registerSchema,
    registerDemo,
  ],
};

const WHERE_TO_START = `
Start with \`billet demo\`. \`billet COMMAND --help\` has each command's flags and examples.`;

export function createProgram(): Command {
  const hideSecrets = secretHider(process.argv);
  const program = new Command('billet')
    .description('Places VMs and pods on hosts, exactly as OpenStack Nova would.')
    .version(VERSION)
    .configureHelp({ subcommandTerm: (command) => command.name() })
    // commander repeats the arguments that it refuses.
    .configureOutput({
      outputError: (text, write) => write(hideSecrets(text).split('\n').map(printable).join('\n')),
    })
    .addHelpText('after', WHERE_TO_START);
  for (const [heading, commands] of Object.entries(GROUPS)) {
    program.commandsGroup(heading);
    for (const register of commands) register(program);
  }
  hintAtSubcommands(program);
  return program.commandsGroup('Help:').helpCommand(true);
}

/** Whoever knows Nova's client will type `aggregate-create`, which commander cannot match to two words. */
function hintAtSubcommands(program: Command): void {
  const pairs = program.commands.flatMap((noun) => noun.commands.map((verb) => [noun.name(), verb.name()]));
  for (const pair of pairs) {
    program
      .command(pair.join('-'), { hidden: true })
      .allowUnknownOption()
      .allowExcessArguments()
      .helpOption(false)
      .action(() =>
        program.error(`error: unknown command '${pair.join('-')}'\n(Did you mean ${pair.join(' ')}?)`),
      );
  }
}
