/** Names keep their labels once they have them, and later ones share one, so a fleet cannot add series without end. */
export class BoundedLabels {
  readonly #known: Set<string>;

  constructor(
    private readonly most: number,
    first: readonly string[] = [],
  ) {
    this.#known = new Set(first);
  }

  readonly of = (name: string): string => {
    if (this.#known.size < this.most) this.#known.add(name);
    return this.#known.has(name) ? name : 'other';
  };
}
