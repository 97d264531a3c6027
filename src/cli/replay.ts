import { Option, type Command } from 'commander';
import { addCommand, jsonOption, reporting, withClient } from './command.js';
import { nonEmpty, workerCount } from './flag-values.js';
import { interruptible } from './interrupt.js';
import { show, warn } from './terminal.js';

interface Flags {
  fleet?: string;
  columns?: string;
  config?: string;
  workers: number;
  url?: string;
  json?: boolean;
}

export function registerReplay(program: Command): void {
  const scratchOnly = (flags: string, description: string) => new Option(flags, description).conflicts('url');
  addCommand(program, 'replay', {
    description: 'play a CSV trace of arrivals and lifetimes through a daemon',
    examples: [
      'billet replay trace.csv --fleet fleet.yaml --config nova.conf',
      'billet replay trace.csv.gz --fleet fleet.yaml --columns id=vmid,vcpus=cpu,ram_gb=mem,arrival=at,lifetime=lt',
    ],
  })
    .argument('<trace>', 'a CSV file, plain or .gz; - is standard input')
    .option('--fleet <file>', 'the hosts to play it on', nonEmpty)
    .option(
      '--columns <field=title,...>',
      'the columns for id, vcpus, ram_mb or ram_gb, disk_gb, arrival, and lifetime or departure',
    )
    .addOption(scratchOnly('--config <file>', "a nova.conf, or billet's own YAML").argParser(nonEmpty))
    .addOption(scratchOnly('--workers <n>', 'threads that run filters').argParser(workerCount).default(1))
    // BILLET_URL is not read: a trace must never reach a daemon in service by accident.
    .option('--url <address>', 'use this daemon instead of a scratch one; --fleet is then applied to it')
    .addOption(jsonOption())
    .action(reporting(replay));
}

async function replay(trace: string, flags: Flags, command: Command): Promise<void> {
  if (flags.fleet === undefined && flags.url === undefined) {
    command.error('error: give the hosts with --fleet, or a daemon that has them with --url');
  }
  const { applyItems, readItems } = await import('./fleet-items.js');
  const { readTrace } = await import('../formats/trace.js');
  const { play } = await import('./replay/play.js');
  const { describeReport } = await import('./views/replay-report.js');
  const { withScratchDaemon } = await import('./scratch/daemon.js');
  const config = await configOf(flags);
  const items = await readItems(flags.fleet === undefined ? [] : [flags.fleet]);
  const guests = await readTrace(trace, flags.columns);

  await interruptible((signal) => {
    const playOn = (url: string) =>
      withClient({ url }, async (client) => {
        await applyItems(client, items);
        show(await play(client, guests, signal), flags, describeReport);
      });
    return flags.url === undefined
      ? withScratchDaemon({ config, workers: flags.workers }, playOn)
      : playOn(flags.url);
  });
}

async function configOf(flags: Flags) {
  if (flags.config === undefined) return (await import('../model/config.js')).DEFAULT_CONFIG;
  const { config, warnings } = await (await import('../formats/config-file.js')).readConfig(flags.config);
  warn(warnings);
  return config;
}
