// A map that only shows: one side of a plan's before and after.
import { byId } from '../dom.js';
import { describe, FULLEST, groupHosts, type MapHost } from '../map/hosts.js';
import { cellAt, layOut } from '../map/layout.js';
import { Painter } from '../map/paint.js';

const ROOMY_HEIGHT = 260;

export class StillMap {
  readonly #canvas: HTMLCanvasElement;
  #hosts: readonly MapHost[] = [];
  #layout = layOut([], 0, 0);

  constructor(id: string) {
    const canvas = (this.#canvas = byId<HTMLCanvasElement>(id));
    canvas.addEventListener('pointermove', ({ offsetX, offsetY }) => {
      const cell = cellAt(this.#layout, offsetX, offsetY);
      canvas.title = cell ? describe(cell.host) : '';
    });
    addEventListener('resize', () => this.show(this.#hosts));
    matchMedia('(prefers-color-scheme: dark)').addEventListener('change', () => this.show(this.#hosts));
  }

  show(hosts: readonly MapHost[]): void {
    const width = this.#canvas.parentElement!.clientWidth;
    this.#hosts = hosts;
    if (width === 0) return;
    this.#layout = layOut(groupHosts(hosts, 'zone', FULLEST), width, ROOMY_HEIGHT);
    new Painter(this.#canvas, width, this.#layout.height).map(this.#layout, FULLEST, 0);
  }
}
