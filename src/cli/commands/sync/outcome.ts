import { FINDING_KINDS, FINDINGS_KEPT, type Drift, type Finding } from '../../../model/sync.js';
import type { Caller } from '../../support/caller.js';
import { subjectOf } from '../../support/sync.js';
import { fail, show, warn } from '../../support/terminal.js';
import { describeDrift, describeFindings } from '../../views/drift.js';
import { paragraphs } from '../../views/table.js';

export type Outcome = Drift & { findings: Finding[] };

/** Tells the daemon that a reading is complete, and what it found. The daemon adds findings of its own. */
export async function audited(
  caller: Caller,
  source: string,
  drift: Drift,
  found: Finding[] = [],
): Promise<Outcome> {
  const refused = drift.errors.map((failure): Finding => {
    return { kind: 'not_recorded', message: `${subjectOf(failure)}: ${failure.error.message}` };
  });
  const all = found.concat(refused);
  const byKind = FINDING_KINDS.map((kind) => [kind, all.filter((each) => each.kind === kind)] as const);
  const { findings } = await caller.call('audit', {
    source,
    findings: byKind.flatMap(([, same]) => same.slice(0, FINDINGS_KEPT)),
    counts: Object.fromEntries(byKind.map(([kind, same]) => [kind, same.length])),
  });
  return { ...drift, findings };
}

export function showOutcome(outcome: Outcome, flags: { json?: boolean; dryRun?: boolean }): void {
  show(outcome, flags, ({ findings }) => {
    const changes = describeDrift(outcome, flags.dryRun);
    const amiss = findings.filter(({ kind }) => kind !== 'not_recorded');
    return paragraphs(changes.length > 0 ? changes : ['Nothing has drifted.'], describeFindings(amiss));
  });
  warn(outcome.warnings);
  for (const failure of outcome.errors) fail({ ...failure.error, path: subjectOf(failure) });
}
