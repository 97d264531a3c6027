import type { Report } from '../replay/play.js';
import { bar, paragraphs, table } from './table.js';
import { figure } from './words.js';

export function describeReport(report: Report): string[] {
  const { placed, refused, seconds, requests_per_s, peak_guests, live_at_end } = report;
  const use = Object.entries(report.peak_use).map(([name, peak]) => ({ name, ...peak }));
  return paragraphs(
    [
      `Placed ${figure(placed)} and refused ${figure(refused)} in ${seconds.toFixed(2)} s: ${figure(requests_per_s)} requests a second.`,
      `Guests: ${figure(peak_guests)} at the peak, ${figure(live_at_end)} at the end.`,
    ],
    table(use, [
      { title: 'CLASS', cell: ({ name }) => name },
      { title: 'PEAK USE', cell: ({ used }) => figure(used), isFigure: true },
      { title: 'CAPACITY', cell: ({ capacity }) => figure(capacity), isFigure: true },
      {
        title: 'SHARE',
        cell: ({ used, capacity }) => (capacity > 0 ? percent(used / capacity) : ''),
        isFigure: true,
      },
      { title: '', cell: ({ used, capacity }) => bar(used, capacity) },
    ]),
    table(report.refusals, [
      { title: 'REFUSED', cell: ({ count }) => figure(count), isFigure: true },
      { title: 'REASON', cell: ({ reason }) => reason },
      { title: 'LAST STEP', cell: ({ step }) => step },
    ]),
  );
}

const percent = (share: number) => `${(100 * share).toFixed(1)}%`;
