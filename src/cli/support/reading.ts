// Commands that only read. They ask a daemon or, given a fleet file or a cloud, an engine in this process.
import { Option, type Command } from 'commander';
import type { Caller } from './caller.js';
import {
  addClientCommand,
  cloudOption,
  staleOption,
  withClient,
  type ClientFlags,
  type Help,
} from './command.js';
import { nonEmpty, several } from './flag-values.js';
import type { FleetFlags } from './site.js';

export type ReadFlags = ClientFlags & FleetFlags;

export function addReadCommand(parent: Command, name: string, help: Help): Command {
  return addReadFlags(addClientCommand(parent, name, help));
}

export function addReadFlags(command: Command): Command {
  return addFleetFlags(command.addOption(staleOption())).hook('preAction', () => {
    const { fleet, osCloud, guests, config } = command.opts<ReadFlags>();
    // Not `conflicts`, which would also count BILLET_URL.
    if ((fleet ?? osCloud) && command.getOptionValueSource('url') === 'cli')
      command.error(`error: give ${fleet ? '--fleet' : '--os-cloud'} or --url, not both`);
    if (!fleet && !osCloud && (guests ?? config))
      command.error('error: --guests and --config go with --fleet; a daemon has its own');
  });
}

export function configOption(): Option {
  const help = "a nova.conf, a folder of them, or billet's own YAML; repeat to lay one over another";
  return new Option('--config <path>', help).argParser(several);
}

export function addFleetFlags(command: Command): Command {
  const options = [
    new Option('--fleet <file>', 'the hosts, flavors and more; repeat for more files').argParser(several),
    new Option('--guests <file>', 'the guests that run on them, as `adopt` takes them').argParser(nonEmpty),
    cloudOption('read a live OpenStack cloud'),
    configOption(),
  ];
  for (const option of options) command.addOption(option.helpGroup('With no daemon:'));
  return command;
}

export const asksDaemon = ({ fleet, osCloud }: FleetFlags): boolean => (fleet ?? osCloud) === undefined;

/** `onProgress` is told of a search in this process. */
export async function withReader<T>(
  flags: ReadFlags,
  use: (caller: Caller) => Promise<T>,
  onProgress?: (share: number) => void,
): Promise<T> {
  if (asksDaemon(flags)) return withClient(flags, use);
  return (await import('./local-engine.js')).withLocalEngine(flags, use, onProgress);
}
