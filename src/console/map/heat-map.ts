// The map as a control. To a screen reader it is a list box, of which only the option at the cursor exists.
import { openHost } from '../address.js';
import { byId, el, setText } from '../dom.js';
import { CONDITIONS, describe, FULLEST, type Group } from './hosts.js';
import { cellAt, layOut, step, TITLE_HEIGHT, type Cell } from './layout.js';
import { Painter } from './paint.js';

/** Cells shrink to keep the map within this share of the window. The style sheet sets where it scrolls. */
const ROOMY_SHARE = 0.36;
const TIP_GAP = 8;
const KEY_SIDE = 11;
const SCALE_WIDTH = 100;

export class HeatMap {
  readonly #box = byId('map');
  readonly #extent = byId('map-extent');
  readonly #canvas = byId<HTMLCanvasElement>('map-canvas');
  #groups: readonly Group[] = [];
  #resource = FULLEST;
  #layout = layOut([], 0, 0);
  /** These two are names, so that they follow their hosts when the map changes. */
  #cursor: string | undefined;
  #marked: string | undefined;
  #option: HTMLElement | undefined;
  #optionsMade = 0;

  constructor() {
    const canvas = this.#canvas;
    const pointedAt = ({ offsetX, offsetY }: MouseEvent) =>
      cellAt(this.#layout, offsetX, offsetY + this.#box.scrollTop);
    canvas.addEventListener('pointermove', (event) => this.#point(pointedAt(event)));
    canvas.addEventListener('pointerleave', () => this.#point(undefined));
    canvas.addEventListener('click', (event) => {
      const cell = pointedAt(event);
      if (cell) openHost(cell.host.name);
    });
    this.#box.addEventListener('keydown', (event) => this.#press(event));
    this.#box.addEventListener('scroll', () => this.#paint());
    addEventListener('scroll', () => this.#point(undefined), { capture: true });
    addEventListener('resize', () => this.#arrange());
    matchMedia('(prefers-color-scheme: dark)').addEventListener('change', () => this.#arrange());
    // A scroll bar or the token form can change the width too. A frame later, since arranging resizes the box.
    new ResizeObserver(() => requestAnimationFrame(() => this.#arrange())).observe(byId('map-keys'));
  }

  /** `marked` is the host that is open. It is outlined, and the cursor goes there when it changes. */
  show(groups: readonly Group[], resource: string, marked: string): void {
    const isNewlyMarked = marked !== this.#marked;
    this.#groups = groups;
    this.#resource = resource;
    this.#marked = marked;
    if (isNewlyMarked) this.#cursor = marked;
    this.#arrange();
    if (isNewlyMarked) this.#reveal();
  }

  #arrange(): void {
    this.#box.hidden = this.#groups.length === 0;
    this.#layout = layOut(this.#groups, this.#extent.clientWidth, innerHeight * ROOMY_SHARE);
    this.#extent.style.height = `${this.#layout.height}px`;
    this.#paint();
    this.#outline();
    paintKeys();
  }

  #paint(): void {
    const { clientHeight, scrollTop } = this.#box;
    const height = Math.min(clientHeight, this.#layout.height);
    new Painter(this.#canvas, this.#extent.clientWidth, height).map(this.#layout, this.#resource, scrollTop);
  }

  #indexOf(name: string | undefined): number {
    return this.#layout.cells.findIndex(({ host }) => host.name === name);
  }

  /** The first cell, if the cursor's host is not shown. */
  get #cursorAt(): number {
    return Math.max(0, this.#indexOf(this.#cursor));
  }

  #press(event: KeyboardEvent): void {
    if (event.altKey || event.ctrlKey || event.metaKey) return;
    const { cells } = this.#layout;
    const to = step(this.#layout, this.#cursorAt, event.key);
    if (to !== undefined) {
      this.#cursor = cells[to]!.host.name;
      this.#outline();
      this.#reveal();
      this.#option!.scrollIntoView({ block: 'nearest' }); // The map may reach below the window.
    } else if (event.key === 'Enter' || event.key === ' ') openHost(cells[this.#cursorAt]!.host.name);
    else return;
    event.preventDefault();
  }

  #outline(): void {
    const { cells } = this.#layout;
    this.#place(byId('map-marked'), cells[this.#indexOf(this.#marked)]);
    const cell = cells[this.#cursorAt];
    if (cell === undefined) return this.#point(undefined);

    // A screen reader speaks when the active option is another element, so a refresh keeps the same one.
    if (this.#option?.dataset.host !== cell.host.name) {
      this.#option?.remove();
      const id = `map-option-${this.#optionsMade++}`;
      this.#option = el('div', { id, role: 'option', class: 'outline cursor', 'data-host': cell.host.name });
      this.#extent.append(this.#option);
      this.#box.setAttribute('aria-activedescendant', id);
    }
    Object.assign(this.#option, {
      ariaLabel: describe(cell.host),
      ariaPosInSet: `${this.#cursorAt + 1}`,
      ariaSetSize: `${cells.length}`,
      ariaSelected: `${cell.host.name === this.#marked}`,
    });
    this.#place(this.#option, cell);
    if (!this.#canvas.matches(':hover') || this.#box.matches(':focus-visible')) this.#point(undefined);
  }

  /** With nothing under the pointer, the line below the map tells of the cursor. */
  #point(cell: Cell | undefined): void {
    this.#place(byId('map-pointed'), cell);
    const told = cell ?? this.#layout.cells[this.#cursorAt];
    setText(byId('map-readout'), told ? describe(told.host) : '');
    this.#label(cell);
  }

  /** Names the cell beside the pointer, since the line below a tall map can be out of sight. */
  #label(cell: Cell | undefined): void {
    const tip = byId('map-tip');
    tip.hidden = cell === undefined;
    if (cell === undefined) return;
    setText(tip, describe(cell.host));
    const { left, top, bottom } = byId('map-pointed').getBoundingClientRect();
    const x = Math.max(0, Math.min(left, document.documentElement.clientWidth - tip.offsetWidth));
    const above = top - TIP_GAP - tip.offsetHeight;
    tip.style.translate = `${x}px ${above >= 0 ? above : bottom + TIP_GAP}px`;
  }

  #place(outline: HTMLElement, cell: Cell | undefined): void {
    outline.hidden = cell === undefined;
    const { width, height } = this.#layout.size;
    if (cell) outline.style.cssText = `left:${cell.x}px;top:${cell.y}px;width:${width}px;height:${height}px`;
  }

  /** Scrolls the map to the cursor, and leaves the page where it is. */
  #reveal(): void {
    const { cells, size } = this.#layout;
    const { y = 0 } = cells[this.#cursorAt] ?? {};
    const box = this.#box;
    const least = y + size.height + TITLE_HEIGHT - box.clientHeight;
    box.scrollTop = Math.min(y - TITLE_HEIGHT, Math.max(least, box.scrollTop));
  }
}

function paintKeys(): void {
  const key = (name: string, width = KEY_SIDE) => new Painter(byId(`key-${name}`), width, KEY_SIDE);
  key('scale', SCALE_WIDTH).scale(SCALE_WIDTH);
  key('none').swatch(undefined, 0, 0, KEY_SIDE, KEY_SIDE);
  for (const condition of CONDITIONS) key(condition).mark(condition, 0, 0, KEY_SIDE);
}
