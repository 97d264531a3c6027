// What is amiss after a sync. The report is kept in memory only, so a quiet cloud writes nothing.
import type { Arguments, Result } from '../../model/ops.js';
import { FINDING_KINDS, FINDINGS_KEPT, type AuditReport, type Finding } from '../../model/sync.js';
import type { Work } from '../../scheduler/work.js';
import { eachAlone } from '../batches.js';
import type { Core } from '../core.js';
import { breachesOf } from '../edits/group-checks.js';

const NO_LAYOUT =
  'no NUMA layout is known, so no pinned or NUMA guest fits there; import `virsh capabilities` and nova.conf';

export function* audit(core: Core, { source, findings = [], counts }: Arguments<'audit'>): Work<AuditReport> {
  const { hosts, ledger } = core.state;
  const all = [...findings];
  yield* eachAlone('', hosts.namesInOrder(), (host) => void all.push(...findingsOn(core, host)));
  yield* eachAlone('', [...ledger.groups.keys()], (group) => void all.push(...findingsIn(core, group)));
  const byKind = FINDING_KINDS.map((kind) => [kind, all.filter((each) => each.kind === kind)] as const);
  core.lastAudit = {
    source,
    atMs: core.now(),
    counts: Object.fromEntries(
      byKind.map(([kind, { length }]) => [kind, Math.max(length, counts?.[kind] ?? 0)]),
    ),
    findings: byKind.flatMap(([, same]) => same.slice(0, FINDINGS_KEPT)),
  };
  return lastReport(core)!;
}

export function findings(core: Core): Result<'findings'> {
  const report = lastReport(core);
  return report ? { report } : {};
}

function lastReport({ lastAudit, now }: Core): AuditReport | undefined {
  if (!lastAudit) return undefined;
  const { atMs, ...report } = lastAudit;
  return { ...report, age_ms: Math.max(0, Math.round(now() - atMs)) };
}

function* findingsOn({ hosts: { rows, table }, state }: Core, host: string): Iterable<Finding> {
  const row = rows.get(host);
  if (row === undefined) return;
  const violations = state.ledger.violationsOn(row);
  const needsLayout = table.pcpu.total[row]! > 0 || violations?.ofHost.includes('missing_node');
  if (needsLayout && !table.topology(row)) yield { kind: 'unknown_layout', host, message: NO_LAYOUT };
  for (const [instance, flags] of violations?.ofInstance ?? []) {
    if (flags.has('pin_clash'))
      yield { kind: 'pin_clash', host, instance, message: 'it is pinned to a CPU that another guest holds' };
  }
}

function findingsIn(core: Core, group: string): Finding[] {
  const members = core.state.ledger.groups.get(group);
  const { policy } = core.state.get('server_groups', group) ?? {};
  // Members of an affinity group cannot move at once.
  if (!members || (policy === 'affinity' && members.moving?.size) || breachesOf(core, group) === 0) return [];
  const [row] = [...members.byRow].reduce((most, each) => (each[1] > most[1] ? each : most));
  const message = `its members break its ${policy}`;
  return [{ kind: 'broken_group', group, host: core.hosts.names[row]!, message }];
}
