// Says what a node lacks when none of its page pools takes a cell.
import type { PageSize } from './page-size.js';

export interface PoolRoom {
  readonly sizeKb: number;
  readonly roomKb: number;
}

function inUnits(kb: number): string {
  if (kb % 1024 ** 2 === 0) return `${kb / 1024 ** 2} GiB`;
  return kb % 1024 === 0 ? `${kb / 1024} MiB` : `${kb} KiB`;
}

/** A sentence whose subject is the node. `pools` are those of its pools that `pageSize` allows. */
export function pageShortage(memoryMb: number, pageSize: PageSize | undefined, pools: PoolRoom[]): string {
  if (pools.length === 0 && typeof pageSize !== 'number') return `has no huge pages for ${memoryMb} MiB`;
  const neededKb = memoryMb * 1024;
  const allowed = pools.length > 0 ? pools : [{ sizeKb: pageSize as number, roomKb: 0 }];
  const dividing = allowed.filter(({ sizeKb }) => neededKb % sizeKb === 0);
  if (dividing.length === 0) {
    const sizes = allowed.map(({ sizeKb }) => inUnits(sizeKb));
    return `cannot make ${memoryMb} MiB from whole pages of ${sizes.join(' or ')}`;
  }
  const lacking = dividing.map(({ sizeKb, roomKb }) => {
    const needed = neededKb / sizeKb;
    const count = needed - Math.max(0, Math.floor(roomKb / sizeKb));
    return `${count} ${count === 1 ? 'page' : 'pages'} of ${inUnits(sizeKb)} (${needed} needed)`;
  });
  return `is short of ${lacking.join(' or ')}`;
}
