import { BilletError, quote } from '../../model/errors.js';
import type { Survival, SurvivalRequest } from '../../model/plans.js';
import type { Work } from '../../scheduler/work.js';
import type { Core, Workers } from '../core.js';
import { rowsInScope } from '../host-choice.js';
import { search } from '../search.js';

export function survive(core: Core, args: SurvivalRequest, { planRunner }: Workers): Work<Survival> {
  return search(core, planRunner, () => {
    const rows = rowsInScope(core, args);
    checkDomain(core, args.each, rows, 'each');
    return { op: 'survive', args, rows } as const;
  });
}

/** An answer for a mistyped label would read as "nothing would be stranded". */
export function checkDomain({ hosts }: Core, each: string, rows: readonly number[], path: string): void {
  if (each === 'host' || each === 'zone' || rows.some((row) => hosts.table.label(row, each) !== undefined))
    return;
  const message = `no host has the label ${quote(each)}; give host, zone or a label's key`;
  throw new BilletError({ code: 'not_found', reason: 'unknown_label', message, path });
}
