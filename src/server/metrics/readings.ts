import { Counter, Gauge, type Registry } from 'prom-client';

export const PREFIX = 'billet_';

/** One value, or a row for each series: the values of its labels, then its own. */
type Reading = number | Iterable<readonly [...labels: string[], value: number]>;

/** Metrics that are kept elsewhere, and copied into a registry at each scrape. */
export class Readings<Source> {
  readonly #readers: ((source: Source) => void)[] = [];
  readonly counter = this.#adder(Counter);
  readonly gauge = this.#adder(Gauge);

  constructor(private readonly registry: Registry) {}

  take(source: Source): void {
    for (const read of this.#readers) read(source);
  }

  #adder(Kind: typeof Counter | typeof Gauge) {
    return (name: string, help: string, read: (source: Source) => Reading, ...labelNames: string[]) => {
      const metric = new Kind({ name: PREFIX + name, help, labelNames, registers: [this.registry] });
      this.#readers.push((source) => {
        const reading = read(source);
        metric.reset(); // A counter cannot be set.
        for (const row of typeof reading === 'number' ? [[reading]] : reading) {
          const labels = Object.fromEntries(labelNames.map((label, at) => [label, row[at]]));
          metric.inc(labels, row.at(-1) as number);
        }
      });
    };
  }
}
