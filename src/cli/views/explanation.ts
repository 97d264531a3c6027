import type { FilterCount } from '../../model/errors.js';
import type { Explanation, HostVerdict, WeighedHost } from '../../model/results.js';
import { bar, paragraphs, table } from './table.js';
import { counted, figure, score } from './words.js';

export function describeExplanation(explanation: Explanation): string[] {
  const { filters, passed, reason, hosts, host, nearest_misses = [] } = explanation;
  const all = counted(filters[0]!.start, 'host');
  return paragraphs(
    [passed > 0 ? `It fits on ${figure(passed)} of ${all}.` : `It fits on none of ${all} (${reason}).`],
    describeFunnel(filters),
    ...(host ? [describeVerdict(host)] : [...hosts.map(describeHost), describeMisses(nearest_misses)]),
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

function describeHost({ host, weight, weighers }: WeighedHost, at: number): string[] {
  const scores = table(weighers, [
    { title: 'WEIGHER', cell: ({ name }) => name },
    { title: 'RAW', cell: ({ raw }) => figure(raw), isFigure: true },
    { title: 'NORMALISED', cell: ({ normalised }) => score(normalised), isFigure: true },
    { title: 'MULTIPLIER', cell: ({ multiplier }) => figure(multiplier), isFigure: true },
    { title: 'SCORE', cell: (weigher) => score(weigher.score), isFigure: true },
  ]);
  return [`${at + 1}. ${host}, weight ${score(weight)}`, ...scores.map((line) => `   ${line}`)];
}

function describeVerdict(asked: HostVerdict): string[] {
  const indented = (lines: string[]) => lines.map((line) => `   ${line}`);
  if (asked.verdict === 'stopped') {
    const steps = table(asked.lacks, [
      { title: 'STEP', cell: ({ filter }) => filter },
      { title: 'WHY', cell: ({ message }) => message },
    ]);
    return [`${asked.host} cannot take it.`, ...indented(steps)];
  }
  const { host, weight, weighers, verdict, winner } = asked;
  if (verdict === 'best') return [`${host} is the best host.`, ...describeHost(asked, 0)];
  const outcome =
    verdict === 'tied'
      ? `ties with ${winner.host} at ${score(weight)}, and ${winner.host} was registered first`
      : `weighs ${score(weight)}, against ${score(winner.weight)} for ${winner.host}`;
  const scores = table(
    weighers.map((own, at) => ({ own, best: winner.weighers[at]! })),
    [
      { title: 'WEIGHER', cell: ({ own }) => own.name },
      { title: 'RAW', cell: ({ own }) => figure(own.raw), isFigure: true },
      { title: "WINNER'S RAW", cell: ({ best }) => figure(best.raw), isFigure: true },
      { title: 'SCORE', cell: ({ own }) => score(own.score), isFigure: true },
      { title: "WINNER'S SCORE", cell: ({ best }) => score(best.score), isFigure: true },
    ],
  );
  return [`${host} could take it, but ${outcome}.`, ...indented(scores)];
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
