import type { Command } from 'commander';
import { reporting } from '../support/command.js';
import { addReadCommand, withReader, type ReadFlags } from '../support/reading.js';
import { addRequestFlags, questionOf, type RequestFlags } from '../support/request-flags.js';
import { EXIT, show, warn } from '../support/terminal.js';

export function registerCapacity(program: Command): void {
  const command = addReadCommand(program, 'capacity', {
    description: 'count how many more such guests fit',
    examples: [
      'billet capacity --flavor m1.pinned',
      'billet capacity --vcpus 16 --ram 65536 --fleet fleet.yaml --guests guests.yaml',
    ],
  });
  addRequestFlags(command).action(reporting(capacity));
}

async function capacity(flags: ReadFlags & RequestFlags, command: Command): Promise<void> {
  const request = await questionOf(flags, command);
  const { describeCapacity } = await import('../views/capacity.js');
  await withReader(flags, async (caller) => {
    const result = await caller.call('capacity', { request });
    show(result, flags, describeCapacity);
    warn(result.warnings);
    if (result.fits > 0) return;
    process.exitCode = EXIT.refused;
    await (await import('../support/suggestions.js')).warnOfUnknownPlaces(caller, [request]);
  });
}
