// A plan, and what a failure would strand, in words and tables.
import type { Plan, Survival } from '../../model/plans.js';
import { el, named, table, type Child, type Column } from '../dom.js';
import { hostLink } from '../host-link.js';
import { counted, figure, percent, size, spoken } from '../words.js';

const MOST_ROWS = 200;
const MOST_GUESTS_NAMED = 3;
const MEASURES = {
  guests_left: 'Guests left on those hosts',
  peak_use: 'The fullest host',
  empty_hosts: 'Empty hosts',
  fits: 'Such guests that fit',
};

export function verdictOf({ measure, moves, moved_mb, timed_out }: Plan): Child[] {
  const format = measure.name === 'peak_use' ? percent : figure;
  const waves = counted(moves.at(-1)?.wave ?? 0, 'wave');
  return [
    `${MEASURES[measure.name]}: `,
    el('b', {}, `${format(measure.before)} → ${format(measure.after)}`),
    moves.length > 0
      ? `, by ${counted(moves.length, 'move')} of ${size(moved_mb * 1024)} in ${waves}.`
      : '. No move would help.',
    timed_out && ' The search ran out of time.',
  ];
}

function listing<Row>(title: string, rows: readonly Row[], columns: Column<Row>[]): Child {
  if (rows.length === 0) return undefined;
  const more =
    rows.length > MOST_ROWS && el('p', { class: 'muted' }, `and ${figure(rows.length - MOST_ROWS)} more`);
  const box = el(
    'div',
    { class: 'rows', tabindex: 0 },
    table(title, rows.slice(0, MOST_ROWS), columns),
    more,
  );
  return el('section', {}, el('h3', {}, title), box);
}

export function tablesOf({ moves, stranded }: Plan): Child[] {
  return [
    listing('Moves', moves, [
      { title: 'Guest', cell: ({ instance }) => named(instance) },
      { title: 'Wave', kind: 'figure', cell: ({ wave }) => figure(wave) },
      { title: 'From', cell: ({ from, instance }) => hostLink(from, instance) },
      { title: 'To', cell: ({ to }) => hostLink(to) },
      {
        title: 'Why',
        cell: (move) => [spoken(move.purpose), ...(move.for ? [' for ', named(move.for)] : [])],
      },
    ]),
    listing('Stranded', stranded, [
      { title: 'Guest', cell: ({ instance }) => named(instance) },
      { title: 'On', cell: ({ host, instance }) => hostLink(host, instance) },
      { title: 'Why', kind: 'prose', cell: ({ error }) => error.message },
    ]),
  ];
}

export function risksOf({ domains, timed_out }: Survival): Child {
  const atRisk = domains.filter(({ stranded }) => stranded.length > 0);
  const which = timed_out
    ? `Of the ${counted(domains.length, 'host')} that there was time for, any`
    : 'Today any';
  return (
    listing('Hosts whose failure would strand guests today', atRisk, [
      { title: 'Host', cell: ({ name }) => hostLink(name) },
      { title: 'Stranded', kind: 'figure', cell: ({ stranded }) => figure(stranded.length) },
      {
        title: 'Guests',
        kind: 'prose',
        cell: ({ stranded }) =>
          stranded.slice(0, MOST_GUESTS_NAMED).join(', ') +
          (stranded.length > MOST_GUESTS_NAMED ? ', …' : ''),
      },
    ]) ??
    el(
      'section',
      { class: 'muted' },
      `${which} one host could fail, and all its guests would have somewhere to go.`,
    )
  );
}
