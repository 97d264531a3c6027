// What the commands that search share: their flags, and a bar that shows how far the search has come.
import { randomUUID } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Command } from 'commander';
import type { Scope } from '../../model/plans.js';
import type { Caller } from './caller.js';
import { withClient } from './command.js';
import { duration, nonEmpty, pairs } from './flag-values.js';
import { asksDaemon, withReader, type ReadFlags } from './reading.js';
import { EXIT, warn } from './terminal.js';

export interface SearchFlags extends ReadFlags {
  timeLimit?: number;
}

export interface ScopeFlags {
  selector?: Map<string, string>;
  zone?: string;
  aggregate?: string;
}

const POLL_MS = 250;

export function addScopeFlags(command: Command): Command {
  return command
    .option('--selector <key=value>', 'only hosts with this label; repeat for more', pairs)
    .option('--zone <name>', 'only hosts in this availability zone', nonEmpty)
    .option('--aggregate <name>', 'only hosts in this aggregate', nonEmpty);
}

export function addTimeLimit(command: Command): Command {
  return command.option(
    '--time-limit <time>',
    'stop with what has been found by then; 1m by default',
    duration,
  );
}

export async function scopeOf(caller: Caller, hosts: string[], flags: ScopeFlags): Promise<Scope> {
  const { selector, zone, aggregate } = flags;
  if (zone !== undefined) await (await import('../commands/objects/find.js')).findOne(caller, 'zones', zone);
  return { hosts, selector: selector && Object.fromEntries(selector), availability_zone: zone, aggregate };
}

/** As `withReader`. `use` gets `search`, which makes one call with the controls that it is given, under the bar. */
export async function withSearch(
  flags: SearchFlags,
  use: (
    caller: Caller,
    search: <R extends { timed_out?: boolean }>(
      call: (controls: { tag: string; time_limit_ms?: number }) => Promise<R>,
    ) => Promise<R>,
  ) => Promise<void>,
): Promise<void> {
  const { progressBar } = await import('./progress-bar.js');
  const bar = progressBar('{bar} {percentage}%  searching');
  const show = (share: number) => bar.update(Math.floor(share * 100));
  const searchBy =
    (caller: Caller): Parameters<typeof use>[1] =>
    async (call) => {
      if (flags.fleet && (await caller.call('allocations', { limit: 1 })).allocations.length === 0)
        warn(['the files have no guests, so every host is empty; give --guests']);
      const [tag, ended] = [randomUUID(), new AbortController()];
      bar.start(100, 0);
      // The bar is only a courtesy, so a failure to follow is no failure of the command.
      if (process.stderr.isTTY && asksDaemon(flags)) follow(flags, tag, show, ended.signal).catch(() => {});
      const result = await call({ tag, time_limit_ms: flags.timeLimit }).finally(
        () => (ended.abort(), bar.stop()),
      );
      if (result.timed_out) {
        warn(['the search ran out of time, so this is only what it had found; give a longer --time-limit']);
        process.exitCode = EXIT.refused;
      }
      return result;
    };
  return withReader(flags, (caller) => use(caller, searchBy(caller)), show);
}

/** On a second connection, since the calls of one are answered in order. */
async function follow(flags: SearchFlags, tag: string, show: (share: number) => void, signal: AbortSignal) {
  await sleep(POLL_MS, undefined, { signal });
  await withClient(flags, async (client) => {
    for (;;) {
      const { search } = await client.progress();
      if (search?.tag === tag && !signal.aborted) show(search.done);
      await sleep(POLL_MS, undefined, { signal });
    }
  });
}
