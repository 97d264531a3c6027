// `confirm` and `revert`, the two ways to end a hold or a move, and `extend`, which puts a hold's end off.
import type { Command } from 'commander';
import { addClientCommand, reporting, withClient, type ClientFlags } from '../support/command.js';
import { duration, wholeNumber } from '../support/flag-values.js';
import { show } from '../support/terminal.js';

const DONE = { confirm: 'Confirmed', revert: 'Reverted', extend: 'Extended the hold of' };

export function registerConfirm(program: Command): void {
  register(program, 'confirm', "keep held claims, or moving guests' destinations", 'web-1 web-2');
}

export function registerRevert(program: Command): void {
  register(program, 'revert', "give up held claims, or moving guests' destinations", 'web-1 web-2');
}

export function registerExtend(program: Command): void {
  register(program, 'extend', 'give held claims more time', 'web-1 --hold 5m').requiredOption(
    '--hold <time>',
    'hold them for at least this long from now, as in 30s or 5m',
    duration,
  );
}

function register(program: Command, op: keyof typeof DONE, description: string, example: string): Command {
  async function run(
    ids: string[],
    flags: ClientFlags & { upToRevision?: number; hold?: number },
  ): Promise<void> {
    const { failEach } = await import('../support/suggestions.js');
    const { describeDone } = await import('../views/words.js');
    const instances = [...new Set(ids)];
    await withClient(flags, async (client) => {
      const entries = await client.call(op, {
        instances,
        up_to_revision: flags.upToRevision,
        hold_ms: flags.hold,
      });
      show(entries, flags, () => [describeDone(DONE[op], entries, 'guest')]);
      await failEach(client, entries, (at) => instances[at]!);
    });
  }

  return addClientCommand(program, op, { description, examples: [`billet ${op} ${example}`] })
    .argument('<ids...>', 'the guests; each succeeds or fails alone')
    .option('--up-to-revision <n>', 'leave holds and moves that began after this revision', wholeNumber(0))
    .action(reporting(run));
}
