import { NO_SLOT } from './record-pages.js';

/** The row of a claim that is on no host: Placement lets a consumer draw on a sharing provider alone. */
export const NO_ROW = -1;

const ROW = 0;
const PREVIOUS = 1;
const NEXT = 2;
const STRIDE = 3;

/** The slots of each host's claims, as a doubly linked list. The links change, so they are not in the records. */
export class HostLists {
  private links = new Int32Array(64 * STRIDE);
  /** By row plus one. */
  private readonly firsts: number[] = [];

  rowOf(slot: number): number {
    return this.links[slot * STRIDE + ROW]!;
  }

  /** In no order. */
  on(row: number): number[] {
    const slots: number[] = [];
    for (
      let slot = this.firsts[row + 1] ?? NO_SLOT;
      slot !== NO_SLOT;
      slot = this.links[slot * STRIDE + NEXT]!
    ) {
      slots.push(slot);
    }
    return slots;
  }

  add(slot: number, row: number): void {
    if (slot * STRIDE >= this.links.length) {
      const links = new Int32Array(2 * slot * STRIDE);
      links.set(this.links);
      this.links = links;
    }
    const { links, firsts } = this;
    while (firsts.length <= row + 1) firsts.push(NO_SLOT);
    const next = firsts[row + 1]!;
    links[slot * STRIDE + ROW] = row;
    links[slot * STRIDE + PREVIOUS] = NO_SLOT;
    links[slot * STRIDE + NEXT] = next;
    if (next !== NO_SLOT) links[next * STRIDE + PREVIOUS] = slot;
    firsts[row + 1] = slot;
  }

  delete(slot: number): void {
    const { links } = this;
    const previous = links[slot * STRIDE + PREVIOUS]!;
    const next = links[slot * STRIDE + NEXT]!;
    if (previous === NO_SLOT) this.firsts[this.rowOf(slot) + 1] = next;
    else links[previous * STRIDE + NEXT] = next;
    if (next !== NO_SLOT) links[next * STRIDE + PREVIOUS] = previous;
  }
}
