import type { Survival, SurvivalRequest } from '../../model/plans.js';
import type { Work } from '../../scheduler/work.js';
import type { Core, Workers } from '../core.js';
import { checkDomain, rowsInScope } from '../host-choice.js';
import { search } from '../search.js';

export function survive(core: Core, args: SurvivalRequest, { planRunner }: Workers): Work<Survival> {
  return search(core, planRunner, () => {
    const rows = rowsInScope(core, args);
    checkDomain(core, args.each, rows, 'each');
    return { op: 'survive', args, rows } as const;
  });
}
