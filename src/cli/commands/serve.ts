import { availableParallelism } from 'node:os';
import { InvalidArgumentError, Option, type Command } from 'commander';
import type { Logger } from 'pino';
import { findCluster } from '../../kubernetes/cluster-access.js';
import type { Config } from '../../model/config.js';
import type { PlacementAuth } from '../../placement/callers.js';
import type { TransportChoice } from '../../server/load-transport.js';
import type { Address } from '../../server/server.js';
import type { Tokens } from '../../server/tokens.js';
import { hideSecrets, storeOption, throwWithoutSecrets } from '../support/store-flags.js';
import { nonEmpty, workerCount } from '../support/flag-values.js';
import { configOption } from '../support/reading.js';

interface Flags {
  listen: Address;
  data: string;
  store?: string;
  advertise?: string;
  config?: string[];
  fleet?: string;
  workers: number;
  transport: TransportChoice;
  tlsCert?: string;
  tlsKey?: string;
  tokens?: string;
  allowAnonymous?: boolean;
  allowHost?: string[];
  placementAuth?: PlacementAuth['mode'];
  keystoneUrl?: string;
  kubeconfig?: string;
  inCluster: boolean;
  logLevel: string;
}

const DEFAULT_LISTEN = '127.0.0.1:7878';
const DEFAULT_WORKERS = Math.max(1, Math.min(4, availableParallelism() - 1));

const EXAMPLES = `
Examples:
  billet serve --fleet fleet.yaml
  billet serve --config /etc/nova/nova.conf --data /var/lib/billet
  billet serve --listen 0.0.0.0:7443 --tokens tokens.yaml --tls-cert cert.pem --tls-key key.pem

SIGHUP reloads the policy, the certificate and the tokens.`;

export function registerServe(program: Command): void {
  program
    .command('serve')
    .description('run the daemon')
    .addOption(
      new Option('--listen <host:port>', 'where to listen; port 0 picks a free one')
        .argParser(parseAddress)
        .default(parseAddress(DEFAULT_LISTEN), DEFAULT_LISTEN),
    )
    .option('--data <dir>', "the store's folder, made if missing", nonEmpty, './billet-data')
    .addOption(storeOption('keep the journal in PostgreSQL'))
    .option('--advertise <url>', 'where other daemons send callers while this one leads', nonEmpty)
    .addOption(configOption())
    .option('--fleet <file>', 'a fleet to start with, if the store is empty', nonEmpty)
    .addOption(
      new Option('--workers <n>', 'threads that run filters; 0 runs them on the main thread')
        .argParser(workerCount)
        .default(DEFAULT_WORKERS, 'one fewer than the cores, from 1 to 4'),
    )
    .addOption(
      new Option('--transport <name>', 'the socket library; auto takes uws where it loads')
        .choices(['auto', 'uws', 'ws'])
        .default('auto'),
    )
    .option('--tls-cert <file>', 'serve TLS with this PEM certificate and its intermediates', nonEmpty)
    .option('--tls-key <file>', "the certificate's PEM key", nonEmpty)
    .option('--tokens <file>', 'ask callers for one of the tokens that `billet token` keeps here', nonEmpty)
    .addOption(
      new Option(
        '--allow-anonymous',
        'listen beyond loopback with no tokens: anyone may do anything',
      ).conflicts('tokens'),
    )
    .option(
      '--allow-host <name>',
      'a host name by which callers without a token may come; repeatable',
      hostNames,
    )
    .addOption(
      new Option('--placement-auth <mode>', "serve Placement's API at /placement, to these callers").choices([
        'keystone',
        'token',
        'noauth2',
      ]),
    )
    .option(
      '--keystone-url <url>',
      'the Keystone that checks their tokens; without it, $OS_AUTH_URL',
      nonEmpty,
    )
    .option('--kubeconfig <file>', 'the webhook takes datasets from this cluster, not the fleet', nonEmpty)
    .option('--no-in-cluster', 'in a pod, do not take datasets from its own cluster')
    .addOption(
      new Option('--log-level <level>', 'the least that is logged, as JSON on standard error')
        .choices(['debug', 'info', 'warn', 'error', 'silent'])
        .default('info'),
    )
    .addHelpText('after', EXAMPLES)
    .action((flags: Flags, command: Command) => serve(flags, command).catch(throwWithoutSecrets));
}

