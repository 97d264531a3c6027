import type { Command } from 'commander';
import { reporting } from '../support/command.js';
import { nonEmpty, wholeNumber } from '../support/flag-values.js';
import { addReadCommand, withReader, type ReadFlags } from '../support/reading.js';
import { addRequestFlags, questionOf, type RequestFlags } from '../support/request-flags.js';
import { EXIT, show, warn } from '../support/terminal.js';

interface Flags extends ReadFlags, RequestFlags {
  limit: number;
  host?: string;
}

export function registerExplain(program: Command): void {
  const command = addReadCommand(program, 'explain', {
    description: 'show where one more guest would go and why, or why nowhere',
    examples: [
      'billet explain --flavor m1.pinned --zone zone-a',
      'billet explain --vcpus 96 --ram 524288 --limit 5',
      'billet explain --flavor m1.large --host shared-b1',
      'billet explain --file request.yaml --fleet fleet.yaml --config nova.conf',
    ],
  });
  addRequestFlags(command)
    .option('--limit <n>', 'how many best hosts, or nearest misses, to show', wholeNumber(0), 3)
    .option('--host <name>', 'say why this host would, or would not, be chosen', nonEmpty)
    .action(reporting(explain));
}

async function explain(flags: Flags, command: Command): Promise<void> {
  const request = await questionOf(flags, command);
  const { describeExplanation } = await import('../views/explanation.js');
  await withReader(flags, async (caller) => {
    const explanation = await caller.call('explain', { request, limit: flags.limit, host: flags.host });
    show(explanation, flags, describeExplanation);
    warn(explanation.warnings);
    if (explanation.passed > 0) return;
    process.exitCode = EXIT.refused;
    await (await import('../support/suggestions.js')).warnOfUnknownPlaces(caller, [request]);
  });
}
