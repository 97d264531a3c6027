import type { Hosts } from '../../fleet/hosts.js';
import type { Preference } from '../../weighers/weigher.js';
import type { EngineStats } from '../stats.js';
import { KernelRanking } from './kernel-ranking.js';
import { plainRanking } from './plain-ranking.js';
import type { Ranking, RankingRequest } from './ranking.js';
import type { ActiveWeighers } from './active-weighers.js';

/** Ranks with the kernel, whose columns it makes when they are first needed. */
export class Ranker {
  private kernel: KernelRanking | undefined;
  private lacksKernel = typeof WebAssembly === 'undefined';

  constructor(
    private readonly hosts: Hosts,
    readonly active: ActiveWeighers,
    private readonly stats: EngineStats,
  ) {}

  rank(request: RankingRequest, preferences: readonly Preference[]): Ranking {
    this.kernel ??= this.newKernel();
    if (this.kernel) return this.kernel.begin(request, preferences);
    this.stats.plainRankings++;
    return plainRanking(this.active, request, preferences);
  }

  /** For when every class of requests has been dropped. */
  forgetClasses(): void {
    this.kernel?.masks.clear();
  }

  private newKernel(): KernelRanking | undefined {
    try {
      return this.lacksKernel ? undefined : new KernelRanking(this.hosts, this.active);
    } catch (error) {
      // A WebAssembly memory reserves gigabytes of address space, which `ulimit -v` may forbid.
      if (!(error instanceof RangeError)) throw error;
      this.lacksKernel = true;
      return undefined;
    }
  }
}
