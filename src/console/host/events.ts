// The open host's recent events. They are read apart from the rest of its panel, since a search may take a while.
import type { HistoryEvent } from '../../model/history.js';
import { currentView } from '../address.js';
import type { Daemon } from '../daemon.js';
import { byId, el, fill, named, table, type Child } from '../dom.js';
import { hostLink } from '../host-link.js';
import { problemWith, spoken } from '../words.js';

const SHOWN = 12;
const dayOf = new Intl.DateTimeFormat('en', { month: 'short', day: 'numeric' });
const timeOf = new Intl.DateTimeFormat('en', { timeStyle: 'medium', hourCycle: 'h23' });

export class HostEvents {
  readonly #body = byId('host-events');
  #host = '';
  /** What the body was drawn from, as JSON. */
  #drawn = '';
  /** Counts the reads, so that a slow one cannot overwrite a later one. */
  #reads = 0;

  constructor(private readonly daemon: Daemon) {}

  follow(): void {
    const { host } = currentView();
    if (host === this.#host) return;
    this.#host = host;
    this.#draw('', () => el('p', { class: 'muted' }, 'Reading…'));
    void this.refresh();
  }

  async refresh(): Promise<boolean> {
    const [host, read] = [this.#host, ++this.#reads];
    if (host === '') return true;
    try {
      const { events } = await this.daemon.call('history', { host, newest_first: true, limit: SHOWN });
      if (read !== this.#reads) return false;
      this.#draw(JSON.stringify(events), () =>
        events.length > 0 ? eventTable(events) : el('p', { class: 'muted' }, 'None are kept.'),
      );
      return true;
    } catch (error) {
      const problem = problemWith('They could not be read', error);
      // As elsewhere, what was read before stays through an outage.
      if (read === this.#reads && !this.#body.querySelector('table'))
        this.#draw(problem, () => el('p', { class: 'muted' }, problem));
      return false;
    }
  }

  /** The keyboard stays in the panel when the link that it was on is replaced. */
  #draw(json: string, view: () => Child): void {
    if (json !== '' && json === this.#drawn) return;
    const hadFocus = this.#body.contains(document.activeElement);
    fill(this.#body, ...(this.#host === '' ? [] : [el('h3', {}, 'Recent events'), view()]));
    this.#drawn = json;
    if (hadFocus) byId('host').focus({ preventScroll: true });
  }
}

function eventTable(events: readonly HistoryEvent[]): HTMLElement {
  const when = ({ at }: HistoryEvent) =>
    el(
      'time',
      { datetime: new Date(at).toISOString() },
      timeOf.format(at),
      el('small', {}, dayOf.format(at)),
    );
  const who = ({ by, op }: HistoryEvent) => el('small', {}, spoken(op), ...(by ? [' by ', named(by)] : []));
  return table('Recent events', events, [
    { title: 'When', cell: when },
    { title: 'What and who', kind: 'prose', cell: (event) => [el('p', {}, ...whatOf(event)), who(event)] },
  ]);
}

function whatOf({ type, instance, host, from, to, name, fields }: HistoryEvent): Child[] {
  if (type === 'joined' || type === 'left') return [`Host ${type} `, named(name!)];
  if (instance === undefined)
    return [`Host ${type}`, type === 'changed' && fields && `: ${fields.join(', ')}`];
  const guest = named(instance);
  if (from === undefined || from === to) return [guest, ` ${type}`];
  const other = from === host ? [' to ', hostLink(to!, instance)] : [' from ', hostLink(from, instance)];
  return type === 'reverted' ? [guest, ': move', ...other, ' reverted'] : [guest, ` ${type}`, ...other];
}
