import type { HostTable, ResourceColumns } from '../fleet/host-table.js';
import { isStandardClass } from '../fleet/layout.js';
import type { Check } from './filter.js';

/** Placement's rule for one resource class. A class, because every placement makes or calls a few. */
export class ResourceCheck implements Check {
  private readonly standard: ResourceColumns | undefined;

  constructor(
    readonly resource: string,
    readonly amount: number,
    private readonly hosts: HostTable,
  ) {
    this.standard = isStandardClass(resource) ? hosts.columnsOf(resource) : undefined;
  }

  /** Any other class may come or go while this check is kept. */
  private get columns(): ResourceColumns | undefined {
    return this.standard ?? this.hosts.resources.get(this.resource);
  }

  passes(row: number): boolean {
    const { columns, amount } = this;
    if (columns === undefined || columns.used[row]! + amount > columns.limit[row]!) return false;
    const step = columns.stepSize[row]!;
    return (
      amount <= columns.maxUnit[row]! &&
      amount >= columns.minUnit[row]! &&
      (step === 1 || amount % step === 0)
    );
  }

  /** How many more such amounts the host can take. */
  room(row: number): number {
    return this.passes(row) ? Math.floor(this.free(row) / this.amount) : 0;
  }

  /** The share of the amount that the host lacks, from 0 to 1. */
  shortfall(row: number): number {
    return this.free(row) < this.amount ? 1 - this.free(row) / this.amount : 1;
  }

  explain(row: number): string {
    const { columns, amount, resource } = this;
    if (!columns?.stepSize[row]) return `has no ${resource}`;
    const [min, max, step] = [columns.minUnit[row]!, columns.maxUnit[row]!, columns.stepSize[row]!];
    if (amount > max) return `gives one guest at most ${max} ${resource}, not ${amount}`;
    if (amount < min) return `gives one guest at least ${min} ${resource}, not ${amount}`;
    if (amount % step !== 0) return `gives ${resource} in steps of ${step}, and ${amount} is not one`;
    return `has ${this.free(row)} ${resource} free, needs ${amount}`;
  }

  private free(row: number): number {
    return this.columns ? Math.max(0, this.columns.limit[row]! - this.columns.used[row]!) : 0;
  }
}

export function resourceChecks(
  resources: Readonly<Record<string, number>>,
  hosts: HostTable,
): ResourceCheck[] {
  const checks: ResourceCheck[] = [];
  for (const name in resources) checks.push(new ResourceCheck(name, resources[name]!, hosts));
  return checks;
}
