// One reading of /metrics.

interface Series {
  readonly labels: ReadonlyMap<string, string>;
  readonly value: number;
}

export type Selector = Readonly<Record<string, string>>;

const LINE = /^billet_(\w+)(?:\{(.*)\})? (\S+)$/gm;
const LABEL = /(\w+)="((?:[^"\\]|\\.)*)"/g;

/** Metrics are named without their `billet_`. Label values stay escaped: none that is shown can need it. */
export class Scrape {
  readonly #series = new Map<string, Series[]>();

  /** `at` is in milliseconds. */
  constructor(
    text: string,
    readonly at: number,
  ) {
    for (const [, name, labels = '', value] of text.matchAll(LINE)) {
      const pairs = [...labels.matchAll(LABEL)].map(([, key, text]) => [key!, text!] as const);
      if (!this.#series.has(name!)) this.#series.set(name!, []);
      this.#series.get(name!)!.push({ labels: new Map(pairs), value: Number(value) });
    }
    if (!this.#series.has('revision')) throw new Error("what answers at /metrics is not billet's daemon");
  }

  /** Tells one start of the daemon from the next. */
  get startedAt(): number {
    return this.sum('process_start_time_seconds');
  }

  /** It differs whenever the fleet may. A restart can bring another store or policy at the same revision. */
  get stateVersion(): string {
    return `${this.startedAt}:${this.sum('revision')}`;
  }

  sum(name: string, selector: Selector = {}): number {
    return this.#select(name, selector).reduce((sum, { value }) => sum + value, 0);
  }

  by(label: string, name: string, selector: Selector = {}): Map<string, number> {
    return new Map(this.#select(name, selector).map(({ labels, value }) => [labels.get(label)!, value]));
  }

  #select(name: string, selector: Selector): Series[] {
    const wanted = Object.entries(selector);
    const all = this.#series.get(name) ?? [];
    return all.filter(({ labels }) => wanted.every(([key, value]) => labels.get(key) === value));
  }
}
