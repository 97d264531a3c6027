import type { Command } from 'commander';
import type { WatchEvent } from '../../model/results.js';
import {
  addClientCommand,
  reporting,
  staleOption,
  withClient,
  type ClientFlags,
} from '../support/command.js';
import { wholeNumber } from '../support/flag-values.js';
import { interruptible } from '../support/interrupt.js';
import { print } from '../support/terminal.js';

export function registerWatch(program: Command): void {
  addClientCommand(program, 'watch', {
    description: 'print changes as they happen, one a line, until Ctrl-C',
    examples: ['billet watch', 'billet watch hosts allocations --after 120 --json'],
  })
    .argument('[kinds...]', 'only these: allocations, or kinds as in `billet list`')
    .option('--host <name>', "only this host's object and the claims on it")
    .option('--after <revision>', 'start with the changes after this revision', wholeNumber(0))
    .addOption(staleOption())
    .action(reporting(watch));
}

async function watch(words: string[], flags: ClientFlags & { after?: number; host?: string }): Promise<void> {
  const { kindOf, KINDS } = await import('./objects/find.js');
  const { describeEvent } = await import('../views/event.js');
  const kinds =
    words.length > 0 ? words.map((word) => kindOf(word, [...KINDS, 'allocations' as const])) : undefined;
  const lineOf = flags.json ? (event: WatchEvent) => JSON.stringify(event) : describeEvent;
  await interruptible((signal) =>
    withClient(flags, async (client) => {
      signal.throwIfAborted();
      const changes = client.watch({ kinds, host: flags.host, after: flags.after }, { parts: true });
      const stop = () => changes.close();
      signal.addEventListener('abort', stop);
      // As when `head` has read enough.
      process.stdout.once('error', stop);
      for await (const { events } of changes) print(events.map(lineOf));
    }),
  );
}
