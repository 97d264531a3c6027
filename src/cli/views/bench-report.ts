import type { BenchReport, Percentiles } from '../commands/bench/drive.js';
import { paragraphs, table } from './table.js';
import { counted, figure } from './words.js';

export function describeBench(report: BenchReport): string[] {
  const { rate, sent, placed, refused, overloaded, seconds, answers_per_s, latency_ms, send_lag_ms } = report;
  const rows = [
    { name: 'latency', values: latency_ms },
    { name: 'of which sent late', values: send_lag_ms },
  ];
  return paragraphs(
    [
      `Sent ${counted(sent, 'request')} at ${figure(rate)} a second; answered in ${seconds.toFixed(2)} s, at ${figure(answers_per_s)} a second.`,
      `Placed and released ${figure(placed)}, refused ${figure(refused)}, turned away as overloaded ${figure(overloaded)}.`,
    ],
    table(rows, [
      { title: 'MILLISECONDS', cell: ({ name }) => name },
      ...(Object.keys(latency_ms) as (keyof Percentiles)[]).map((title) => ({
        title,
        cell: ({ values }: (typeof rows)[number]) => values[title].toFixed(2),
        isFigure: true,
      })),
    ]),
  );
}
