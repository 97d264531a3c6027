// The open host: reads it, and draws it again only if it has changed.
import { currentView } from '../address.js';
import type { Daemon } from '../daemon.js';
import { byId, el, fill, named, setText, type Child } from '../dom.js';
import { problemWith } from '../words.js';
import { hostView } from './view.js';

export class HostPanel {
  readonly #panel = byId('host');
  readonly #body = byId('host-body');
  /** As in the address; "" for none. */
  #name: string | undefined;
  #guest = '';
  /** What the body was drawn from, as JSON. */
  #drawn = '';
  /** Counts the reads, so that a slow one cannot overwrite a later one. */
  #reads = 0;
  #revealsOnceRead = false;

  constructor(private readonly daemon: Daemon) {
    this.#body.addEventListener('pointerover', ({ target }) => this.#highlight(target as Element));
    this.#body.addEventListener('pointerleave', () => this.#highlight(this.#body));
  }

  /** Shows the host in the address. */
  follow(wasOpened: boolean): void {
    const { host, guest } = currentView();
    if (host === this.#name && guest === this.#guest && !wasOpened) return;
    if (host !== this.#name) this.#panel.scrollTop = 0;
    [this.#name, this.#guest] = [host, guest];
    this.#panel.classList.toggle('closed', host === '');
    fill(byId('host-name'), host === '' ? 'Host' : named(host));
    this.#body.ariaBusy = 'true';
    this.#revealsOnceRead = true;
    void this.refresh();
  }

  /** Scrolls to the marked guest, or else to the host's name if that is out of sight, as on a phone. */
  reveal(): void {
    if (!this.#name) return;
    const row = this.#body.querySelector('tr[aria-current]');
    const { top, bottom } = (row ?? this.#panel).getBoundingClientRect();
    if (row) row.scrollIntoView({ block: top < 0 || bottom > innerHeight ? 'center' : 'nearest' });
    else if (top < 0 || top > innerHeight / 2) this.#panel.scrollIntoView();
    // The focus comes along, which also puts a phone's keyboard away.
    const isBelowMap = this.#panel.offsetTop > byId('fleet').offsetTop;
    if (isBelowMap && document.activeElement !== document.body) this.#panel.focus({ preventScroll: true });
  }

  async refresh(): Promise<boolean> {
    const [name, guest, { daemon }] = [this.#name, this.#guest, this];
    const read = ++this.#reads;
    if (!name) {
      const hint = 'Choose a host on the map, or search for one, to see its NUMA nodes, cores and guests.';
      this.#draw('closed', () => [el('p', { class: 'muted' }, hint)]);
      this.#settle('');
      return true;
    }
    try {
      const [host] = (await daemon.page('hosts', { names: [name] })).items;
      const allocations = host ? await daemon.allocations({ host: name }) : [];
      const names = host?.use.providers;
      const providers = names ? (await daemon.page('providers', { names })).items : [];
      if (read !== this.#reads) return false;
      this.#draw(JSON.stringify([host, providers, allocations, guest]), () =>
        host ? hostView(host, providers, allocations, guest) : [],
      );
      this.#settle(host ? '' : 'The fleet has no host of this name.');
      return true;
    } catch (error) {
      if (read !== this.#reads) return false;
      // Another host's figures may not stay under this one's name.
      if (this.#body.ariaBusy) this.#draw('', () => []);
      this.#settle(problemWith('The host could not be read', error));
      return false;
    }
  }

  /** The keyboard stays in the panel when the link that it was on is replaced. */
  #draw(json: string, view: () => Child[]): void {
    if (json === this.#drawn) return;
    const hadFocus = this.#body.contains(document.activeElement);
    fill(this.#body, ...view());
    this.#drawn = json;
    if (hadFocus) this.#panel.focus({ preventScroll: true });
  }

  #settle(problem: string): void {
    this.#body.ariaBusy = null;
    setText(byId('host-problem'), problem);
    if (this.#revealsOnceRead) this.reveal();
    this.#revealsOnceRead = false;
  }

  /** Fades all but the CPUs and the row of the guest under the pointer. */
  #highlight(target: Element): void {
    const guest = target.closest<HTMLElement>('[data-guest]')?.dataset.guest;
    for (const each of this.#body.querySelectorAll<HTMLElement>('[data-guest]')) {
      each.classList.toggle('faded', guest !== undefined && each.dataset.guest !== guest);
    }
  }
}
