import type { FilterCount } from '../../model/errors.js';
import type { Explanation } from '../../model/results.js';
import { bar, paragraphs, table } from './table.js';
import { counted, figure, score } from './words.js';

export function describeExplanation(explanation: Explanation): string[] {
  const { filters, passed, reason, hosts, nearest_misses = [] } = explanation;
  const all = counted(filters[0]!.start, 'host');
  return paragraphs(
    [passed > 0 ? `It fits on ${figure(passed)} of ${all}.` : `It fits on none of ${all} (${reason}).`],
    describeFunnel(filters),
    ...hosts.map(describeHost),
    describeMisses(nearest_misses),
  );
}

/** The steps up to the one that removed the last host. */
export function describeFunnel(filters: readonly FilterCount[]): string[] {
  const all = filters[0]!.start;
  return table(
    filters.filter(({ start }) => start > 0),
    [
      { title: 'STEP', cell: ({ name }) => name },
      { title: 'REMOVED', cell: ({ start, end }) => figure(start - end), isFigure: true },
      { title: 'LEFT', cell: ({ end }) => figure(end), isFigure: true },
      { title: '', cell: ({ end }) => bar(end, all) },
    ],
  );
}

function describeHost({ host, weight, weighers }: Explanation['hosts'][number], at: number): string[] {
  const scores = table(weighers, [
    { title: 'WEIGHER', cell: ({ name }) => name },
    { title: 'RAW', cell: ({ raw }) => figure(raw), isFigure: true },
    { title: 'NORMALISED', cell: ({ normalised }) => score(normalised), isFigure: true },
    { title: 'MULTIPLIER', cell: ({ multiplier }) => figure(multiplier), isFigure: true },
    { title: 'SCORE', cell: (weigher) => score(weigher.score), isFigure: true },
  ]);
  return [`${at + 1}. ${host}, weight ${score(weight)}`, ...scores.map((line) => `   ${line}`)];
}

export function describeMisses(misses: NonNullable<Explanation['nearest_misses']>): string[] {
  const rows = misses.flatMap(({ host, lacks }) =>
    lacks.map((lack, at) => ({ host: at === 0 ? host : '', ...lack })),
  );
  return table(rows, [
    { title: 'NEAREST MISS', cell: ({ host }) => host },
    { title: 'STEP', cell: ({ filter }) => filter },
    { title: 'WHY', cell: ({ message }) => message },
  ]);
}
