// Where each host's cell lies. Groups are blocks that wrap like words, with cells as large as there is room for.
import type { Group, MapHost } from './hosts.js';

export interface CellSize {
  readonly width: number;
  readonly height: number;
  readonly gap: number;
}

export interface Cell {
  readonly host: MapHost;
  readonly x: number;
  readonly y: number;
}

export interface Block {
  readonly group: Group;
  readonly x: number;
  readonly y: number;
  readonly width: number;
}

export interface Layout {
  readonly size: CellSize;
  readonly blocks: readonly Block[];
  /** In reading order, group by group. */
  readonly cells: readonly Cell[];
  readonly height: number;
}

/** Large enough for a name. */
export const TILE: CellSize = { width: 124, height: 44, gap: 4 };
/** Below the last, a cell's mark could not be told from another; the map scrolls instead. */
const SIZES = [
  TILE,
  ...[26, 20, 16, 13, 11].map((side) => ({ width: side, height: side, gap: 2 })),
  ...[10, 9, 8, 7, 6].map((side) => ({ width: side, height: side, gap: 1 })),
];

export const TITLE_HEIGHT = 20;
const BLOCK_GAP = { x: 16, y: 8 };
const NARROWEST_BLOCK = 96;
/** A group takes up to this many rows before it takes more columns, so that racks lie side by side. */
const ROWS = 4;
const FEWEST_COLUMNS = 8;

export function layOut(groups: readonly Group[], width: number, roomyHeight: number): Layout {
  const size = SIZES.find((each) => flow(groups, each, width).height <= roomyHeight) ?? SIZES.at(-1)!;
  const { blocks, height } = flow(groups, size, width);
  const cells = blocks.flatMap(({ group, x, y, columns }) =>
    group.hosts.map((host, at) => ({
      host,
      x: x + (at % columns) * (size.width + size.gap),
      y: y + TITLE_HEIGHT + Math.floor(at / columns) * (size.height + size.gap),
    })),
  );
  return { size, blocks, cells, height };
}

function flow(groups: readonly Group[], size: CellSize, room: number) {
  const pitch = size.width + size.gap;
  const across = Math.max(1, Math.floor((room + size.gap) / pitch));
  let [x, y, height] = [0, 0, 0];
  const blocks = groups.map((group) => {
    const count = group.hosts.length;
    const fewest = Math.min(count, Math.max(FEWEST_COLUMNS, Math.ceil(NARROWEST_BLOCK / pitch)));
    const columns = Math.min(across, Math.max(fewest, Math.ceil(count / ROWS)));
    const width = Math.max(NARROWEST_BLOCK, columns * pitch - size.gap);
    if (x > 0 && x + width > room) [x, y] = [0, height + BLOCK_GAP.y];
    const block = { group, x, y, width, columns };
    x += width + BLOCK_GAP.x;
    height = Math.max(height, y + TITLE_HEIGHT + Math.ceil(count / columns) * (size.height + size.gap));
    return block;
  });
  return { blocks, height };
}

/** A cell has the gap after it too, so that the pointer does not fall between two. */
export function cellAt({ cells, size }: Layout, x: number, y: number): Cell | undefined {
  const covers = (start: number, length: number, point: number) =>
    point >= start && point < start + length + size.gap;
  return cells.find((cell) => covers(cell.y, size.height, y) && covers(cell.x, size.width, x));
}

/** The index of the cell that a key leads to from another, or undefined if it is no key of the map's. */
export function step(layout: Layout, from: number, key: string): number | undefined {
  const last = layout.cells.length - 1;
  switch (key) {
    case 'ArrowLeft':
      return Math.max(0, from - 1);
    case 'ArrowRight':
      return Math.min(last, from + 1);
    case 'ArrowUp':
      return vertically(layout, from, -1);
    case 'ArrowDown':
      return vertically(layout, from, 1);
    case 'PageUp':
      return firstOfGroup(layout, (start) => start < from).at(-1) ?? 0;
    case 'PageDown':
      return firstOfGroup(layout, (start) => start > from)[0] ?? last;
    case 'Home':
      return 0;
    case 'End':
      return last;
    default:
      return undefined;
  }
}

function firstOfGroup({ blocks }: Layout, keeps: (start: number) => boolean): number[] {
  let end = 0;
  return blocks.map(({ group }) => (end += group.hosts.length) - group.hosts.length).filter(keeps);
}

/** The nearest cell that lies above or below. */
function vertically({ cells }: Layout, from: number, direction: 1 | -1): number {
  const { x, y } = cells[from]!;
  let [best, least] = [from, Infinity];
  for (const [at, cell] of cells.entries()) {
    const ahead = (cell.y - y) * direction;
    const distance = ahead + Math.abs(cell.x - x);
    if (ahead > 0 && distance < least) [best, least] = [at, distance];
  }
  return best;
}
