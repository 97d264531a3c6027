/** How a search is watched from outside. */
export interface Observer {
  /** With the share of the work that is done, from 0 to 1. */
  progress?(share: number): void;
  /** Once this is true, nobody will read the answer. */
  isCancelled?(): boolean;
}

export class Cancelled extends Error {}

/** A search's time limit. A search that is late ends with what it has found. */
export class Deadline {
  /** Whether the search has been told that it is late. */
  wasLate = false;
  private readonly endsAt: number;
  private isWaived = false;
  private share = 0;

  constructor(
    limitMs: number,
    private readonly elapsedMs: () => number,
    private readonly observer: Observer,
  ) {
    this.endsAt = elapsedMs() + limitMs;
  }

  checkIsWanted(): void {
    if (this.observer.isCancelled?.()) throw new Cancelled();
  }

  /** It also checks that the search is wanted. `owedMs` is about what it will take to make an answer of its findings. */
  isLate(owedMs = 0): boolean {
    this.checkIsWanted();
    return !this.isWaived && (this.wasLate ||= this.elapsedMs() + owedMs > this.endsAt);
  }

  /** Runs work that has to be finished for the answer to stand. */
  regardless<T>(work: () => T): T {
    this.isWaived = true;
    const result = work();
    this.isWaived = false;
    return result;
  }

  /** It never goes back, though a search may start again. */
  progress(share: number): void {
    if (share > this.share) this.observer.progress?.((this.share = Math.min(1, share)));
  }
}
