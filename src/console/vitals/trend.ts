// A figure's last few minutes, as the path of a small chart.

const SHORTEST_MS = 60_000;
const LONGEST_MS = 300_000;
/** Over a longer silence the line is broken, since nothing is known of it. */
const LONGEST_GAP_MS = 15_000;

export class Trend {
  #points: { at: number; value: number | undefined }[] = [];

  add(at: number, value: number | undefined): void {
    this.#points = [...this.#points.filter((point) => at - point.at <= LONGEST_MS), { at, value }];
  }

  get peak(): number {
    return Math.max(0, ...this.#points.map(({ value = 0 }) => value));
  }

  /** In a square of 100, from zero to the peak, with the present at the right. */
  get path(): string {
    const points = this.#points;
    const now = points.at(-1)!.at;
    const spanMs = Math.max(SHORTEST_MS, now - points[0]!.at);
    const top = this.peak || 1;
    const steps = points.map(({ at, value }, index) => {
      if (value === undefined) return '';
      const last = points[index - 1];
      const place = `${(100 - (100 * (now - at)) / spanMs).toFixed(1)} ${(100 - (100 * value) / top).toFixed(1)}`;
      return last?.value !== undefined && at - last.at <= LONGEST_GAP_MS ? `L${place}` : `M${place}h0`;
    });
    return steps.join('');
  }
}
