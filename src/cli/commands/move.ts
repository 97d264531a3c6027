import { Option, type Command } from 'commander';
import type { MoveKind } from '../../model/placement.js';
import { addClientCommand, reporting, withClient, type ClientFlags } from '../support/command.js';
import { several, wholeNumber } from '../support/flag-values.js';
import { show, warn } from '../support/terminal.js';

interface Flags extends ClientFlags {
  kind?: MoveKind;
  flavor?: string;
  image?: string;
  to?: string[];
  force?: boolean;
  alternates?: number;
  dryRun?: boolean;
}

export function registerMove(program: Command): void {
  addClientCommand(program, 'move', {
    description: 'claim a second place for a guest, until `confirm` or `revert`',
    examples: [
      'billet move web-1',
      'billet move web-1 --to shared-b1 --kind evacuate',
      'billet move web-1 --flavor m1.large --dry-run',
    ],
  })
    .argument('<id>', 'the guest')
    .addOption(
      new Option(
        '--kind <kind>',
        'by default resize with --flavor, rebuild with --image, or else migrate',
      ).choices(['migrate', 'evacuate', 'resize', 'rebuild'] satisfies MoveKind[]),
    )
    .option('--flavor <name>', 'its new flavor')
    .option('--image <name>', 'its new image')
    .option('--to <host>', 'only this host; repeat for more', several)
    .option('--force', 'skip the filters for the hosts of --to')
    .option('--alternates <n>', 'also name this many next-best hosts', wholeNumber(0))
    .option('--dry-run', 'choose, but claim nothing')
    .action(reporting(move));
}

async function move(instance: string, flags: Flags, command: Command): Promise<void> {
  const { flavor, image, to, force, alternates, dryRun } = flags;
  if (force && !to) command.error('error: --force needs --to');
  const kind = flags.kind ?? (flavor !== undefined ? 'resize' : image !== undefined ? 'rebuild' : 'migrate');
  const hosts = force ? { force_hosts: to } : { among: to };
  const { describeTried, describePlacements } = await import('../views/placements.js');
  const result = await withClient(flags, async (client) => {
    try {
      return await client.move({ instance, kind, flavor, image, ...hosts, alternates, dry_run: dryRun });
    } catch (error) {
      await (await import('../support/suggestions.js')).warnOfUnknownPlaces(client, [hosts]);
      throw error;
    }
  });
  show(result, flags, ({ placement }) => (dryRun ? describeTried : describePlacements)([placement]));
  warn(result.warnings);
}
