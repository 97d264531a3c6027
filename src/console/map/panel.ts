// The fleet: reads the hosts, and shows the ones that the controls ask for.
import { openHost } from '../address.js';
import type { Daemon } from '../daemon.js';
import { byId, setOptions, setText } from '../dom.js';
import { counted, figure, messageOf, timeNow } from '../words.js';
import { HeatMap } from './heat-map.js';
import {
  compareNames,
  CONDITIONS,
  FULLEST,
  fullestFirst,
  groupHosts,
  search,
  summarise,
  type MapHost,
} from './hosts.js';

export class FleetPanel {
  readonly #map = new HeatMap();
  readonly #query = byId<HTMLInputElement>('search');
  readonly #resource = byId<HTMLSelectElement>('resource');
  readonly #place = byId<HTMLSelectElement>('place');
  /** In order of name; undefined until they have been read. */
  #hosts: MapHost[] | undefined;
  #shown: readonly MapHost[] = [];

  constructor(
    private readonly daemon: Daemon,
    private readonly onRead: (zones: string[]) => void,
  ) {
    byId('fleet').addEventListener('input', () => this.#show());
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

  get firstHost(): string | undefined {
    return this.#shown[0]?.name;
  }

  mark(name: string): void {
    this.#map.mark(name);
  }

  async refresh(): Promise<boolean> {
    try {
      this.#hosts = (await this.daemon.all('hosts', summarise)).sort((a, b) => compareNames(a.name, b.name));
    } catch (error) {
      setText(byId('fleet-problem'), `The hosts could not be read. ${messageOf(error)}`);
      return false;
    }
    const hosts = this.#hosts;
    const distinct = (valuesOf: (host: MapHost) => Iterable<string>) =>
      [...new Set(hosts.flatMap((host) => [...valuesOf(host)]))].sort(compareNames);
    const choices = (values: string[]) => values.map((value) => [value, value] as const);
    const places = distinct(({ places }) => places.keys()).filter((place) => place !== 'zone');
    const resources = distinct(({ resources }) => resources.keys());
    setOptions(this.#resource, [[FULLEST, 'fullest resource'], ...choices(resources)]);
    setOptions(this.#place, [...choices(['zone', ...places]), ['', 'nothing']]);
    setText(byId('fleet-problem'), '');
    setText(byId('fleet-time'), `read at ${timeNow()}`);
    this.#show();
    this.onRead(distinct(({ places }) => [places.get('zone')!]));
    return true;
  }

  #show(): void {
    const hosts = this.#hosts;
    if (hosts === undefined) return;
    const found = search(hosts, this.#query.value);
    for (const condition of CONDITIONS) {
      const count = found.filter(({ conditions }) => conditions.includes(condition)).length;
      setText(byId(`count-${condition}`), figure(count));
    }
    const only = CONDITIONS.filter((condition) => byId<HTMLInputElement>(`only-${condition}`).checked);
    const kept = found.filter(
      ({ conditions }) => !only.length || only.some((each) => conditions.includes(each)),
    );
    const resource = this.#resource.value;
    const ordered = byId<HTMLSelectElement>('order').value === 'use' ? fullestFirst(kept, resource) : kept;
    const groups = groupHosts(ordered, this.#place.value, resource);
    this.#shown = groups.flatMap((group) => group.hosts);
    this.#map.show(groups, resource);

    const all = counted(hosts.length, 'host');
    setText(byId('fleet-count'), kept.length < hosts.length ? `${figure(kept.length)} of ${all}` : all);
    byId('fleet-empty').hidden = hosts.length > 0;
    const hint = found.length === 0 ? ' Press Enter to look for a guest with that id.' : '';
    setText(byId('fleet-note'), hosts.length > 0 && kept.length === 0 ? `No host matches.${hint}` : '');
  }

  /** The host of that very name, or the host of the guest with that id, or else the first match. */
  async #openFound(): Promise<void> {
    const text = this.#query.value.trim();
    if (text === '') return;
    if (this.#hosts?.some(({ name }) => name === text)) return openHost(text);
    let guestsHost: string | undefined;
    try {
      guestsHost = (await this.daemon.allocations({ instances: [text] }))[0]?.host;
    } catch (error) {
      setText(byId('fleet-note'), messageOf(error));
      return;
    }
    if (text !== this.#query.value.trim()) return;
    const name = guestsHost ?? this.firstHost;
    if (name !== undefined) openHost(name);
    if (guestsHost !== undefined) setText(byId('fleet-note'), `The guest ${text} is on ${guestsHost}.`);
    else if (name === undefined) setText(byId('fleet-note'), 'No host matches, and no guest has that id.');
  }
}
