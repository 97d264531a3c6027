// The form that previews a plan. It starts nothing.
import type { Allocation } from '../../model/placement.js';
import type { Goal, Plan, PlanRequest } from '../../model/plans.js';
import type { Daemon } from '../daemon.js';
import { byId, el, fill, setOptions, setText } from '../dom.js';
import { compareNames, summarise } from '../map/hosts.js';
import { problemWith, timeNow } from '../words.js';
import { risksOf, tablesOf, verdictOf } from './answer.js';
import { hostsAfter, marked } from './outcome.js';
import { StillMap } from './still-map.js';

const IDS_PER_CALL = 250;

export class PlanPanel {
  readonly #form = byId<HTMLFormElement>('plan-form');
  readonly #maps = { before: new StillMap('plan-before'), after: new StillMap('plan-after') };
  /** Aborting it closes the call's connection, which stops the daemon's search. */
  #asking: AbortController | undefined;

  constructor(private readonly daemon: Daemon) {
    this.#form.addEventListener('input', () => this.#showForm());
    this.#form.addEventListener('submit', (event) => {
      event.preventDefault();
      void this.#ask(requestOf(new FormData(this.#form)));
    });
    byId('plan-cancel').addEventListener('click', () => this.#asking?.abort());
    this.#showForm();
  }

  offerZones(zones: readonly string[]): void {
    setOptions(byId('plan-zone'), [['', 'any'], ...zones.map((zone) => [zone, zone] as const)]);
  }

  /** Shows only the fields that the goal reads. */
  #showForm(): void {
    const goal = byId<HTMLSelectElement>('plan-goal').value;
    for (const label of this.#form.querySelectorAll<HTMLElement>('[data-goal]'))
      label.hidden = label.querySelector('input')!.disabled = label.dataset.goal !== goal;
  }

  async #ask(request: PlanRequest): Promise<void> {
    this.#asking?.abort();
    const asking = (this.#asking = new AbortController());
    const [verdict, problem, cancel] = [byId('plan-verdict'), byId('plan-problem'), byId('plan-cancel')];
    for (const stale of [problem, byId('plan-tables'), byId('plan-time')]) fill(stale);
    fill(verdict, 'Planning…');
    byId('plan-maps').hidden = true;
    cancel.hidden = false;
    try {
      await this.#preview(request, asking.signal);
    } catch (error) {
      if (asking !== this.#asking) return;
      byId('plan-waiting')?.remove();
      if (byId('plan-maps').hidden) fill(verdict);
      if (!asking.signal.aborted) setText(problem, problemWith('There is no answer', error));
    }
    if (asking === this.#asking) cancel.hidden = true;
  }

  async #preview(request: PlanRequest, signal: AbortSignal): Promise<void> {
    const plan = await this.daemon.call('plan', request, signal);
    const hosts = (await this.daemon.all('hosts', summarise)).sort((a, b) => compareNames(a.name, b.name));
    const guests = await this.#guestsOf(plan, signal);
    signal.throwIfAborted();
    const waiting = el('section', { id: 'plan-waiting', class: 'muted' }, 'Trying the failure of each host…');
    fill(byId('plan-verdict'), ...verdictOf(plan));
    fill(byId('plan-tables'), ...tablesOf(plan), waiting);
    setText(byId('plan-time'), `planned at ${timeNow()}`);
    byId('plan-maps').hidden = false;
    this.#maps.before.show(marked(hosts, [], 'flagged'));
    this.#maps.after.show(hostsAfter(hosts, plan, guests));

    const survival = await this.daemon.call('survive', { each: 'host' }, signal);
    const atRisk = survival.domains.flatMap(({ name, stranded }) => (stranded.length > 0 ? [name] : []));
    waiting.replaceWith(risksOf(survival) as Node);
    this.#maps.before.show(marked(hosts, atRisk, 'flagged'));
  }

  async #guestsOf({ moves }: Plan, signal: AbortSignal): Promise<Allocation[]> {
    const ids = [...new Set(moves.map(({ instance }) => instance))];
    const guests: Allocation[] = [];
    while (ids.length > 0 && !signal.aborted)
      guests.push(...(await this.daemon.allocations({ instances: ids.splice(0, IDS_PER_CALL) })));
    return guests;
  }
}

function requestOf(fields: FormData): PlanRequest {
  const text = (name: string) => String(fields.get(name) ?? '').trim() || undefined;
  const number = (name: string) => (text(name) === undefined ? undefined : Number(text(name)));
  const words =
    text('hosts')
      ?.split(/[\s,]+/)
      .filter(Boolean) ?? [];
  const pairs = words
    .filter((word) => word.includes('='))
    .map((word) => word.split(/=(.*)/s, 2) as [string, string]);
  const flavor = text('flavor');
  return {
    goal: text('goal') as Goal,
    hosts: words.filter((word) => !word.includes('=')),
    selector: Object.fromEntries(pairs),
    availability_zone: text('zone'),
    max_moves: number('max_moves'),
    at_once: number('at_once'),
    count: number('count'),
    request: flavor === undefined ? undefined : { flavor },
  };
}
