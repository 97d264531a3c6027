import { Option, type Command } from 'commander';
import type { Client } from '../../client/index.js';
import type { Config } from '../../model/config.js';
import {
  addCommand,
  addConnectionFlags,
  jsonOption,
  reporting,
  withClient,
  type ClientFlags,
} from '../support/command.js';
import { several, workerCount } from '../support/flag-values.js';
import { interruptible } from '../support/interrupt.js';
import { addFleetFlags } from '../support/reading.js';
import type { FleetFlags } from '../support/site.js';
import { show } from '../support/terminal.js';

interface Flags extends Partial<ClientFlags>, FleetFlags {
  columns?: string;
  compare?: string[];
  workers: number;
}

export function registerReplay(program: Command): void {
  const command = addCommand(program, 'replay', {
    description: 'play a CSV trace of arrivals and lifetimes, or compare policies on it',
    examples: [
      'billet replay trace.csv --fleet fleet.yaml --config nova.conf',
      'billet replay trace.csv --fleet fleet.yaml --compare pack.yaml --compare subset.yaml',
      'billet replay trace.csv.gz --fleet fleet.yaml --columns id=vmid,vcpus=cpu,ram_gb=mem,arrival=at,lifetime=lt',
    ],
  })
    .argument('<trace>', 'a CSV file, plain or .gz; - is standard input')
    .option(
      '--columns <field=title,...>',
      'the columns for arrival, lifetime or departure, id, flavor, vcpus, ram_mb or ram_gb, disk_gb, gpus, zone, project, resources:CLASS and pci:ALIAS',
    )
    .option('--compare <file>', 'play it again under this configuration; repeat for more', several)
    .option('--workers <n>', 'threads that run filters', workerCount, 1)
    .addOption(jsonOption());
  // BILLET_URL is not read: a trace must never reach a daemon in service by accident.
  const url = new Option(
    '--url <address>',
    'use this daemon instead of a scratch one; --fleet is then applied to it',
  );
  addConnectionFlags(
    addFleetFlags(command),
    url.conflicts(['config', 'compare', 'guests', 'osCloud', 'workers']),
  ).action(reporting(replay));
}

async function replay(trace: string, flags: Flags, command: Command): Promise<void> {
  const { url, compare = [], workers } = flags;
  if ((flags.fleet ?? flags.osCloud) === undefined && url === undefined) {
    command.error('error: give the hosts with --fleet, or a daemon that has them with --url');
  }
  const { applyItems } = await import('../support/fleet-items.js');
  const { play } = await import('./replay/play.js');
  const { withScratchDaemon } = await import('../support/scratch/daemon.js');
  const { loadConfig, readSite } = await import('../support/site.js');
  const { describeComparison, describeReport } = await import('../views/replay-report.js');
  const files = [flags.config, ...compare.map((file) => [file])];
  const configs = await Promise.all(files.map(loadConfig));
  const site = await readSite(flags);
  const guests = await (await import('../../formats/trace.js')).readTrace(trace, flags.columns);

  await interruptible(async (signal) => {
    const playOn = async (client: Client) => {
      // Only an admin may apply, even nothing.
      if (site.items.length > 0) await applyItems(client, site.items);
      await site.adoptInto(client);
      return play(client, guests, signal);
    };
    const playUnder = (config: Config) =>
      url === undefined
        ? withScratchDaemon({ config, workers }, (scratch) => withClient({ url: scratch }, playOn))
        : withClient({ ...flags, url }, playOn);

    if (compare.length === 0) return show(await playUnder(configs[0]!), flags, describeReport);
    const policies = [];
    for (const [at, config] of configs.entries())
      policies.push({ config: files[at]?.join(' + ') ?? null, ...(await playUnder(config)) });
    show({ policies }, flags, describeComparison);
  });
}
