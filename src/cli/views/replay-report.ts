import type { Report } from '../commands/replay/play.js';
import { paragraphs, table } from './table.js';
import { describeUse } from './use.js';
import { counted, figure, percent } from './words.js';

export function describeReport(report: Report): string[] {
  const { placed, refused, seconds, requests_per_s, peak_guests, live_at_end } = report;
  return paragraphs(
    [
      `Placed ${figure(placed)} and refused ${figure(refused)} in ${seconds.toFixed(2)} s: ${figure(requests_per_s)} requests a second.`,
      `Guests: ${figure(peak_guests)} at the peak, ${figure(live_at_end)} at the end. They used at most ${counted(report.peak_hosts, 'host')} at once.`,
    ],
    describeUse(report.peak_use, 'PEAK USE'),
    table(report.refusals, [
      { title: 'REFUSED', cell: ({ count }) => figure(count), isFigure: true },
      { title: 'REASON', cell: ({ reason }) => reason },
      { title: 'LAST STEP', cell: ({ step }) => step },
    ]),
  );
}

type PolicyReport = Report & { config: string | null };

export function describeComparison({ policies }: { policies: PolicyReport[] }): string[] {
  const classes = new Set(policies.flatMap(({ peak_use }) => Object.keys(peak_use)));
  return table<PolicyReport>(policies, [
    { title: 'POLICY', cell: ({ config }) => config ?? '(defaults)' },
    { title: 'PLACED', cell: ({ placed }) => figure(placed), isFigure: true },
    { title: 'REFUSED', cell: ({ refused }) => figure(refused), isFigure: true },
    { title: 'PEAK GUESTS', cell: ({ peak_guests }) => figure(peak_guests), isFigure: true },
    { title: 'PEAK HOSTS', cell: ({ peak_hosts }) => figure(peak_hosts), isFigure: true },
    ...[...classes].map((name) => ({
      title: `PEAK ${name}`,
      cell: ({ peak_use: { [name]: peak } }: Report) => peak && percent(peak.used, peak.capacity),
      isFigure: true,
    })),
    { title: 'MOST REFUSED BY', cell: ({ refusals }) => refusals[0]?.step },
  ]);
}
