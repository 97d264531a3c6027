import { resourceUse } from '../fleet/host-state.js';
import { Flag } from '../fleet/layout.js';
import type { FleetState } from '../fleet/state.js';
import type { ResourceUse } from '../model/results.js';

/** The fleet in a few figures, for gauges. */
export interface Census {
  readonly hosts: { total: number; disabled: number; down: number; flagged: number };
  readonly claims: { active: number; held: number; moving: number };
  readonly oldestMoveOpenedAt?: number;
  readonly resources: Map<string, ResourceUse>;
}

export function takeCensus({ hosts, ledger }: FleetState): Census {
  const { table } = hosts;
  let disabled = 0;
  let down = 0;
  for (let row = 0; row < hosts.end; row++) {
    if (!table.has(row, Flag.Present)) continue;
    if (!table.has(row, Flag.Enabled)) disabled++;
    if (!table.isUp(row)) down++;
  }
  let oldestMoveOpenedAt: number | undefined;
  for (const id of ledger.arrivals.keys()) {
    oldestMoveOpenedAt = Math.min(
      oldestMoveOpenedAt ?? Infinity,
      ledger.claims.get(id)!.details!.move!.openedAt,
    );
  }
  const { held, arrivals, claims } = ledger;
  return {
    hosts: { total: hosts.rows.size, disabled, down, flagged: ledger.audit().size },
    claims: { active: claims.size - held - arrivals.size, held, moving: arrivals.size },
    oldestMoveOpenedAt,
    resources: resourceUse(table, hosts.inOrder()),
  };
}
