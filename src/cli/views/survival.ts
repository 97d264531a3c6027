import type { Survival } from '../../model/plans.js';
import { paragraphs, table } from './table.js';
import { counted, describeIds, figure } from './words.js';

export function describeSurvival(each: string, { domains, timed_out }: Survival): string[] {
  const noun = each.split('/').at(-1)!;
  const atRisk = domains.filter(({ stranded }) => stranded.length > 0);
  if (atRisk.length === 0 && timed_out)
    return [`There was time to try ${counted(domains.length, noun)}, and none would strand a guest.`];
  if (atRisk.length === 0)
    return [`Every guest has somewhere to go if any one of ${counted(domains.length, noun)} fails.`];
  return paragraphs(
    [`${figure(atRisk.length)} of ${counted(domains.length, noun)} would strand guests by failing.`],
    table(
      atRisk.toSorted((a, b) => b.stranded.length - a.stranded.length),
      [
        { title: noun.toUpperCase(), cell: ({ name }) => name },
        { title: 'STRANDED', cell: ({ stranded }) => figure(stranded.length), isFigure: true },
        { title: 'GUESTS', cell: ({ stranded }) => describeIds(stranded) },
      ],
    ),
  );
}
