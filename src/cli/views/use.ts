// How much of each resource class is taken.
import { STANDARD_CLASSES } from '../../fleet/layout.js';
import type { ResourceUse } from '../../model/results.js';
import { bar, table, type Column } from './table.js';
import { figure, percent } from './words.js';

type Uses = Readonly<Record<string, ResourceUse>>;

/** A row for each class. */
export function describeUse(uses: Uses, title = 'USED'): string[] {
  return table(
    Object.entries(uses).map(([name, use]) => ({ name, ...use })),
    [
      { title: 'CLASS', cell: ({ name }) => name },
      { title, cell: ({ used }) => figure(used), isFigure: true },
      { title: 'CAPACITY', cell: ({ capacity }) => figure(capacity), isFigure: true },
      { title: 'SHARE', cell: ({ used, capacity }) => percent(used, capacity), isFigure: true },
      { title: '', cell: ({ used, capacity }) => bar(used, capacity) },
    ],
  );
}

/** For a table of hosts or of sets of them: their guests, and a column for each standard class. */
export const USE_COLUMNS: Column<{ use: { instances: number; resources: Uses } }>[] = [
  { title: 'GUESTS', cell: ({ use }) => figure(use.instances), isFigure: true },
  ...STANDARD_CLASSES.map((title) => ({
    title,
    cell: ({
      use: {
        resources: { [title]: use },
      },
    }: {
      use: { resources: Uses };
    }) => use && `${figure(use.used)}/${figure(use.capacity)}`,
    isFigure: true,
  })),
];
