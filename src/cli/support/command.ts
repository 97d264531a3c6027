// What commands share: their help, the flags that reach a daemon, and how they fail.
import { Option, type Command } from 'commander';
import type { Client } from '../../client/index.js';
import type { Caller } from './caller.js';
import { nonEmpty } from './flag-values.js';
import { fail, printJson } from './terminal.js';

export interface Help {
  description: string;
  examples: string[];
}

export interface ClientFlags {
  url: string;
  tokenFile?: string;
  ca?: string;
  stale?: boolean;
  json?: boolean;
}

const CONNECTION = 'Connection:';
const EXIT_CODES = 'Exit codes: 0 done, 1 bad input, 2 refused, 3 daemon unreachable.';

export function addCommand(program: Command, name: string, { description, examples }: Help): Command {
  return program
    .command(name)
    .description(description)
    .addHelpText('after', ['\nExamples:', ...examples.map((line) => `  ${line}`), '', EXIT_CODES].join('\n'));
}

/** A command that calls a running daemon and prints its answer. */
export function addClientCommand(program: Command, name: string, help: Help): Command {
  return addConnectionFlags(addCommand(program, name, help).addOption(jsonOption()));
}

/** The flags that `withClient` reads. */
export function addConnectionFlags(command: Command, url = urlOption()): Command {
  const options = [
    url,
    new Option('--token-file <file>', 'a file that holds your token, in place of BILLET_TOKEN').argParser(
      nonEmpty,
    ),
    new Option('--ca <file>', 'the PEM certificates to trust, for a daemon with TLS').argParser(nonEmpty),
  ];
  for (const option of options) command.addOption(option.helpGroup(CONNECTION));
  return command;
}

function urlOption(): Option {
  return new Option('--url <address>', 'the daemon, as HOST:PORT or a URL; or several, with commas')
    .env('BILLET_URL')
    .default('127.0.0.1:7878');
}

export function staleOption(): Option {
  return new Option('--stale', 'let a follower answer, though it may be behind').helpGroup(CONNECTION);
}

export function cloudOption(help: string): Option {
  return new Option('--os-cloud <name>', `${help}: its name in clouds.yaml, or envvars for OS_*`).argParser(
    nonEmpty,
  );
}

export function jsonOption(): Option {
  return new Option('--json', 'print the result as JSON');
}

/** Wraps a command's action, so that a BilletError becomes one line and an exit code. */
export function reporting<A extends unknown[]>(action: (...args: A) => Promise<void>) {
  return async function (this: Command, ...args: A): Promise<void> {
    try {
      await action(...args);
    } catch (error) {
      const { BilletError } = await import('../../model/errors.js');
      if (!(error instanceof BilletError)) throw error;
      if (this.opts().json) printJson({ error: error.body });
      fail(error.body);
    }
  };
}

export async function withClient<T>(flags: ClientFlags, use: (client: Client) => Promise<T>): Promise<T> {
  const { Client } = await import('../../client/index.js');
  const { credentialsOf } = await import('./credentials.js');
  const client = await Client.connect(flags.url, { ...(await credentialsOf(flags)), stale: flags.stale });
  try {
    return await suggesting(client, use);
  } finally {
    await client.close();
  }
}

/** Runs `use`. If it fails on an unknown name, the error names the closest one that the fleet has. */
export async function suggesting<C extends Caller, T>(caller: C, use: (caller: C) => Promise<T>): Promise<T> {
  try {
    return await use(caller);
  } catch (error) {
    const { BilletError } = await import('../../model/errors.js');
    const { withSuggestion } = await import('./suggestions.js');
    throw error instanceof BilletError ? new BilletError(await withSuggestion(caller, error.body)) : error;
  }
}
