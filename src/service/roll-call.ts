// Tells the other daemons of a shared store which policy this one has, and hears the same of them. Only `status`
// shows it, so nothing waits for it, and a failure merely leaves the list unknown.
import { createHash } from 'node:crypto';
import type { Logger } from 'pino';
import type { Policy } from '../model/policy.js';
import { canonicalJson } from '../model/values.js';
import type { DaemonStatus } from '../model/results.js';
import { ROLL_CALL_MS, type Roll } from '../store/index.js';
import type { Runtime } from './runtime.js';

/** Equal for equal policies, in whatever order or format their options were written. */
export function digestOf(policy: Policy): string {
  return createHash('sha256').update(canonicalJson(policy)).digest('hex').slice(0, 12);
}

export class RollCall {
  /** Undefined unless the last call was answered. */
  others: DaemonStatus[] | undefined;
  private lastFailure: string | undefined;
  private isStopped = false;
  private cancel: (() => void) | undefined;

  constructor(
    private readonly roll: Roll,
    private readonly self: () => DaemonStatus,
    private readonly runtime: Runtime,
    private readonly log: Logger,
  ) {}

  async start(): Promise<void> {
    try {
      this.others = await this.roll.meet(this.self());
    } catch (error) {
      const cause = (error as Error).message;
      if (cause !== this.lastFailure && !this.isStopped)
        this.log.warn({ cause }, 'the other daemons cannot be listed');
      this.lastFailure = cause;
      this.others = undefined;
    }
    if (!this.isStopped) this.cancel = this.runtime.after(ROLL_CALL_MS, () => void this.start());
  }

  stop(): void {
    this.isStopped = true;
    this.cancel?.();
  }
}
