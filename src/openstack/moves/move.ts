// Makes one move of a plan. Nova accepts a migration that it then refuses, so only where the server ends up counts.
import { BilletError } from '../../model/errors.js';
import type { MoveToStart } from '../../model/plans.js';
import type { ComputeHost, ComputeHosts } from './hosts.js';
import type { MovingServer, Seen } from './server.js';

type Way = 'live' | 'cold' | 'evacuate';

export interface Ending {
  /** `done` is a move that an earlier run made, or began. */
  result: 'moved' | 'done' | 'skipped' | 'failed';
  way?: Way;
  why?: string;
}

export interface Setting {
  hosts: ComputeHosts;
  /** The hosts that were forced down when the operator agreed to the run. */
  mayEvacuate: ReadonlySet<string>;
  /** Where later moves take the same server. If it is there, this one is behind it. */
  onward: readonly string[];
  /** Whether its affinity group is to move with it. */
  isInParty: boolean;
}

const ACTIONS: Record<Way, (host: string) => object> = {
  live: (host) => ({ 'os-migrateLive': { host, block_migration: 'auto' } }),
  cold: (host) => ({ migrate: { host } }),
  evacuate: (host) => ({ evacuate: { host } }),
};
const MIGRATIONS: Record<string, Way> = { ACTIVE: 'live', PAUSED: 'live', SHUTOFF: 'cold' };
const CAN_BE_EVACUATED = ['ACTIVE', 'SHUTOFF', 'ERROR'];

const isSound = ({ status, task }: Seen) => !task && status !== 'VERIFY_RESIZE' && status !== 'ERROR';
const skipped = (why: string): Ending => ({ result: 'skipped', why });
const describe = ({ node, status, task }: Seen) =>
  `it is on ${node ?? 'no host'}, ${status}${task ? `, and still ${task}` : ''}`;

export async function makeMove(server: MovingServer, move: MoveToStart, setting: Setting): Promise<Ending> {
  const before = await arrival(server, move);
  if (!before) return skipped('there is no such server');
  if (before.task) return { result: 'failed', why: describe(before) };
  if (before.node !== move.from) {
    const isPast = [move.to, ...setting.onward].includes(before.node!) && isSound(before);
    if (!isPast) return skipped(describe(before));
    await server.cleanedUp();
    return { result: 'done' };
  }
  const [from, to] = [setting.hosts.get(move.from), setting.hosts.get(move.to)];
  if (!from || !to) return skipped(`Nova has no host ${from ? move.to : move.from}`);
  const way = wayFor(before, from);
  if (!way) return skipped(`Nova cannot move a server that is ${before.status}`);
  const obstacle = obstacleTo(move, from, to, setting);
  if (obstacle) return skipped(obstacle);
  if (!(await server.fits(from, to))) return skipped(`${move.to} has no room for it`);

  const refusal = await server.act(ACTIONS[way](to.host)).catch(messageOf);
  const after = await arrival(server, move);
  if (!after) return skipped('it was deleted');
  const isSettled = !after.task && after.status !== 'VERIFY_RESIZE';
  if (isSettled) await server.cleanedUp();
  if (after.node === move.to && isSound(after)) return { result: 'moved', way };
  const cause = refusal ?? (isSettled ? await server.lastFault() : undefined);
  return { result: 'failed', way, why: describe(after) + (cause ? `: ${cause}` : '') };
}

/** Waits for whatever is under way, and confirms a cold migration to the planned host. A resize is its owner's to confirm. */
async function arrival(server: MovingServer, { to }: MoveToStart): Promise<Seen | undefined> {
  const seen = await server.settled();
  if (seen?.status !== 'VERIFY_RESIZE' || seen.node !== to) return seen;
  const migration = await server.lastMigration();
  if (migration?.migration_type !== 'migration') return seen;
  // Nova may be confirming it already.
  if (migration.status === 'finished') await server.act({ confirmResize: null }).catch(messageOf);
  return server.settled(({ status, task }) => task !== null || status === 'VERIFY_RESIZE');
}

function wayFor({ status }: Seen, from: ComputeHost): Way | undefined {
  if (!from.forced_down) return MIGRATIONS[status];
  return CAN_BE_EVACUATED.includes(status) ? 'evacuate' : undefined;
}

function obstacleTo(
  move: MoveToStart,
  from: ComputeHost,
  to: ComputeHost,
  setting: Setting,
): string | undefined {
  if (setting.isInParty) return 'Nova cannot move an affinity group together';
  if (to.status !== 'enabled') return `${move.to} is disabled`;
  if (to.state !== 'up') return `${move.to} is down`;
  if (from.forced_down)
    return setting.mayEvacuate.has(move.from) ? undefined : `${move.from} was forced down during this run`;
  return from.state === 'up' ? undefined : `${move.from} is down; to evacuate it, fence it and force it down`;
}

/** An action that got no answer may have begun all the same, so only a want of rights ends the run. */
function messageOf(error: unknown): string {
  if (error instanceof BilletError && error.code !== 'unauthorized') return error.message;
  throw error;
}
