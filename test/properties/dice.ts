// Seeded runs. BILLET_SEEDS multiplies how many there are, and BILLET_SEED starts them elsewhere.
import fc from 'fast-check';

export function runs(count) {
  const { BILLET_SEED = 1, BILLET_SEEDS = 1 } = process.env;
  return { seed: Number(BILLET_SEED), numRuns: Math.ceil(count * Number(BILLET_SEEDS)) };
}

/** A whole scenario grows from one seed, since each step depends on what the engine did before it. */
export function forSeeds(count, check) {
  const seeds = fc.noShrink(fc.noBias(fc.integer({ min: 1, max: 2 ** 31 - 1 })));
  return fc.assert(
    fc.asyncProperty(seeds, async (seed) => void (await check(new Dice(seed)))),
    runs(count),
  );
}

export class Dice {
  constructor(private state) {}

  /** From 0 up to 1, by xorshift. */
  random = () => {
    this.state ^= this.state << 13;
    this.state ^= this.state >>> 17;
    this.state ^= this.state << 5;
    return (this.state >>> 0) / 2 ** 32;
  };

  between(least, most) {
    return least + Math.floor(this.random() * (most - least + 1));
  }

  chance(share) {
    return this.random() < share;
  }

  pick(items) {
    return items[this.between(0, items.length - 1)];
  }

  /** From one to `most` different items. */
  several(items, most) {
    return [...new Set(Array.from({ length: this.between(1, most) }, () => this.pick(items)))];
  }

  share(items, share) {
    return items.filter(() => this.chance(share));
  }

  /** The fields that `make` gives, or none: for spreading into an object. */
  maybe(share, make) {
    return this.chance(share) ? make() : {};
  }
}
