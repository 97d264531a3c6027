import type { ResourceUse } from '../../model/results.js';
import { bar, el } from '../dom.js';
import { percent, shareOf } from '../words.js';

export interface Meter extends ResourceUse {
  readonly name: string;
  write(amount: number): string;
}

export function meters(label: string, rows: readonly Meter[]): HTMLElement {
  const items = rows.map((meter) => {
    const share = shareOf(meter);
    return el(
      'li',
      {},
      el('span', { class: 'name', title: meter.name }, meter.name),
      bar(share, 0, share > 1 ? 'over' : ''),
      el('span', { class: 'muted' }, `${meter.write(meter.used)} of ${meter.write(meter.capacity)}`),
      el('span', {}, percent(share)),
    );
  });
  return el('ul', { class: 'meters', 'aria-label': label }, ...items);
}
