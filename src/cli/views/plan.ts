import type { Result } from '../../model/ops.js';
import { describePlacements } from './placements.js';
import { paragraphs, table } from './table.js';
import { counted, describeIds, figure } from './words.js';

export function describePlan({ hosts, moves, stranded }: Result<'plan'>): string[] {
  const verdict =
    stranded.length === 0
      ? `can be emptied with ${counted(moves.length, 'move')}`
      : `cannot be emptied: ${figure(stranded.length)} of ${counted(moves.length + stranded.length, 'guest')} would be stranded`;
  return paragraphs(
    [`${describeIds(hosts)} ${verdict}.`],
    table(moves, [
      { title: 'INSTANCE', cell: ({ instance }) => instance },
      { title: 'FROM', cell: ({ from }) => from },
      { title: 'TO', cell: ({ to }) => to },
    ]),
    table(stranded, [
      { title: 'STRANDED', cell: ({ instance }) => instance },
      { title: 'ON', cell: ({ host }) => host },
      { title: 'WHY', cell: ({ error }) => error.message },
    ]),
  );
}

export function describeStart(
  hosts: readonly string[],
  { placements, remaining }: Result<'start_plan'>,
): string[] {
  return paragraphs(
    [`Disabled ${describeIds(hosts)}, and opened ${counted(placements.length, 'move')}.`],
    describePlacements(placements),
    table(remaining, [{ title: 'STILL THERE', cell: (instance) => instance }]),
  );
}
