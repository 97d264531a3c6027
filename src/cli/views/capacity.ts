import type { Result } from '../../model/ops.js';
import { bar, paragraphs, table } from './table.js';
import { figure } from './words.js';

export function describeCapacity({ fits, zones, aggregates }: Result<'capacity'>): string[] {
  if (fits === 0) return ['No more fit. `billet explain` with the same flags says why.'];
  const shares = (title: string, rows: typeof zones) =>
    table(rows, [
      { title, cell: ({ name }) => name },
      { title: 'FITS', cell: (row) => figure(row.fits), isFigure: true },
      { title: '', cell: (row) => bar(row.fits, fits) },
    ]);
  return paragraphs(
    [`${figure(fits)} more ${fits === 1 ? 'fits' : 'fit'}.`],
    shares('ZONE', zones),
    shares('AGGREGATE', aggregates),
  );
}
