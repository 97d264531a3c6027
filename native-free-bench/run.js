// The benchmarks' command line. Run it with --help.
import { availableParallelism, cpus } from 'node:os';
import { Argument, Command, InvalidArgumentError } from 'commander';
import { table } from './report/table.js';

// `ws` loads these addons wherever it finds them, so the suites are imported only after this.
process.env.WS_NO_BUFFER_UTIL = '1';
process.env.WS_NO_UTF_8_VALIDATE = '1';

const SUITES = {
  engine: 'the cost of a placement in process, and of the hard cases beside it',
  pool: 'the same work with 0, 1 and 2 workers',
  wire: 'a daemon under load over WebSocket: rates, latency, memory and restart',
  interference: 'latency during capacity, explain, plan, scrapes and snapshots',
  planner: 'plans of 1,000 moves and survive, and the longest wait of another client meanwhile',
  scale: 'placements a second, from 100 hosts up to --hosts',
};

const HELP = `
Suites:
${Object.entries(SUITES)
  .map(([name, purpose]) => `  ${name.padEnd(14)}${purpose}`)
  .join('\n')}

Each suite has its own sizes and times, and prints the ones that it used.

Examples:
  npm run bench
  npm run bench -- engine --case pinned --seconds 2
  npm run bench -- wire --floor --case spread --churn 500000 --rounds 5
  npm run bench -- scale --svg scale.svg`;

const program = new Command('npm run bench --')
  .description("Measures billet's speed. Figures from one run can be compared; those of two may not.")
  .addArgument(new Argument('[suite...]', 'what to measure').choices(Object.keys(SUITES)).default(['engine']))
  .option('--case <text>', 'only the cases whose name has this text')
  .option('--hosts <n>', 'the size of the fleet', whole(1))
  .option('--per-host <n>', 'guests a host', whole(1))
  .option('--seconds <s>', 'how long each timed stretch lasts', positive)
  .option('--rounds <n>', 'how often each measurement is repeated', whole(1))
  .option('--seed <n>', 'picks the fleet and the requests', whole(0), 1)
  .option('--json', 'print JSON in place of tables')
  .optionsGroup('For wire and interference:')
  .option('--rate <n>', 'single requests a second', whole(1))
  .option('--batch <n>', 'requests in a batch', whole(1))
  .option('--workers <n>', "the daemon's worker threads", whole(0))
  .optionsGroup('For wire:')
  .option('--churn <n>', 'placements once the fleet is filled', whole(1))
  .option('--floor', 'also measure a daemon that decodes, syncs and replies but decides nothing')
  .option(
    '--url <url>',
    'load a running daemon, with its own hosts and flavors, and release the claims after',
  )
  .optionsGroup('For scale:')
  .option('--svg <file>', 'write a chart')
  .addHelpText('after', HELP)
  .action(main);

await program.parseAsync().catch((error) => program.error(`error: ${describe(error)}`));

async function main(names, { json, case: text = '', ...given }) {
  const suites = await load(names, given);
  const machine = { cpu: cpus()[0]?.model, cores: availableParallelism(), node: process.version };
  if (!json) console.log(`${machine.cpu}, ${machine.cores} cores, Node ${machine.node}`);

  const wants = (name) => name.toLowerCase().includes(text.toLowerCase());
  const results = {};
  for (const { name, defaults, run } of suites) {
    const { rows, notes } = await run({ ...defaults, ...given, wants });
    if (rows.length === 0) throw new Error(`the ${name} suite has no case for --case "${text}" at this size`);
    const used = Object.keys(defaults).filter(
      (key) => given.url === undefined || !['hosts', 'perHost'].includes(key),
    );
    const settings = {
      ...Object.fromEntries(used.map((key) => [key, given[key] ?? defaults[key]])),
      seed: given.seed,
    };
    results[name] = { settings, rows };
    if (!json) console.log(['', heading(name, settings), '', table(rows), '', ...notes].join('\n'));
  }

  const addons = process.report.getReport().sharedObjects.filter((path) => path.endsWith('.node'));
  if (addons.length > 0) throw new Error(`a native addon was loaded: ${addons.join(', ')}`);
  if (json) console.log(JSON.stringify({ machine, suites: results }, null, 2));
}

async function load(names, given) {
  for (const [flag, suite] of [
    ['url', 'wire'],
    ['floor', 'wire'],
    ['svg', 'scale'],
  ]) {
    if (given[flag] !== undefined && !names.includes(suite))
      throw new Error(`--${flag} is for the ${suite} suite`);
  }
  if (
    given.url !== undefined &&
    (given.floor || given.hosts || given.perHost || given.workers !== undefined)
  ) {
    throw new Error(
      '--url takes the daemon as it is, so it cannot have --floor, --hosts, --per-host or --workers',
    );
  }
  return Promise.all(
    [...new Set(names)].map(async (name) => ({ name, ...(await import(`./suites/${name}.js`)) })),
  );
}

function heading(name, settings) {
  const flags = Object.entries(settings).map(
    ([key, value]) => `--${key.replace('perHost', 'per-host')} ${value}`,
  );
  return `## ${name} ${flags.join(' ')}`;
}

/** The message of a failure, or the stack of what can only be a bug. */
function describe(error) {
  return [TypeError, RangeError, ReferenceError].some((bug) => error instanceof bug)
    ? error.stack
    : error.message;
}

function whole(least) {
  return (text) => {
    const digits = text.replace(/[,_](?=\d{3})/g, '');
    if (/^\d+$/.test(digits) && Number(digits) >= least) return Number(digits);
    throw new InvalidArgumentError(`Use a whole number, ${least} or more.`);
  };
}

function positive(text) {
  if (Number.isFinite(Number(text)) && Number(text) > 0) return Number(text);
  throw new InvalidArgumentError('Use a number above 0.');
}
