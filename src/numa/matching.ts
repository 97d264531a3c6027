const FREE = -1;

/**
 * Gives each asker a different option that it allows. Of all the ways to do so it returns the first in
 * lexicographic order, the one that a walk through every permutation would find, or undefined if there is
 * none. It takes at most about 2 × askers² × options steps, and askers × options if the greedy choice works.
 */
export function firstMatching(
  askers: number,
  options: number,
  allows: (asker: number, option: number) => boolean,
): number[] | undefined {
  if (askers > options) return undefined;
  const optionOf: number[] = [];
  const holderOf = new Array<number>(options).fill(FREE);
  const assign = (asker: number, option: number) => {
    optionOf[asker] = option;
    holderOf[option] = asker;
  };

  /** Finds `asker` an option that is not barred, moving others along as needed. */
  const augment = (asker: number, barred: Set<number>): boolean => {
    for (let option = 0; option < options; option++) {
      if (barred.has(option) || !allows(asker, option)) continue;
      barred.add(option);
      if (holderOf[option] !== FREE && !augment(holderOf[option]!, barred)) continue;
      assign(asker, option);
      return true;
    }
    return false;
  };

  let greedy = true;
  for (let asker = 0; asker < askers; asker++) {
    let option = 0;
    while (option < options && (holderOf[option] !== FREE || !allows(asker, option))) option++;
    if (option < options) assign(asker, option);
    else if (asker > 0 && augment(asker, new Set())) greedy = false;
    else return undefined;
  }
  if (greedy) return optionOf;

  // Everyone has an option. Now each in turn takes the lowest one that still leaves the rest theirs.
  for (let asker = 0; asker < askers; asker++) {
    holderOf[optionOf[asker]!] = FREE;
    augment(asker, new Set(optionOf.slice(0, asker)));
  }
  return optionOf;
}
