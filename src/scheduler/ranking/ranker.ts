import type { Hosts } from '../../fleet/hosts.js';
import type { Preference } from '../../weighers/weigher.js';
import type { EngineStats } from '../stats.js';
import { KernelRanking } from './kernel-ranking.js';
import { plainRanking } from './plain-ranking.js';
import type { Ranking, RankingRequest } from './ranking.js';
import type { ActiveWeighers } from './active-weighers.js';
import type { Workspaces } from './word-kernel.js';

// A WebAssembly memory reserves gigabytes of address space, which `ulimit -v` may forbid. Asking in vain takes V8 a
// second or more, so nobody asks again until some kernel has been collected.
let hasRoom = 'WebAssembly' in globalThis;
const kernels = new FinalizationRegistry(() => (hasRoom = true));

function newKernel(hosts: Hosts, active: ActiveWeighers): KernelRanking | undefined {
  if (!hasRoom) return undefined;
  try {
    const kernel = new KernelRanking(hosts, active);
    kernels.register(kernel, undefined);
    return kernel;
  } catch (error) {
    if (!(error instanceof RangeError)) throw error;
    hasRoom = false;
    return undefined;
  }
}

/** Ranks with the kernel, whose columns it makes when they are first needed. */
export class Ranker {
  private kernel: KernelRanking | undefined;

  constructor(
    private readonly hosts: Hosts,
    readonly active: ActiveWeighers,
    private readonly stats: EngineStats,
  ) {}

  /** Undefined until something has been ranked with the kernel. */
  get workspaces(): Workspaces | undefined {
    return this.kernel?.workspaces;
  }

  rank(request: RankingRequest, preferences: readonly Preference[]): Ranking {
    this.kernel ??= newKernel(this.hosts, this.active);
    if (this.kernel) return this.kernel.begin(request, preferences);
    this.stats.plainRankings++;
    return plainRanking(this.active, request, preferences);
  }

  /** For when every class of requests has been dropped. */
  forgetClasses(): void {
    this.kernel?.masks.clear();
  }
}
