import type { Hosts } from '../../fleet/hosts.js';

/**
 * Keeps something worked out for every host up to date. The first pass can be made a piece at a time, while
 * hosts go on changing; after it, only the hosts in the change log are visited again.
 */
export class Sweep {
  /** Rows below this have been visited. */
  private reached = 0;
  private seen: number;

  constructor(
    private readonly hosts: Hosts,
    private readonly visit: (row: number) => void,
  ) {
    this.seen = hosts.changed.generation;
  }

  /** Visits at most `rows` new rows. Returns whether every host is now up to date. */
  advance(rows = Infinity): boolean {
    const { changed, end } = this.hosts;
    if (!changed.reaches(this.seen)) this.reached = 0;
    else for (const row of changed.since(this.seen)) if (row < this.reached) this.visit(row);
    this.seen = changed.generation;
    for (const stop = Math.min(end, this.reached + rows); this.reached < stop; this.reached++)
      this.visit(this.reached);
    return this.reached === end;
  }
}
