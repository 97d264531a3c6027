// Draws the map. Use is one hue from pale to deep; a host in trouble has a shape as well as a colour.
import { counted, percent, spoken } from '../words.js';
import { heatOf, type Condition } from './hosts.js';
import { TILE, TITLE_HEIGHT, type Block, type Cell, type Layout } from './layout.js';

const MARK_IN_TILE = 12;
const PADDING = 7;
/** Of a host's name, but not the end of an IP address. */
const DOMAIN = /(?<=.)\.[a-z].*/i;
/** From this shade on, text on a tile takes the other ink. */
const FIRST_DEEP_SHADE = 8;

export class Painter {
  readonly #pen: CanvasRenderingContext2D;
  readonly #colours: Record<'text' | 'muted' | 'panel' | 'edge' | Condition, string>;
  readonly #shades: string[];
  readonly #font: string;

  /** Clears the canvas, and gives it a size in CSS pixels. Colours are the style sheet's. */
  constructor(
    canvas: HTMLCanvasElement,
    width: number,
    private readonly height: number,
  ) {
    canvas.width = Math.round(width * devicePixelRatio);
    canvas.height = Math.round(height * devicePixelRatio);
    Object.assign(canvas.style, { width: `${width}px`, height: `${height}px` });
    this.#pen = canvas.getContext('2d')!;
    this.#pen.scale(devicePixelRatio, devicePixelRatio);
    const style = getComputedStyle(canvas);
    const colour = (name: string) => style.getPropertyValue(`--${name}`).trim();
    this.#colours = {
      text: colour('text'),
      muted: colour('muted'),
      panel: colour('panel'),
      edge: colour('edge'),
      down: colour('down'),
      disabled: colour('disabled'),
      flagged: colour('flagged'),
    };
    this.#shades = colour('shades').split(/\s+/);
    this.#font = style.fontFamily;
  }

  /** Only the part that is scrolled into view. */
  map({ blocks, cells, size }: Layout, resource: string, top: number): void {
    const shows = (y: number, height: number) => y + height >= top && y <= top + this.height;
    this.#pen.translate(0, -top);
    for (const block of blocks) if (shows(block.y, TITLE_HEIGHT)) this.#title(block);
    for (const cell of cells) {
      if (!shows(cell.y, size.height)) continue;
      const [condition] = cell.host.conditions;
      if (size === TILE) this.#tile(cell, resource);
      else if (condition) this.mark(condition, cell.x, cell.y, size.width);
      else this.swatch(heatOf(cell.host.resources, resource)?.share, cell.x, cell.y, size.width, size.height);
    }
  }

  /** Every shade, from empty to full. */
  scale(width: number): void {
    const { length } = this.#shades;
    for (let at = 0; at < length; at++) {
      this.swatch((at + 0.5) / length, (at * width) / length, 0, width / length, this.height);
    }
  }

  /** Hollow for a host that has none of the resource. */
  swatch(share: number | undefined, x: number, y: number, width: number, height: number): void {
    const pen = this.#pen;
    if (share === undefined) {
      pen.strokeStyle = this.#colours.edge;
      pen.lineWidth = 1;
      pen.strokeRect(x + 0.5, y + 0.5, width - 1, height - 1);
    } else {
      pen.fillStyle = this.#shades[this.#shadeOf(share)]!;
      pen.fillRect(x, y, width, height);
    }
  }

  /** A cross for down, a dash for disabled and a triangle for flagged. */
  mark(condition: Condition, x: number, y: number, side: number): void {
    const pen = this.#pen;
    const line = (...points: [number, number][]) =>
      points.forEach(([u, v], at) => pen[at === 0 ? 'moveTo' : 'lineTo'](x + u * side, y + v * side));
    pen.fillStyle = this.#colours.panel;
    pen.fillRect(x, y, side, side);
    pen.fillStyle = pen.strokeStyle = this.#colours[condition];
    pen.lineWidth = Math.max(1.75, side / 6);
    pen.beginPath();
    if (condition === 'down') {
      line([0.12, 0.12], [0.88, 0.88]);
      line([0.88, 0.12], [0.12, 0.88]);
      pen.stroke();
    } else if (condition === 'disabled') {
      line([0.1, 0.5], [0.9, 0.5]);
      pen.stroke();
    } else {
      line([0.5, 0], [1, 0.95], [0, 0.95]);
      pen.fill();
    }
  }

  #shadeOf(share: number): number {
    return Math.min(this.#shades.length - 1, Math.floor(share * this.#shades.length));
  }

  #tile({ host, x, y }: Cell, resource: string): void {
    const share = heatOf(host.resources, resource)?.share;
    const [condition] = host.conditions;
    this.swatch(condition ? undefined : share, x, y, TILE.width, TILE.height);
    const isDeep = !condition && share !== undefined && this.#shadeOf(share) >= FIRST_DEEP_SHADE;
    const ink = isDeep ? this.#colours.panel : this.#colours.text;
    const [left, room] = [x + PADDING, TILE.width - 2 * PADDING];
    const isLong = this.#pen.measureText(host.name).width > room;
    this.#write(isLong ? host.name.replace(DOMAIN, '') : host.name, left, y + 18, room, ink, 600);
    if (condition) {
      const indent = MARK_IN_TILE + 5;
      const word = condition === 'flagged' ? spoken(host.flags[0]!) : condition;
      this.mark(condition, left, y + 25, MARK_IN_TILE);
      this.#write(word, left + indent, y + 35, room - indent, ink);
    } else {
      this.#write(share === undefined ? 'has none' : percent(share), left, y + 35, room, ink);
    }
  }

  #title({ group: { title, hosts, heat }, x, y, width }: Block): void {
    const baseline = y + TITLE_HEIGHT - 7;
    const taken = this.#write(title, x, baseline, width, this.#colours.text, 600) + 8;
    const [count, share] = [counted(hosts.length, 'host'), heat && percent(heat.share)];
    const notes = heat ? [`${count} · ${heat.resource} ${share}`, share!] : [count];
    const note = notes.find((each) => this.#pen.measureText(each).width <= width - taken);
    if (note) this.#write(note, x + taken, baseline, width - taken, this.#colours.muted);
  }

  /** A text that is too long loses its middle, since hosts' names often differ only at the end. Gives its width. */
  #write(text: string, x: number, y: number, room: number, ink: string, weight = 400): number {
    const pen = this.#pen;
    pen.font = `${weight} 12px ${this.#font}`;
    pen.fillStyle = ink;
    const letters = [...text];
    let shown = text;
    for (let kept = letters.length >> 1; kept > 0 && pen.measureText(shown).width > room;) {
      kept = Math.min(kept - 1, Math.floor((kept * room) / pen.measureText(shown).width) + 1);
      shown = [...letters.slice(0, kept), '…', ...letters.slice(letters.length - kept)].join('');
    }
    pen.fillText(shown, x, y);
    return pen.measureText(shown).width;
  }
}
