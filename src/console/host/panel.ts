// The open host: reads it, and draws it again only if it has changed.
import type { Daemon } from '../daemon.js';
import { byId, fill, named, setText } from '../dom.js';
import { messageOf } from '../words.js';
import { hostView } from './view.js';

export class HostPanel {
  readonly #body = byId('host-body');
  name: string | undefined;
  /** What the body was drawn from, as JSON. */
  #drawn = '';
  /** Counts the reads, so that a slow one cannot overwrite a later one. */
  #reads = 0;

  constructor(private readonly daemon: Daemon) {
    this.#body.addEventListener('pointerover', ({ target }) => this.#highlight(target as Element));
    this.#body.addEventListener('pointerleave', () => this.#highlight(this.#body));
  }

  open(name: string): void {
    this.name = name;
    fill(byId('host-name'), named(name));
    this.#body.ariaBusy = 'true';
    void this.refresh();
  }

  async refresh(): Promise<boolean> {
    const { name, daemon } = this;
    if (name === undefined) return true;
    const read = ++this.#reads;
    try {
      const [host] = (await daemon.page('hosts', { names: [name] })).items;
      const allocations = host ? await daemon.allocations({ host: name }) : [];
      if (read !== this.#reads) return false;
      const json = JSON.stringify([host, allocations]);
      if (json !== this.#drawn)
        this.#draw(json, () => fill(this.#body, ...(host ? hostView(host, allocations) : [])));
      this.#settle(host ? '' : 'The fleet has no host of this name.');
      return true;
    } catch (error) {
      if (read !== this.#reads) return false;
      // Another host's figures may not stay under this one's name.
      if (this.#body.ariaBusy) this.#draw('', () => fill(this.#body));
      this.#settle(`The host could not be read. ${messageOf(error)}`);
      return false;
    }
  }

  /** The keyboard stays in the panel when the link that it was on is replaced. */
  #draw(json: string, draw: () => void): void {
    const hadFocus = this.#body.contains(document.activeElement);
    draw();
    this.#drawn = json;
    if (hadFocus) byId('host').focus();
  }

  #settle(problem: string): void {
    this.#body.ariaBusy = null;
    setText(byId('host-problem'), problem);
  }

  /** Fades all but the CPUs and the row of the guest under the pointer. */
  #highlight(target: Element): void {
    const guest = target.closest<HTMLElement>('[data-guest]')?.dataset.guest;
    for (const each of this.#body.querySelectorAll<HTMLElement>('[data-guest]')) {
      each.classList.toggle('faded', guest !== undefined && each.dataset.guest !== guest);
    }
  }
}
