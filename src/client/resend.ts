// What may be sent again when it is not known whether it took effect.
import type { Arguments, Op } from '../model/ops.js';
import { BilletError, type ErrorBody } from '../model/errors.js';
import type { Outcome } from '../model/results.js';
import type { Channel } from './channel.js';
import type { Answer, CallOptions } from './link.js';

export const PLACING_OPS: ReadonlySet<Op> = new Set(['schedule', 'adopt'] as const);

const MOVED_ON = new Set([
  'connection_lost',
  'not_leader',
  'reloading',
  'leadership_lost',
  'shutting_down',
  'daemon_failed',
]);

/** Whether an error is about the daemon rather than the call, so that another daemon may answer it. */
export const callsForFailover = ({ code, reason }: ErrorBody) =>
  code === 'unavailable' && MOVED_ON.has(reason);

/** The ids that a `schedule` or an `adopt` holds claims for. */
export function placedBy(args: Partial<Arguments<'schedule'>>, outcomes: readonly Outcome[]): string[] {
  const kept = outcomes.filter((_, at) => !args.requests?.[at]?.dry_run);
  return kept.flatMap(({ placements = [] }) => placements.map(({ instance }) => instance));
}

export function isUnlimitedRelease(op: Op, args: Partial<Arguments<'release'>>): boolean {
  return (
    op === 'release' && Array.isArray(args.instances) && (args.up_to_revision ?? undefined) === undefined
  );
}

/**
 * Frees the claims that were surely there when the first `release` ran, if it did: those up to `limitOf` each
 * id. A later claim may be one that it was meant for, or the id's next guest. Only the caller can tell.
 */
export async function releaseAgain(
  channel: Channel,
  args: Arguments<'release'>,
  limitOf: (id: string) => number,
  options: CallOptions,
): Promise<Answer<'release'>> {
  const groups = new Map<number, string[]>();
  for (const id of args.instances) {
    const limit = limitOf(id);
    if (!groups.get(limit)?.push(id)) groups.set(limit, [id]);
  }
  const releases = [...groups].map(([up_to_revision, instances]) =>
    channel.call<'release'>('release', { ...args, instances, up_to_revision }, options),
  );
  const remains = channel.call<'allocations'>('allocations', { instances: args.instances, limit: 1 });
  const [answers, { result }] = await Promise.all([Promise.all(releases), remains]);
  if (result.allocations.length > 0 || result.next !== undefined) {
    const message =
      'the release was cut off, and one of its ids has a claim that may be newer than it; ' +
      'that claim was left alone, and the older ones are released';
    throw new BilletError({
      code: 'unavailable',
      reason: 'release_in_doubt',
      message,
      outcome_unknown: true,
    });
  }
  const released = answers.reduce((sum, answer) => sum + answer.result.released, 0);
  return { revision: answers.at(-1)!.revision, result: { released } };
}
