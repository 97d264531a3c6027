// The `billet` command. A command's file imports what is heavy only when it runs, so start-up stays short.
import { Command } from 'commander';
import { VERSION } from '../server/version.js';
import { registerAdopt } from './commands/adopt.js';
import { registerAggregate } from './commands/aggregate.js';
import { registerAllocations } from './commands/allocations.js';
import { registerApply } from './commands/apply.js';
import { registerBackup } from './commands/backup.js';
import { registerBench } from './commands/bench.js';
import { registerCapacity } from './commands/capacity.js';
import { registerCheck } from './commands/check.js';
import { registerDemo } from './commands/demo.js';
import { registerConfirm, registerExtend, registerRevert } from './commands/endings.js';
import { registerExplain } from './commands/explain.js';
import { registerExport } from './commands/export.js';
import { registerFindings } from './commands/findings.js';
import { registerFlavor } from './commands/flavor.js';
import { registerHeartbeat } from './commands/heartbeat.js';
import { registerHistory } from './commands/history.js';
import { registerHost } from './commands/host.js';
import { registerImport } from './commands/import.js';
import { registerList } from './commands/list.js';
import { registerMove } from './commands/move.js';
import { registerPatch } from './commands/patch.js';
import { registerPlan } from './commands/plan.js';
import { registerProgress } from './commands/progress.js';
import { registerPurchase } from './commands/purchase.js';
import { registerRelease } from './commands/release.js';
import { registerRemove } from './commands/remove.js';
import { registerReplay } from './commands/replay.js';
import { registerRetry } from './commands/retry.js';
import { registerRunPlan } from './commands/run-plan.js';
import { registerSchedule } from './commands/schedule.js';
import { registerSchema } from './commands/schema.js';
import { secretHider } from './support/secrets.js';
import { registerServe } from './commands/serve.js';
import { registerStartPlan } from './commands/start-plan.js';
import { registerStatus } from './commands/status.js';
import { registerSurvive } from './commands/survive.js';
import { registerSync } from './commands/sync.js';
import { printable } from './support/terminal.js';
import { registerToken } from './commands/token.js';
import { registerWatch } from './commands/watch.js';
import { registerXml } from './commands/xml.js';

const GROUPS = {
  'Questions, for a daemon or a fleet file:': [
    registerExplain,
    registerCapacity,
    registerPlan,
    registerSurvive,
    registerPurchase,
    registerReplay,
  ],
  'Guests:': [
    registerSchedule,
    registerAllocations,
    registerHistory,
    registerRelease,
    registerConfirm,
    registerRevert,
    registerExtend,
    registerRetry,
    registerMove,
    registerStartPlan,
    registerRunPlan,
    registerAdopt,
    registerXml,
  ],
  'The fleet:': [
    registerImport,
    registerSync,
    registerFindings,
    registerExport,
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
    registerProgress,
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
