// What `host`, `aggregate` and `flavor` have in common.
import { Option, type Command } from 'commander';
import type { Kind } from '../../../model/fleet.js';
import {
  addClientCommand,
  addCommand,
  reporting,
  type ClientFlags,
  type Help,
} from '../../support/command.js';
import { pairs } from '../../support/flag-values.js';
import { addReadCommand, type ReadFlags } from '../../support/reading.js';
import type * as Actions from './actions.js';

export const KIND_HELP = 'host, aggregate, flavor, image, server-group, dataset or provider';

/** A command's action, which gets the actions on objects once they have loaded. */
export function acting<A extends unknown[]>(action: (actions: typeof Actions, ...args: A) => Promise<void>) {
  return reporting(async (...args: A) => action(await import('./actions.js'), ...args));
}

export function selectorOption(): Option {
  const description = 'only those with this label, metadata, extra spec or property; repeat for more';
  return new Option('--selector <key=value>', description).argParser(pairs);
}

interface NounHelp extends Help {
  /** A name for the examples. */
  sample: string;
  /** What `show` shows. */
  shows: string;
}

/** A command named for a kind, with `list`, `show` and `remove` under it. */
export function addNoun(program: Command, kind: Kind, { sample, shows, ...help }: NounHelp): Command {
  const name = kind.slice(0, -1);
  const noun = addCommand(program, name, help);
  addReadCommand(noun, 'list', { description: `list the ${kind}`, examples: [`billet ${name} list`] })
    .addOption(selectorOption())
    .action(acting(({ list }, flags: Actions.ListFlags) => list(kind, [], flags)));
  addReadCommand(noun, 'show', { description: `show ${shows}`, examples: [`billet ${name} show ${sample}`] })
    .argument(`<${name}>`)
    .action(acting(({ showOne }, each: string, flags: ReadFlags) => showOne(kind, each, flags)));
  addClientCommand(noun, 'remove', {
    description: `remove ${kind}`,
    examples: [`billet ${name} remove ${sample}`],
  })
    .argument(`<${kind}...>`)
    .action(acting(({ remove }, names: string[], flags: ClientFlags) => remove(kind, names, flags)));
  return noun;
}
