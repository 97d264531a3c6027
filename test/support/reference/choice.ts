// The tie rule. Weighed hosts are listed in order of registration.
const TIE = 1e-9;

/**
 * The hosts that may come next: the first within a tie of the best or, if ties are shuffled, any of those.
 * Where rounding alone puts a host inside or outside the tie, both outcomes are right.
 */
function mayComeNext(weighed, isShuffled) {
  const best = weighed.reduce((a, b) => (b.weight > a.weight ? b : a));
  const allowed = [];
  for (const each of weighed) {
    const margin = each.weight - best.weight + TIE;
    const doubt = each.weight === best.weight ? 0 : each.doubt + best.doubt;
    if (margin >= -doubt) allowed.push(each);
    if (margin >= doubt && !isShuffled) break;
  }
  return allowed;
}

/** The best `count` hosts, in order. Where the rule leaves a choice, it takes the first of `wanted` that it can. */
function best(weighed, count, isShuffled, wanted) {
  const taken = [];
  let left = weighed;
  while (taken.length < count && left.length > 0) {
    const allowed = mayComeNext(left, isShuffled);
    const [next = allowed[0]] = wanted.flatMap((name) => allowed.filter(({ host }) => host.name === name));
    taken.push(next);
    left = left.filter((each) => each !== next);
  }
  return taken;
}

/** The chosen host, then its alternates. `seen` is another scheduler's placement, followed if the rules allow it. */
export function choose(weighed, alternates, policy, seen) {
  const { host_subset_size: subsetSize, shuffle_best_same_weighed_hosts: isShuffled } = policy;
  const wanted = seen ? [seen.host, ...(seen.alternates ?? [])] : [];
  const ranked = best(weighed, Math.max(subsetSize, alternates + 1), isShuffled, wanted);
  const chosen = ranked.slice(0, subsetSize).find(({ host }) => host.name === seen?.host) ?? ranked[0];
  return [chosen, ...ranked.filter((each) => each !== chosen).slice(0, alternates)];
}
