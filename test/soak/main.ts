// The long fault runs' command line. Run it with --help.
import { availableParallelism, constants, cpus } from 'node:os';
import { Argument, Command, InvalidArgumentError, Option } from 'commander';
import { table } from '../../native-free-bench/report/table.js';
import { RUNS } from './runs.js';

const listed = (options) =>
  Object.entries(options)
    .map(([flag, value]) => `--${flag} ${value}`)
    .join(' ');

const HELP = Object.entries(RUNS).map(
  ([name, { purpose, defaults }]) => `  ${name.padEnd(11)}${purpose}\n${' '.repeat(13)}${listed(defaults)}`,
);

const whole = (least) => (text) => {
  if (/^\d+$/.test(text) && Number(text) >= least) return Number(text);
  throw new InvalidArgumentError(`Give a whole number from ${least}.`);
};

// Daemons, the database and scratch folders are cleared away at exit, which a signal alone would skip.
for (const signal of ['SIGINT', 'SIGTERM'])
  process.on(signal, () => process.exit(128 + constants.signals[signal]));

const program = new Command('npm run soak --')
  .description('Runs real daemons under load and faults. It fails if a claim is lost or a target is missed.')
  .addArgument(new Argument('[run...]', 'what to run').choices(Object.keys(RUNS)).default(Object.keys(RUNS)))
  .option('--hosts <n>', 'the size of the fleet', whole(1))
  .option('--guests <n>', 'how many guests are kept; the fleet has room for about 25 a host', whole(1))
  .option('--count <n>', 'kills, failovers, or rounds of the rate', whole(1))
  .option('--churn <n>', 'placements in each round of the rate', whole(1))
  .option('--seconds <n>', 'how long steady lasts once the fleet is full', whole(1))
  .addOption(new Option('--store <kind>', 'what steady runs on').choices(['lmdb', 'postgres']))
  .option('--rate <n>', 'at most this many placements a second, except in the run of that name', whole(1))
  .option('--batch <n>', 'requests in a batch', whole(1), 256)
  .option('--workers <n>', "each daemon's worker threads", whole(0), 1)
  .option('--seed <n>', 'picks the fleet and the requests', whole(0), 1)
  .addHelpText('after', `\nRuns, and their defaults:\n${HELP.join('\n')}`)
  .action(main);

await program.parseAsync();
process.exit();

async function main(names, given) {
  console.log(`${cpus()[0]?.model}, ${availableParallelism()} cores, Node ${process.version}`);
  for (const name of names) {
    const { defaults, run } = RUNS[name];
    const options = { ...defaults, ...given };
    const began = performance.now();
    console.log(`\n${name} ${listed(options)}\n`);
    try {
      const rows = await run(options);
      if (rows.some(({ met }) => met === false)) process.exitCode = 1;
      const verdict = (met) => met !== undefined && { met: met ? 'yes' : 'NO' };
      console.log(table(rows.map(({ met, ...row }) => ({ ...row, ...verdict(met) }))));
    } catch (error) {
      process.exitCode = 1;
      console.error(error);
    }
    console.log(`\n${name} took ${Math.round((performance.now() - began) / 1000)} s`);
  }
}
