// The strip of live figures.
import { bar, byId, el, fill, setText } from '../dom.js';
import { duration, figure, percent, shareOf } from '../words.js';
import type { Scrape, Selector } from './scrape.js';
import { RecentScrapes, type Span } from './span.js';
import { Trend } from './trend.js';

const MOST_CLASSES = 4;
const WORRYING_LAG_SECONDS = 5;
const UNKNOWN = '–';

interface Reading {
  value: number | undefined;
  note: string;
}

const rate = (perSecond: number) => `${figure(perSecond)}/s`;

function latency(span: Span, histogram: string, selector: Selector, idle: string): Reading {
  const median = span.quantile(0.5, histogram, selector);
  const note = median === undefined ? idle : `median ${duration(median)}`;
  return { value: span.quantile(0.99, histogram, selector), note };
}

/** By the id of their element. */
const CHARTS: { id: string; write(value: number): string; read(span: Span): Reading }[] = [
  {
    id: 'placed',
    write: rate,
    read: (span) => ({
      value: span.perSecond('instances_placed_total'),
      note: `${rate(span.perSecond('instances_released_total'))} released`,
    }),
  },
  {
    id: 'refused',
    write: rate,
    read: (span) => ({
      value: span.perSecond('requests_total', { outcome: 'no_valid_host' }),
      note: `of ${rate(span.perSecond('requests_total'))} asked`,
    }),
  },
  {
    id: 'latency',
    write: duration,
    read: (span) => latency(span, 'call_duration_seconds', { op: 'schedule' }, 'no calls'),
  },
  {
    id: 'commit',
    write: duration,
    read: (span) => latency(span, 'stage_duration_seconds', { stage: 'commit' }, 'no commits'),
  },
];

export class VitalsPanel {
  readonly #recent = new RecentScrapes();
  readonly #charts = CHARTS.map((chart) => ({ ...chart, trend: new Trend() }));

  show(scrape: Scrape): void {
    const span = this.#recent.spanTo(scrape);
    for (const { id, write, read, trend } of this.#charts) {
      const { value, note } = span ? read(span) : { value: undefined, note: 'measuring' };
      trend.add(scrape.at, value);
      showTile(id, value === undefined ? UNKNOWN : write(value), note);
      byId(id).querySelector('path')!.setAttribute('d', trend.path);
      setText(byId(id).querySelector('.peak')!, trend.peak > 0 ? `peak ${write(trend.peak)}` : '');
    }

    const claims = (state: string) => `${figure(scrape.sum('claims', { state }))} ${state}`;
    showTile('guests', figure(scrape.sum('claims')), `${claims('held')} · ${claims('moving')}`);
    showClaimed(scrape);
    const [version] = scrape.by('version', 'build_info').keys();
    setText(
      byId('about'),
      `${roleOf(scrape)} · version ${version} · revision ${figure(scrape.sum('revision'))}`,
    );
  }
}

/** What is wrong with a daemon that answers, or "". */
export function ailmentOf(scrape: Scrape): string {
  if (scrape.sum('ready') === 0) return 'The daemon is not taking calls.';
  if (scrape.sum('has_leader') === 0)
    return 'This daemon knows of no leader, so what it shows may be out of date.';
  const lag = scrape.sum('follower_lag_seconds');
  return lag > WORRYING_LAG_SECONDS
    ? `This follower is more than ${WORRYING_LAG_SECONDS} s behind its leader.`
    : '';
}

function roleOf(scrape: Scrape): string {
  return scrape.sum('leader') === 1 ? 'leader' : 'follower (rates are on the leader)';
}

function showTile(id: string, value: string, note: string): void {
  setText(byId(id).querySelector('.value')!, value);
  setText(byId(id).querySelector('.note')!, note);
}

/** The first few classes, which are the standard ones where the fleet has them. */
function showClaimed(scrape: Scrape): void {
  const used = scrape.by('class', 'resource_used');
  const rows = [...scrape.by('class', 'resource_capacity')].slice(0, MOST_CLASSES).map(([name, capacity]) => {
    const share = shareOf({ capacity, used: used.get(name) ?? 0 });
    return el('li', {}, el('span', { class: 'name' }, name), bar(share), el('span', {}, percent(share)));
  });
  fill(byId('claimed'), ...rows);
}
