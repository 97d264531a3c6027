// Draws the map. Use is one hue from pale to deep; a host in trouble has a shape as well as a colour.
import { counted, percent, spoken } from '../words.js';
import { CONDITIONS, heatOf, shortName, type Condition } from './hosts.js';
import { TILE, TITLE_HEIGHT, type Block, type Cell, type Layout } from './layout.js';

const MARK_IN_TILE = 12;
const PADDING = 7;
/** In a smaller cell a mark with a rim would hide the shade. */
const SMALLEST_RIMMED = 11;
/** From this shade on, what is drawn on a cell takes the other ink. */
const FIRST_DEEP_SHADE = 8;

const COLOURS = [
  ...(['text', 'muted', 'panel', 'edge'] as const),
  ...CONDITIONS.flatMap((condition) => [condition, `${condition}-on-deep`] as const),
];
type Colours = Record<(typeof COLOURS)[number], string>;

/** The lines of each mark, as points in a square of 1. */
// prettier-ignore
const MARKS: Record<Condition, [number, number][][]> = {
  down: [[[0.15, 0.15], [0.85, 0.85]], [[0.85, 0.15], [0.15, 0.85]]],
  disabled: [[[0.12, 0.5], [0.88, 0.5]]],
  flagged: [[[0.5, 0.2], [0.84, 0.8], [0.16, 0.8], [0.5, 0.2]]],
};

export class Painter {
  readonly #pen: CanvasRenderingContext2D;
  readonly #colours: Colours;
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
    this.#colours = Object.fromEntries(COLOURS.map((name) => [name, colour(name)])) as Colours;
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
      const share = heatOf(cell.host.resources, resource)?.share;
      this.swatch(share, cell.x, cell.y, size.width, size.height);
      if (size === TILE) this.#tile(cell, share);
      else this.#markCell(cell, share, size.width);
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

  /** A cross for down, a dash for disabled and a triangle for flagged. A rim sets it off from any shade. */
  mark(
    condition: Condition,
    x: number,
    y: number,
    side: number,
    rim = 0,
    ink = this.#colours[condition],
  ): void {
    const pen = this.#pen;
    pen.beginPath();
    for (const line of MARKS[condition]) {
      line.forEach(([u, v], at) => pen[at === 0 ? 'moveTo' : 'lineTo'](x + u * side, y + v * side));
    }
    const width = Math.max(1.1, side / 6);
    pen.lineCap = pen.lineJoin = 'round';
    if (rim > 0) {
      Object.assign(pen, { strokeStyle: this.#colours.panel, lineWidth: width + 2 * rim });
      pen.stroke();
    }
    Object.assign(pen, { strokeStyle: ink, fillStyle: ink, lineWidth: width });
    pen.stroke();
    pen.fill();
  }

  #shadeOf(share: number): number {
    return Math.min(this.#shades.length - 1, Math.floor(share * this.#shades.length));
  }

  #isDeep(share: number | undefined): boolean {
    return share !== undefined && this.#shadeOf(share) >= FIRST_DEEP_SHADE;
  }

  /** The mark leaves enough of the cell free for its shade to be read. */
  #markCell({ host, x, y }: Cell, share: number | undefined, side: number): void {
    const [condition] = host.conditions;
    if (condition === undefined) return;
    if (side >= SMALLEST_RIMMED) this.mark(condition, x + side * 0.18, y + side * 0.18, side * 0.64, 1);
    else
      this.mark(
        condition,
        x,
        y,
        side,
        0,
        this.#isDeep(share) ? this.#colours[`${condition}-on-deep`] : undefined,
      );
  }

  #tile({ host, x, y }: Cell, share: number | undefined): void {
    const ink = this.#isDeep(share) ? this.#colours.panel : this.#colours.text;
    const [left, room] = [x + PADDING, TILE.width - 2 * PADDING];
    const name = this.#fits(host.name, room, 600) ? host.name : shortName(host.name);
    this.#write(name, left, y + 18, room, ink, 600);
    const taken = this.#write(share === undefined ? 'has none' : percent(share), left, y + 35, room, ink) + 6;

    const [condition] = host.conditions;
    if (condition === undefined) return;
    this.mark(condition, left + taken, y + 25, MARK_IN_TILE, 1.5);
    const indent = taken + MARK_IN_TILE + 4;
    const words = condition === 'flagged' ? [spoken(host.flags[0]!), condition] : [condition];
    const word = words.find((each) => this.#fits(each, room - indent));
    if (word) this.#write(word, left + indent, y + 35, room - indent, ink);
  }

  #fits(text: string, room: number, weight = 400): boolean {
    this.#pen.font = `${weight} 12px ${this.#font}`;
    return this.#pen.measureText(text).width <= room;
  }

  #title({ group: { title, hosts, heat }, x, y, width }: Block): void {
    const baseline = y + TITLE_HEIGHT - 7;
    const taken = this.#write(title, x, baseline, width, this.#colours.text, 600) + 8;
    const [count, share] = [counted(hosts.length, 'host'), heat && percent(heat.share)];
    const notes = heat ? [`${count} · ${heat.resource} ${share}`, share!] : [count];
    const note = notes.find((each) => this.#fits(each, width - taken));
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
