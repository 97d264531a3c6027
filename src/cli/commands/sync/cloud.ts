// `billet sync --os-cloud`, once or for good.
import { setTimeout as sleep } from 'node:timers/promises';
import { BilletError } from '../../../model/errors.js';
import type { Cloud } from '../../../openstack/cloud.js';
import { Mirror } from '../../../openstack/mirror.js';
import { CloudFeed } from '../../support/cloud-feed.js';
import { withCloud } from '../../support/cloud.js';
import { withClient } from '../../support/command.js';
import { interruptible } from '../../support/interrupt.js';
import { print, warn } from '../../support/terminal.js';
import { describeDrift, describeFindings } from '../../views/drift.js';
import type { SyncFlags } from './flags.js';
import { audited, showOutcome, type Outcome } from './outcome.js';

export function syncCloud(name: string, flags: SyncFlags): Promise<void> {
  const run = async (cloud: Cloud, signal: AbortSignal) => {
    const syncNow = syncer(cloud, flags);
    if (flags.every === undefined) showOutcome(await syncNow(), flags);
    else await repeat(syncNow, flags, signal);
  };
  return interruptible((signal) => withCloud(name, (cloud) => run(cloud, signal), signal));
}

/** Each reading has a connection of its own, so the daemon may restart between them. */
export function syncer(cloud: Cloud, flags: SyncFlags, mirror = new Mirror(cloud)): () => Promise<Outcome> {
  const feed = new CloudFeed();
  let { force } = flags;
  return () =>
    withClient(flags, async (client) => {
      const { revision } = await client.exchange('hello');
      const reading = await mirror.read();
      const drift = await feed.send(client, reading, {
        up_to_revision: revision,
        force,
        dry_run: flags.dryRun,
      });
      if (flags.dryRun) return { ...drift, findings: reading.findings };
      mirror.delivered();
      force = undefined; // It was given for what the operator saw, and not for whatever happens later.
      return audited(client, cloud.name, drift, reading.findings);
    });
}

/** It prints only what changes. Once a reading has succeeded, no failure ends it. */
async function repeat(syncNow: () => Promise<Outcome>, { every, json }: SyncFlags, signal: AbortSignal) {
  let shown: string | undefined;
  while (!signal.aborted) {
    try {
      const outcome = await syncNow();
      const findings = describeFindings(outcome.findings);
      const news =
        findings.join() === (shown ?? '') ? [] : findings.length > 0 ? findings : ['No findings are left.'];
      const start = shown === undefined ? [`In step. Reading again every ${every! / 1000} s.`] : [];
      print(json ? [JSON.stringify(outcome)] : [...describeDrift(outcome), ...news, ...start]);
      shown = findings.join();
    } catch (error) {
      const mayPass = error instanceof BilletError && (shown !== undefined || error.code === 'unavailable');
      if (!mayPass) throw error;
      warn([`the sync failed, and will be tried again: ${error.message}`]);
    }
    await sleep(every, undefined, { signal }).catch(() => {});
  }
}
