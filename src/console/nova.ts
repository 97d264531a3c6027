// How billet fares as Nova's scheduler. The panel stays hidden until Nova has reported a request.
import type { FallbackReason, NovaIncident, NovaStatus, Verdict } from '../model/nova.js';
import type { Daemon } from './daemon.js';
import { byId, el, fill, named, setText, table, type Child } from './dom.js';
import { hostLink } from './host-link.js';
import { Paced } from './pace.js';
import type { Scrape } from './vitals/scrape.js';
import { figure, percent, problemWith } from './words.js';

const SHOWN = 10;
const COUNTERS = ['nova_decisions_total', 'nova_fallbacks_total', 'nova_comparisons_total'];
const timeOf = new Intl.DateTimeFormat('en', { timeStyle: 'medium', hourCycle: 'h23' });

const WORDS: Record<Verdict | FallbackReason, string> = {
  agreed: 'agreed',
  outweighed: 'Nova had a better host',
  not_candidate: 'not a host for Nova',
  billet_refused: 'only Nova found a host',
  nova_refused: 'only billet found a host',
  unreachable: 'billet was away',
  timeout: 'billet was slow',
  error: 'error',
  refused: 'only Nova found a host',
  rejected: 'Nova turned the hosts down',
  no_valid_host: 'neither found a host',
};

export class NovaPanel {
  readonly #read = new Paced(() => this.#refresh());

  constructor(private readonly daemon: Daemon) {}

  show(scrape: Scrape): void {
    const counted = COUNTERS.reduce((sum, name) => sum + scrape.sum(name), 0);
    byId('nova').hidden = counted === 0;
    if (counted > 0) void this.#read.offer(`${scrape.startedAt}:${counted}`);
  }

  async #refresh(): Promise<boolean> {
    try {
      draw(await this.daemon.novaStatus());
      setText(byId('nova-problem'), '');
      return true;
    } catch (error) {
      setText(byId('nova-problem'), problemWith('It could not be read', error));
      return false;
    }
  }
}

function draw({ mode, decisions, fallbacks, comparisons, recent }: NovaStatus): void {
  const { agreed, ...disagreements } = comparisons;
  setText(
    byId('nova-mode'),
    mode === 'decide' ? 'billet decides, and Nova checks' : 'in shadow: Nova decides',
  );
  fill(
    byId('nova-body'),
    share('Agreed on', agreed, 'compared', disagreements),
    share('Decided', decisions, 'requests', fallbacks),
    recent.length > 0 && incidents(recent.slice(0, SHOWN)),
  );
}

function share(
  verb: string,
  good: number,
  noun: string,
  others: Partial<Record<keyof typeof WORDS, number>>,
): Child {
  const rest = Object.entries(others).filter(([, count]) => count > 0) as [keyof typeof WORDS, number][];
  const all = rest.reduce((sum, [, count]) => sum + count, good);
  const tags = rest.map(([kind, count]) => el('span', { class: 'tag' }, `${figure(count)} ${WORDS[kind]}`));
  const words = `${verb} ${figure(good)} of ${figure(all)} ${noun}`;
  return all > 0 && el('p', { class: 'chips' }, el('b', {}, percent(good / all)), words, ...tags);
}

function incidents(recent: readonly NovaIncident[]): HTMLElement {
  return table('Where Nova and billet differed', recent, [
    {
      title: 'When',
      cell: ({ at }) => el('time', { datetime: new Date(at).toISOString() }, timeOf.format(at)),
    },
    {
      title: 'Guest',
      cell: ({ instance, flavor = '' }) => [named(instance), el('small', {}, named(flavor))],
    },
    { title: "Nova's host", cell: ({ nova, instance }) => (nova ? hostLink(nova, instance) : '–') },
    { title: "billet's host", cell: ({ billet }) => (billet ? hostLink(billet) : '–') },
    {
      title: 'Why',
      kind: 'prose',
      cell: ({ kind, why }) => [el('b', {}, WORDS[kind]), el('small', {}, why)],
    },
  ]);
}
