import type { Command } from 'commander';
import { reporting } from '../support/command.js';
import { nonEmpty } from '../support/flag-values.js';
import { addReadCommand } from '../support/reading.js';
import {
  addScopeFlags,
  addTimeLimit,
  scopeOf,
  withSearch,
  type ScopeFlags,
  type SearchFlags,
} from '../support/searching.js';
import { EXIT, show } from '../support/terminal.js';

export function registerSurvive(program: Command): void {
  const command = addReadCommand(program, 'survive', {
    description: 'show who would have nowhere to go if one host, rack or zone failed',
    examples: ['billet survive', 'billet survive --each rack --zone zone-a'],
  })
    .argument('[hosts...]', 'only these hosts may fail')
    .option('--each <domain>', "what fails at once: host, zone, or a label's key", nonEmpty, 'host');
  addTimeLimit(addScopeFlags(command)).action(reporting(survive));
}

async function survive(hosts: string[], flags: SearchFlags & ScopeFlags & { each: string }): Promise<void> {
  const { describeSurvival } = await import('../views/survival.js');
  const { each } = flags;
  await withSearch(flags, async (caller, search) => {
    const scope = await scopeOf(caller, hosts, flags);
    const result = await search((controls) => caller.call('survive', { each, ...scope, ...controls }));
    show(result, flags, () => describeSurvival(each, result));
    if (result.domains.some(({ stranded }) => stranded.length > 0)) process.exitCode = EXIT.refused;
  });
}
