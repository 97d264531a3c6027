// `confirm` and `revert`, the two ways to end a hold or a move.
import type { Command } from 'commander';
import { addClientCommand, reporting, withClient, type ClientFlags } from '../support/command.js';
import { show } from '../support/terminal.js';

export function registerConfirm(program: Command): void {
  register(program, 'confirm', 'Confirmed', "keep held claims, or moving guests' destinations");
}

export function registerRevert(program: Command): void {
  register(program, 'revert', 'Reverted', "give up held claims, or moving guests' destinations");
}

function register(program: Command, op: 'confirm' | 'revert', verb: string, description: string): void {
  async function end(ids: string[], flags: ClientFlags): Promise<void> {
    const { failEach } = await import('../support/suggestions.js');
    const { describeDone } = await import('../views/words.js');
    const instances = [...new Set(ids)];
    await withClient(flags, async (client) => {
      const entries = await client.call(op, { instances });
      show(entries, flags, () => [describeDone(verb, entries, 'guest')]);
      await failEach(client, entries, (at) => instances[at]!);
    });
  }

  addClientCommand(program, op, { description, examples: [`billet ${op} web-1 web-2`] })
    .argument('<ids...>', 'the guests; each succeeds or fails alone')
    .action(reporting(end));
}
