import type { Runner, Turns } from './turns.js';

/** Runners that take their turns as one, so that however many there are, others wait for one step of them. */
export class RunnerGroup implements Runner {
  readonly isInTheWay = false;
  private readonly line = new Set<Pick<Runner, 'runnable' | 'step'>>();

  constructor(private readonly turns: Turns) {}

  get runnable(): boolean {
    return this.line.size > 0;
  }

  /** To be called whenever a member may have become runnable. */
  offer(member: Pick<Runner, 'runnable' | 'step'>): void {
    if (!member.runnable) return;
    this.line.add(member);
    this.turns.offer(this);
  }

  step(): void {
    const [member] = this.line;
    this.line.delete(member!);
    if (member!.runnable) member!.step();
    if (member!.runnable) this.line.add(member!);
  }
}
