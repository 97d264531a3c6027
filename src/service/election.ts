// How daemons that share a store take turns to lead. Safety rests on the store's epoch, and on no clock:
//
// 1. A write locks the epoch and is made only if that is still the writer's. A claim raises it under the same
//    lock. So each write of an old leader lands before the claim, or never.
// 2. The winner reads the journal's tail after its claim, and so has all of those before it decides anything.
// 3. A leader answers a call only after a write that began once the call had finished, an empty one if need
//    be (`Journal.fence`). If that passes, nobody else had led by then, so even a read was current.
// 4. A failed write may have landed or not, so the leader's memory is thrown away and loaded again. Until it
//    leads, a replica holds only what is committed.
//
// The lease says only when a claim may be made: once the holder's session has ended, or it has not written
// for a while by the store's clock. A lease that ends too soon costs a failover, and nothing else.
import type { Logger } from 'pino';
import { StoreOutage, type Lease } from '../store/index.js';
import type { Runtime } from './runtime.js';

const POLL_MS = 100;

/** What an election does to its daemon. */
export interface Candidate {
  /** Replaces the state with the store's. */
  reload(): Promise<void>;
  /** Takes in all that has been committed. False if that takes a reload. */
  catchUp(): Promise<boolean>;
  /** Whether it leaves the lease to others for now. */
  abstains(): boolean;
  lead(): Promise<void>;
  /** Something is wrong that waiting will not mend. */
  fail(error: unknown): void;
}

export class Election {
  /** The address of the daemon that leads, if that is another and it is known. */
  leader: string | undefined;
  /** When this daemon last had, as a follower, all that was committed. */
  currentAt: number;
  private state: 'following' | 'leading' | 'outdated' = 'following';
  private isStopped = false;
  private cancelPoll: (() => void) | undefined;
  private lastOutage: string | undefined;

  constructor(
    private readonly lease: Lease,
    private readonly candidate: Candidate,
    private readonly runtime: Runtime,
    private readonly log: Logger,
  ) {
    this.currentAt = runtime.now();
  }

  /** Resolves after the first round, so that a daemon which is alone leads by then. */
  async start(address: string): Promise<void> {
    try {
      if (this.state !== 'leading') await this.round(address);
      this.lastOutage = undefined;
    } catch (error) {
      if (this.isStopped) return;
      if (!(error instanceof StoreOutage)) return this.candidate.fail(error);
      if (error.message !== this.lastOutage) this.log.warn(`${error.message}; trying again`);
      this.lastOutage = error.message;
      // A database that comes back may be a replica or a backup, with another history than the one followed.
      this.withdraw();
    }
    if (!this.isStopped) this.cancelPoll = this.runtime.after(POLL_MS, () => void this.start(address));
  }

  /** To be called when a write has failed. */
  stepDown(): void {
    this.currentAt = this.runtime.now();
    this.withdraw();
  }

  /** The lease is kept until the store is closed, so that a leader can finish its calls. */
  stop(): void {
    this.isStopped = true;
    this.cancelPoll?.();
  }

  private async round(address: string): Promise<void> {
    if (this.state === 'outdated') {
      await this.candidate.reload();
      this.state = 'following';
    }
    // Before the claim too, so that the time without a leader is spent on a short tail.
    if (!(await this.catchUp()) || this.candidate.abstains()) return;
    const { won, leader } = await this.lease.claim(address);
    if (leader !== undefined && leader !== this.leader) this.log.info({ leader }, 'following');
    this.leader = leader;
    if (!won || !(await this.catchUp())) return;
    this.state = 'leading';
    await this.candidate.lead();
  }

  private async catchUp(): Promise<boolean> {
    const began = this.runtime.now();
    const isCurrent = !this.isStopped && (await this.candidate.catchUp());
    if (isCurrent) this.currentAt = began;
    else this.withdraw();
    return isCurrent && !this.isStopped;
  }

  private withdraw(): void {
    this.state = 'outdated';
    this.leader = undefined;
    this.lease.resign();
  }
}
