export const sum = (values) => values.reduce((total, value) => total + value, 0);

/** By nearest rank: the least value that this share of the values does not exceed. */
export function percentile(values, share) {
  return values.toSorted((a, b) => a - b)[Math.ceil(share * values.length) - 1];
}

export const median = (values) => percentile(values, 0.5);

/** The median of each field of like objects. */
export function medians(runs) {
  return Object.fromEntries(Object.keys(runs[0]).map((key) => [key, median(runs.map((run) => run[key]))]));
}

/** Measures the contestants in turn, round after round, so that a machine's drift falls on all alike. */
export async function alternate(contestants, rounds, measure) {
  const results = contestants.map(() => []);
  for (let round = 0; round < rounds; round++) {
    for (let turn = 0; turn < contestants.length; turn++) {
      const at = (round + turn) % contestants.length;
      results[at].push(await measure(contestants[at]));
    }
  }
  return results;
}
