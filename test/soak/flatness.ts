/** How far the last third's peak may lie above the middle third's. */
export const MOST_GROWTH = 0.1;

/**
 * The first third of a run is its warm-up. Peaks are compared, since memory and store both rise and fall with
 * each collection and snapshot.
 */
export function flatness(samples) {
  const third = Math.floor(samples.length / 3);
  const middle = Math.max(...samples.slice(-2 * third, -third));
  const last = Math.max(...samples.slice(-third));
  return { middle, last, isFlat: third > 0 && last <= middle * (1 + MOST_GROWTH) };
}
