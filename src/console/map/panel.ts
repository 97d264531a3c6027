// The fleet: reads the hosts, and shows the ones that the view asks for.
import { adjustView, currentView, openHost } from '../address.js';
import type { Daemon } from '../daemon.js';
import { byId, fill, setOptions, setText, type Child } from '../dom.js';
import { hostLink } from '../host-link.js';
import { counted, figure, problemWith, timeNow } from '../words.js';
import { HeatMap } from './heat-map.js';
import {
  compareNames,
  CONDITIONS,
  FULLEST,
  fullestFirst,
  groupHosts,
  summarise,
  type MapHost,
} from './hosts.js';
import { HostSearch, unquoted, type Found } from './search.js';

/** What the daemon said of a text that may be a guest's id. */
interface Lookup {
  readonly text: string;
  readonly guest?: { readonly instance: string; readonly host: string };
  readonly problem?: string;
}

export class FleetPanel {
  readonly #map = new HeatMap();
  readonly #query = byId<HTMLInputElement>('search');
  readonly #menus = {
    colour: byId<HTMLSelectElement>('resource'),
    group: byId<HTMLSelectElement>('place'),
    order: byId<HTMLSelectElement>('order'),
  };
  /** In order of name; undefined until they have been read. */
  #hosts: MapHost[] | undefined;
  #search = new HostSearch([]);
  #lookup: Lookup | undefined;
  #noted = '';

  constructor(
    private readonly daemon: Daemon,
    private readonly onRead: (zones: string[]) => void,
  ) {
    this.#query.addEventListener('input', () => adjustView({ search: this.#query.value }));
    for (const [key, menu] of Object.entries(this.#menus)) {
      menu.addEventListener('input', () => adjustView({ [key]: menu.value }));
    }
    byId('map-keys').addEventListener('input', () =>
      adjustView({ only: CONDITIONS.filter((condition) => switchOf(condition).checked).join() }),
    );
    this.#query.addEventListener('keydown', ({ key }) => {
      if (key === 'Enter') void this.#openFound();
    });
    addEventListener('keydown', (event) => {
      const isTyping = (event.target as Element).matches(
        'input:not([type=checkbox], [type=radio]), textarea',
      );
      if (event.key !== '/' || isTyping || event.ctrlKey || event.metaKey) return;
      event.preventDefault();
      this.#query.focus();
      this.#query.select();
    });
  }

  /** Shows the view in the address. */
  follow(): void {
    this.#show();
    if (this.#soughtGuest !== this.#lookup?.text) void this.#lookUp(this.#soughtGuest);
  }

  async refresh(): Promise<boolean> {
    try {
      this.#hosts = (await this.daemon.all('hosts', summarise)).sort((a, b) => compareNames(a.name, b.name));
    } catch (error) {
      setText(byId('fleet-problem'), problemWith('The hosts could not be read', error));
      return false;
    }
    const hosts = this.#hosts;
    this.#search = new HostSearch(hosts);
    const distinct = (valuesOf: (host: MapHost) => Iterable<string>) =>
      [...new Set(hosts.flatMap((host) => [...valuesOf(host)]))].sort(compareNames);
    const choices = (values: string[]) => values.map((value) => [value, value] as const);
    const places = distinct(({ places }) => places.keys()).filter((place) => place !== 'zone');
    const resources = distinct(({ resources }) => resources.keys());
    setOptions(this.#menus.colour, [[FULLEST, 'fullest resource'], ...choices(resources)]);
    setOptions(this.#menus.group, [...choices(['zone', ...places]), ['', 'nothing']]);
    setText(byId('fleet-problem'), '');
    setText(byId('fleet-time'), `read at ${timeNow()}`);
    this.#show();
    this.onRead(distinct(({ places }) => [places.get('zone')!]));
    await this.#lookUp(this.#soughtGuest); // It may have moved, or come, or gone.
    return true;
  }

  /** The text in the search, if it has been entered as a guest's id or is the marked guest's. */
  get #soughtGuest(): string | undefined {
    const { search, guest } = currentView();
    const text = unquoted(search);
    const isSought = text === this.#lookup?.text || (guest !== '' && idsLike(text).includes(guest));
    return isSought ? text : undefined;
  }

  #show(): void {
    const view = currentView();
    const { colour, group, order } = this.#menus;
    if (this.#query.value !== view.search) this.#query.value = view.search;
    for (const [key, menu] of Object.entries(this.#menus)) {
      // A link may name a label or resource class that this fleet lacks.
      const at = [...menu.options].findIndex(({ value }) => value === view[key as keyof typeof view]);
      menu.selectedIndex = Math.max(0, at);
    }
    const only = CONDITIONS.filter((condition) => view.only.split(',').includes(condition));
    for (const condition of CONDITIONS) switchOf(condition).checked = only.includes(condition);

    const hosts = this.#hosts;
    if (hosts === undefined) return;
    const lookup = this.#lookup?.text === unquoted(view.search) ? this.#lookup : undefined;
    const found = lookup?.guest
      ? { hosts: this.#search.named(lookup.guest.host), partial: [] }
      : this.#search.find(view.search);
    for (const condition of CONDITIONS) {
      const count = found.hosts.filter(({ conditions }) => conditions.includes(condition)).length;
      setText(byId(`count-${condition}`), figure(count));
    }
    const kept = found.hosts.filter(
      ({ conditions }) => !only.length || only.some((each) => conditions.includes(each)),
    );
    const ordered = order.value === 'use' ? fullestFirst(kept, colour.value) : kept;
    this.#map.show(groupHosts(ordered, group.value, colour.value), colour.value, view.host);

    const all = counted(hosts.length, 'host');
    setText(byId('fleet-count'), kept.length < hosts.length ? `${figure(kept.length)} of ${all}` : all);
    byId('fleet-empty').hidden = hosts.length > 0;
    // An unchanged note is left alone, so that a screen reader does not repeat it.
    const noted = JSON.stringify([lookup, found.partial, found.hosts.length, kept.length, hosts.length]);
    if (noted !== this.#noted) fill(byId('fleet-note'), ...(hosts.length ? noteOn(found, kept, lookup) : []));
    this.#noted = noted;
  }

  /** The host or guest that the search names, or its only exact match. A near match is never opened. */
  async #openFound(): Promise<void> {
    const query = this.#query.value;
    const text = unquoted(query);
    if (text === '') return;
    const named = this.#search.named(text);
    if (named.length === 1) return openHost(named[0]!.name);

    const lookup = await this.#lookUp(text);
    if (lookup?.guest) return openHost(lookup.guest.host, lookup.guest.instance);
    const { hosts, partial } = this.#search.find(query);
    if (lookup && hosts.length === 1 && partial.length === 0) openHost(hosts[0]!.name);
  }

  /** Gives nothing if the search has changed meanwhile. */
  async #lookUp(text: string | undefined): Promise<Lookup | undefined> {
    if (text === undefined) return (this.#lookup = undefined);
    const lookup = await this.daemon.allocations({ instances: idsLike(text) }).then(
      (guests): Lookup => {
        const guest = guests.find(({ instance }) => instance === text) ?? guests[0];
        return { text, guest: guest && { instance: guest.instance, host: guest.host } };
      },
      (error) => ({ text, problem: problemWith('The guest could not be looked for', error) }),
    );
    if (text !== unquoted(currentView().search)) return undefined;
    this.#lookup = lookup;
    this.#show();
    return lookup;
  }
}

const switchOf = (condition: string) => byId<HTMLInputElement>(`only-${condition}`);

/** A UUID may be pasted in capitals, and a phone capitalises the first letter. */
const idsLike = (text: string) => [...new Set([text, text.toLowerCase()])];

function noteOn({ hosts, partial }: Found, shown: readonly MapHost[], lookup: Lookup | undefined): Child[] {
  if (lookup?.problem) return [lookup.problem];
  if (lookup?.guest) {
    const { instance, host } = lookup.guest;
    return [`The guest ${instance} is on `, hostLink(host, instance), '.'];
  }
  const isInexact = hosts.length === 0 || partial.length > 0;
  const sentences = [
    lookup && isInexact && `There is no such guest, and no host is named ${lookup.text}.`,
    lookup && !isInexact && hosts.length > 1 && 'Several hosts match; choose one on the map.',
    !lookup && shown.length === 0 && 'No host matches.',
    shown.length > 0 && partial.length > 0 && `These hosts only contain “${partial.join('” and “')}”.`,
    !lookup && isInexact && 'Press Enter to look for a guest with that id.',
  ].filter(Boolean);
  return sentences.length > 0 ? [sentences.join(' ')] : [];
}
