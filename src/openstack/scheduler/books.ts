// The daemon's ops, as Nova's scheduler needs them. They take their turns and are journalled as any caller's are.
import { BilletError } from '../../model/errors.js';
import type { Fleet } from '../../model/fleet.js';
import { LIMITS } from '../../model/limits.js';
import type { Arguments, Op, Reply, Result } from '../../model/ops.js';
import type { Allocation } from '../../model/placement.js';
import type { Listed } from '../../model/results.js';
import { SYNCED, type Drift, type GuestState } from '../../model/sync.js';

export class Books {
  constructor(private readonly send: (op: Op, args: object) => Promise<Reply>) {}

  async call<O extends Op>(op: O, args: Arguments<O>): Promise<Result<O>> {
    const reply = await this.send(op, args);
    if ('error' in reply) throw new BilletError(reply.error);
    return reply.result as Result<O>;
  }

  /** Those that billet has, by name. */
  async hosts(names: readonly string[]): Promise<Map<string, Listed<'hosts'>>> {
    const query = { kind: 'hosts' as const, names: [...new Set(names)], limit: LIMITS.page_items };
    const found = new Map<string, Listed<'hosts'>>();
    let after: string | undefined;
    while (query.names.length > 0) {
      const { items, next } = await this.call('list', { ...query, after });
      for (const host of items as Listed<'hosts'>[]) found.set(host.name, host);
      if ((after = next) === undefined) break;
    }
    return found;
  }

  async claims(query: Arguments<'allocations'>): Promise<Allocation[]> {
    const found: Allocation[] = [];
    let after: string | undefined;
    do {
      const { allocations, next } = await this.call('allocations', { ...query, after });
      found.push(...allocations);
      after = next;
    } while (after !== undefined);
    return found;
  }

  /** Records a few facts, and removes nothing. Gives those that were refused. */
  async tryToRecord(allocations: GuestState[], fleet?: Fleet): Promise<Drift['errors']> {
    return (await this.call('sync', { fleet, allocations, partial: [...SYNCED] })).errors;
  }

  async record(allocations: GuestState[], fleet?: Fleet): Promise<void> {
    const [refused] = await this.tryToRecord(allocations, fleet);
    if (refused) throw new BilletError(refused.error);
  }
}
