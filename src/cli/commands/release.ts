import type { Command } from 'commander';
import { addClientCommand, reporting, withClient, type ClientFlags } from '../support/command.js';
import { duration, wholeNumber } from '../support/flag-values.js';
import { show } from '../support/terminal.js';

export function registerRelease(program: Command): void {
  addClientCommand(program, 'release', {
    description: "give back guests' claims",
    examples: ['billet release web-1 web-2'],
  })
    .argument('<ids...>', 'the guests; an unknown id is no error')
    .option('--up-to-revision <n>', 'leave claims that were first made after this revision', wholeNumber(0))
    .option(
      '--tombstone <time>',
      'refuse new claims under these ids for this long, as in 30s or 5m',
      duration,
    )
    .action(reporting(release));
}

async function release(
  ids: string[],
  flags: ClientFlags & { upToRevision?: number; tombstone?: number },
): Promise<void> {
  const instances = [...new Set(ids)];
  const result = await withClient(flags, (client) =>
    client.release({ instances, up_to_revision: flags.upToRevision, tombstone_ms: flags.tombstone }),
  );
  const { counted } = await import('../views/words.js');
  show(result, flags, ({ released }) => {
    const unknown = instances.length - released;
    const claim = flags.upToRevision === undefined ? 'claim' : 'claim that old';
    const rest = unknown > 0 ? `; ${counted(unknown, 'id')} had no ${claim}` : '';
    return [`Released ${counted(released, 'guest')}${rest}.`];
  });
}