async function serve(flags: Flags, command: Command): Promise<void> {
  // A daemon that is starting may have read its files already, so it reloads them once it has started.
  let wasHungUp = false;
  process.on('SIGHUP', () => (wasHungUp = true));
  const data = flags.store ?? flags.data;
  const { listen, advertise, workers, transport, tlsCert: cert, tlsKey: key } = flags;
  const tls = cert && key ? { cert, key } : undefined;
  if (!tls && (cert || key)) command.error('error: --tls-cert and --tls-key must be given together');
  const mode = flags.placementAuth;
  if (flags.keystoneUrl && mode !== 'keystone')
    command.error('error: --keystone-url needs --placement-auth keystone');

  const { pino, destination } = await import('pino');
  const log = pino(
    { level: flags.logLevel, hooks: { streamWrite: hideSecrets } },
    destination({ fd: process.stderr.fd, sync: true }),
  );
  const tokens = await loadTokens(flags.tokens, log);
  const { readConfig } = await import('../../formats/config-file.js');
  const { aggregateWarnings } = await import('../../model/aggregate-keys.js');
  const readFiles = () => readConfig(...(flags.config ?? []));
  const { config, warnings } = await readFiles();
  const seed = await loadFleet(flags.fleet, config);
  for (const warning of [...warnings, ...(seed?.aggregates ?? []).flatMap(aggregateWarnings)])
    log.warn(warning);

  const { startDaemon } = await import('../../server/daemon.js');
  const cluster = findCluster(flags);
  const daemon = await startDaemon({
    listen,
    advertise,
    data,
    config,
    seed,
    workers,
    transport,
    tls,
    tokens,
    allowAnonymous: flags.allowAnonymous,
    allowedHosts: flags.allowHost,
    placement: mode && { mode, keystoneUrl: flags.keystoneUrl ?? process.env.OS_AUTH_URL },
    cluster,
    log,
  });
  const reload = () => void Promise.all([tokens?.reload(), daemon.reload(readFiles)]);
  process.on('SIGHUP', reload);
  if (wasHungUp) reload();
  // The handlers stay, since npm passes on a Ctrl-C that the terminal has sent already.
  const signalled = new Promise<string>((resolve) => process.on('SIGTERM', resolve).on('SIGINT', resolve));
  const failed = daemon.failed.then((error) => {
    log.fatal({ err: error }, 'the daemon cannot go on');
    process.exitCode = 1;
    return 'failure';
  });
  console.log(`billet listening on ${daemon.url}`);

  log.info({ cause: await Promise.race([signalled, failed]) }, 'stopping');
  await daemon.close();
  log.info('stopped');
  process.exit(); // A plug-in may have left a timer running.
}

async function loadTokens(path: string | undefined, log: Logger): Promise<Tokens | undefined> {
  if (path === undefined) return undefined;
  return (await import('../../server/tokens.js')).Tokens.open(path, log);
}

async function loadFleet(path: string | undefined, config: Config) {
  if (path === undefined) return undefined;
  const seed = await (await import('../../formats/fleet-file.js')).readFleet(path);
  const { allocations, ...fleet } = seed;
  if (allocations) {
    // Guests are recorded one by one, so a bad one must be found while the store is still empty.
    const rehearsal = await (await import('../support/local-engine.js')).engineCaller(config);
    await rehearsal.call('apply', { fleet });
    await (await import('../support/sync.js')).addGuests(rehearsal, allocations);
  }
  return seed;
}

function parseAddress(text: string): Address {
  const [, bracketed, plain, port] = /^(?:\[([^\s\]]+)\]|([^\s:/]+)):(\d+)$/.exec(text.trim()) ?? [];
  if (port === undefined)
    throw new InvalidArgumentError(`Use HOST:PORT, as in ${DEFAULT_LISTEN} or [::1]:7878.`);
  if (Number(port) > 65_535) throw new InvalidArgumentError('A port is at most 65535.');
  return { host: (bracketed ?? plain)!, port: Number(port) };
}

function hostNames(text: string, earlier: string[] = []): string[] {
  if (/^[\w.-]+$/.test(text.trim())) return [...earlier, text.trim()];
  throw new InvalidArgumentError('Use one name, with no scheme or port, as in billet.example.com.');
}
