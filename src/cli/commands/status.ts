import type { Command } from 'commander';
import type { BilletError } from '../../model/errors.js';
import { addClientCommand, reporting, withClient, type ClientFlags } from '../support/command.js';
import { show } from '../support/terminal.js';

export function registerStatus(program: Command): void {
  addClientCommand(program, 'status', {
    description: "show a daemon's role, revision and policy, and whether the store's daemons agree",
    examples: [
      'billet status',
      'billet status --url wss://billet.example:7878 --token-file read.token --json',
    ],
  }).action(reporting(status));
}

async function status(flags: ClientFlags): Promise<void> {
  const { describeStatus } = await import('../views/status.js');
  const all = await withClient(flags, async (client) => {
    const { result, revision } = await client.exchange('hello');
    // A token that may not read, or an older daemon, still gets what `hello` says.
    const more = await client.status().catch((error: BilletError) => {
      if (error.reason !== 'wrong_role' && error.reason !== 'unknown_op') throw error;
    });
    return { hello: { ...result, revision }, more: more ?? undefined };
  });
  show({ ...all.hello, ...all.more }, flags, () => describeStatus(all.hello, all.more));
}
