import { importFiles } from '../../../formats/import/index.js';
import { SYNCED } from '../../../model/sync.js';
import { withClient } from '../../support/command.js';
import { syncAll } from '../../support/sync.js';
import { warn } from '../../support/terminal.js';
import { laidOverDaemon } from '../import/send.js';
import type { SyncFlags } from './flags.js';
import { audited, showOutcome } from './outcome.js';

export async function syncFiles(files: string[], flags: SyncFlags): Promise<void> {
  const { host, force, dryRun } = flags;
  const imported = await importFiles(files, { ...flags, name: flags.name ?? host });
  warn(imported.warnings);
  await withClient(flags, async (client) => {
    const covered = host === undefined ? { fleet: await laidOverDaemon(client, imported) } : { host };
    const partial = host === undefined ? SYNCED.filter((kind) => !imported.whole.has(kind)) : [];
    const guests = { allocations: imported.guests, keep: { allocations: imported.leftOut } };
    const drift = await syncAll(client, { ...covered, ...guests, partial, force, dry_run: dryRun });
    const isAudited = !dryRun && host === undefined;
    showOutcome(isAudited ? await audited(client, 'files', drift) : { ...drift, findings: [] }, flags);
  });
}
