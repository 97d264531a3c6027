import { formatCpuset, parseCpuset } from '../../model/cpuset.js';
import { BilletError, quote } from '../../model/errors.js';
import { LIMITS } from '../../model/limits.js';
import type { Machine } from './hardware.js';

/** A CPU set from a nova.conf or a flag. Exclusions alone mean all the rest of whichever machine it meets. */
export class CpuChoice {
  private readonly onlyExcludes: boolean;
  private readonly cpus: ReadonlySet<number>;

  constructor(
    text: string,
    private readonly fault: (problem: string) => Error,
  ) {
    this.onlyExcludes = text.split(',').every((part) => /^(\^|$)/.test(part.trim()));
    try {
      this.cpus = new Set(parseCpuset(this.onlyExcludes ? `0-${LIMITS.cpus_per_host - 1},${text}` : text));
    } catch (error) {
      throw error instanceof BilletError ? fault(error.message) : error;
    }
  }

  /** Refuses a CPU that the host lacks, and an empty set, as Nova does when it starts. */
  among(online: readonly number[], host: string): number[] {
    const chosen = online.filter((cpu) => this.cpus.has(cpu));
    if (!this.onlyExcludes && chosen.length < this.cpus.size) {
      const absent = formatCpuset([...this.cpus].filter((cpu) => !online.includes(cpu)));
      throw this.fault(`${quote(host)} has no online CPU ${absent}; it has ${formatCpuset(online)}`);
    }
    if (chosen.length === 0) throw this.fault(`this leaves ${quote(host)} no CPU`);
    return chosen;
  }

  /** The chosen CPUs that a machine has offline. If it does not list those, they are all that it lacks. */
  offlineIn({ cpus, offline }: Machine): number[] {
    const candidates = offline ?? (this.onlyExcludes ? [] : [...this.cpus]);
    return candidates.filter((cpu) => this.cpus.has(cpu) && !cpus.includes(cpu));
  }

  checkApart(other: CpuChoice, online: readonly number[]): void {
    const both = online.filter((cpu) => this.cpus.has(cpu) && other.cpus.has(cpu));
    if (both.length > 0) throw this.fault(`CPU ${formatCpuset(both)} cannot be both dedicated and shared`);
  }
}
