// An explanation: the funnel of filters, then the best hosts' weighers, or else the nearest misses.
import type { FilterCount } from '../../model/errors.js';
import type { Explanation, WeigherScore } from '../../model/results.js';
import type { Result } from '../../model/ops.js';
import { bar, el, fill, named, table, type Child } from '../dom.js';
import { hostLink } from '../host-link.js';
import { counted, figure, spoken } from '../words.js';
import { MEASURES, measureOf } from './weighers.js';
import { whyBest, type Policy } from './why.js';

type Ranked = Explanation['hosts'];

const HOSTS_SHOWN = 5;

const REASONS = new Map([
  ['full', 'The hosts that could take it have no room now.'],
  ['hosts_unavailable', 'The hosts that could take it are disabled or down.'],
  ['never_fits', 'No host could take it, even empty.'],
  ['bound_by_group', 'Its affinity group keeps it with the other members.'],
  ['refused_by_plugin', 'A plug-in refused the hosts that could take it.'],
]);

const compact = new Intl.NumberFormat('en', { notation: 'compact', maximumSignificantDigits: 3 });
const score = (value: number) => value.toFixed(3);

/** A long name such as `AggregateInstanceExtraSpecsFilter` wraps between its words. */
function breakable(name: string): HTMLElement {
  return el('bdi', {}, ...name.split(/(?<=[a-z])(?=[A-Z])|(?<=[:_])/).flatMap((word) => [word, el('wbr')]));
}

export function verdictOf(explanation: Explanation, policy: Policy | undefined): Child[] {
  const { filters, passed, reason = '' } = explanation;
  const all = counted(filters[0]!.start, 'host');
  if (passed > 0) {
    const why = whyBest(explanation, policy).map((part) =>
      typeof part === 'string' ? part : hostLink(part.host),
    );
    return [el('b', {}, `Fits on ${figure(passed)} of ${all}.`), ...why];
  }
  return [
    el('b', { class: 'refused' }, `Fits on none of ${all}.`),
    ` ${REASONS.get(reason) ?? spoken(reason)}`,
  ];
}

export function roomOf({ fits, zones }: Result<'capacity'>): HTMLElement {
  const shares = zones.map(({ name, fits }) => el('span', { class: 'tag' }, named(name), ` ${figure(fits)}`));
  return el('span', {}, ` There is room for ${figure(fits)} more.`, ...(zones.length > 1 ? shares : []));
}

export function answerOf({ filters, hosts, nearest_misses = [], warnings = [] }: Explanation): Child[] {
  return [
    ...warnings.map((warning) => el('p', { class: 'warning' }, warning)),
    el('section', {}, funnel(filters)),
    hosts.length > 0 && ranking(hosts.slice(0, HOSTS_SHOWN)),
    nearest_misses.length > 0 &&
      el('section', { class: 'misses' }, misses(nearest_misses.slice(0, HOSTS_SHOWN))),
  ];
}

/** The steps up to the one that removed the last host. */
function funnel(filters: readonly FilterCount[]): HTMLElement {
  const all = filters[0]!.start;
  const bars = ({ start, end }: FilterCount) =>
    el('span', { class: 'stacked' }, bar(start / all, end / all, 'removed'), bar(end / all));
  return table(
    'Filters',
    filters.filter(({ start }) => start > 0),
    [
      { title: 'Filter', cell: ({ name }) => breakable(name) },
      { title: 'Hosts', kind: 'wide', cell: bars },
      { title: 'Removed', kind: 'figure', cell: ({ start, end }) => figure(start - end) },
      { title: 'Left', kind: 'figure', cell: ({ end }) => figure(end) },
    ],
    ({ start, end }) => ({ class: end === 0 ? 'refused' : end === start ? 'muted' : undefined }),
  );
}

/** Every host's bars share one scale, so that going from one to the next shows what differs. */
function ranking(hosts: Ranked): HTMLElement {
  const scores = hosts.flatMap(({ weighers }) => weighers.map((weigher) => weigher.score));
  const [low, high] = [Math.min(0, ...scores), Math.max(0, ...scores)];
  const place = (value: number) => (value - low) / (high - low || 1);
  const barOf = ({ score }: WeigherScore) =>
    bar(place(Math.max(0, score)), place(Math.min(0, score)), score < 0 ? 'against' : '');

  const shown = el('div');
  const show = ({ host, weighers }: Ranked[number]) =>
    fill(
      shown,
      table(
        `Weighers of ${host}`,
        weighers,
        [
          {
            title: 'Weigher',
            cell: ({ name }) => [breakable(name), el('small', {}, MEASURES.get(name)?.noun)],
          },
          { title: 'Value', kind: 'figure', cell: ({ name, raw }) => measureOf(name).write(raw) },
          {
            title: 'Scaled',
            kind: 'figure',
            cell: (each) => `${score(each.normalised)} × ${compact.format(each.multiplier)}`,
          },
          { title: 'Effect', kind: 'wide', cell: barOf },
          { title: 'Score', kind: 'figure', cell: (each) => score(each.score) },
        ],
        (each) => ({ class: each.score === 0 ? 'muted' : undefined }),
      ),
    );
  const choices = hosts.map((each, at) => {
    const input = el('input', { type: 'radio', name: 'ranked', checked: at === 0 ? '' : undefined });
    input.addEventListener('change', () => show(each));
    return el(
      'label',
      { class: 'chip' },
      input,
      named(each.host),
      el('span', { class: 'muted' }, score(each.weight)),
    );
  });
  show(hosts[0]!);
  const label = 'The best hosts, and their weights';
  return el(
    'section',
    { class: 'ranking' },
    el('div', { class: 'chips', role: 'radiogroup', 'aria-label': label }, ...choices),
    shown,
  );
}

function misses(nearest: NonNullable<Explanation['nearest_misses']>): HTMLElement {
  return table('Nearest misses', nearest, [
    { title: 'Nearest miss', cell: ({ host }) => hostLink(host) },
    {
      title: 'Why not',
      kind: 'prose',
      cell: ({ lacks }) =>
        lacks.map(({ filter, message }) =>
          el('p', {}, el('span', { class: 'muted' }, `${filter} `), message),
        ),
    },
  ]);
}
