import { InvalidArgumentError, type Command } from 'commander';
import type { HistoryEvent } from '../../model/history.js';
import {
  addClientCommand,
  reporting,
  staleOption,
  withClient,
  type ClientFlags,
} from '../support/command.js';
import { duration, nonEmpty, wholeNumber } from '../support/flag-values.js';
import { show, warn } from '../support/terminal.js';

interface Flags extends ClientFlags {
  host?: string;
  since?: number;
  limit: number;
}

export function registerHistory(program: Command): void {
  addClientCommand(program, 'history', {
    description: 'say who placed, moved or released a guest, or changed a host, and when',
    examples: ['billet history web-1', 'billet history --host shared-a1 --since 2h'],
  })
    .argument('[id]', 'only this guest, which may be gone or have been refused', nonEmpty)
    .option('--host <name>', 'only this host, and the guests that came or went', nonEmpty)
    .option('--since <time>', 'only from this long ago, as in 2h or 7d, or from a date', moment)
    .option('--limit <n>', 'at most this many, the latest', wholeNumber(1), 1000)
    .addOption(staleOption())
    .action(reporting(history));
}

/** In milliseconds since 1970. */
function moment(text: string): number {
  try {
    if (!/^\d{4}-\d\d-\d\d/.test(text.trim())) return Math.max(0, Date.now() - duration(text));
    const at = Date.parse(
      text
        .trim()
        .replace(' ', 'T')
        .replace(/T[\d:.]+$/, '$&Z'),
    );
    if (at >= 0) return at;
  } catch {
    // The message below covers both forms.
  }
  throw new InvalidArgumentError(
    'Use a time with its unit, as in 30m or 7d, or a date in UTC, as in 2026-03-01T14:00.',
  );
}

async function history(instance: string | undefined, flags: Flags): Promise<void> {
  const { host, since, limit } = flags;
  const { DEFAULT_PAGE_ITEMS } = await import('../../model/limits.js');
  const { describeHistory } = await import('../views/history.js');
  await withClient(flags, async (client) => {
    const events: HistoryEvent[] = [];
    let after: string | undefined;
    do {
      const left = Math.min(limit - events.length, DEFAULT_PAGE_ITEMS);
      const page = await client.history({ instance, host, since, newest_first: true, after, limit: left });
      events.push(...page.events);
      warn(page.warnings);
      after = page.next;
    } while (after !== undefined && events.length < limit);
    events.reverse();
    show({ events }, flags, () => (events.length > 0 ? describeHistory(events) : ['No events.']));
    if (after !== undefined) warn([`there are events before these ${limit}; raise --limit to see them`]);
  });
}
