import { UNSEEN } from './change-log.js';
import type { Hosts } from './hosts.js';
import { Flag } from './layout.js';

/**
 * The hosts that count as one place for a server group: those with the same value of its `scope` label or,
 * with no scope, the nodes of one service.
 */
export class Domains {
  private readonly values: (string | undefined)[] = [];
  private readonly rows = new Map<string, Set<number>>();
  private seen = UNSEEN;

  constructor(
    private readonly hosts: Hosts,
    private readonly scope: string | undefined,
  ) {}

  /** Undefined for a host that lacks the label. */
  of(row: number): string | undefined {
    return this.values[row];
  }

  rowsIn(domain: string): ReadonlySet<number> {
    return this.rows.get(domain)!;
  }

  refresh(): this {
    const { described, end } = this.hosts;
    const changed = described.reaches(this.seen) ? described.since(this.seen) : Array(end).keys();
    for (const row of changed) this.move(row, this.read(row));
    this.seen = described.generation;
    return this;
  }

  private read(row: number): string | undefined {
    const { table } = this.hosts;
    if (!table.has(row, Flag.Present)) return undefined;
    if (this.scope !== undefined) return table.label(row, this.scope);
    const { name, service = name } = table.identity(row);
    return service;
  }

  private move(row: number, domain: string | undefined): void {
    const old = this.values[row];
    if (old !== undefined) {
      const left = this.rows.get(old)!;
      left.delete(row);
      if (left.size === 0) this.rows.delete(old);
    }
    this.values[row] = domain;
    if (domain !== undefined) this.rows.set(domain, (this.rows.get(domain) ?? new Set<number>()).add(row));
  }
}
