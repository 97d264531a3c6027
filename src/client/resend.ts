// What may be sent again when it is not known whether it took effect.
import type { Arguments, Op } from '../model/ops.js';
import { BilletError, type ErrorBody } from '../model/errors.js';
import { LIMITS } from '../model/limits.js';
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

/** What is known of a call that was cut off. */
export interface Doubt {
  /** If it took effect, it was after this revision. */
  readonly after: number;
  /** The ids that resent calls before it have placed, each with the revision of the reply. */
  readonly placedAgain: ReadonlyMap<string, number>;
}

/** Resends a call that may have taken effect. One that ends claims, holds or moves must not end later ones. */
export function sendAgain(
  channel: Channel,
  op: Op,
  args: Partial<Arguments<'release'>>,
  { after, placedAgain }: Doubt,
  options: CallOptions,
): Promise<Answer<Op>> {
  const { instances, up_to_revision } = args;
  if (Array.isArray(instances) && (up_to_revision ?? undefined) === undefined) {
    const limitOf = (id: string) => Math.max(after, placedAgain.get(id) ?? 0);
    if (op === 'release') return releaseAgain(channel, { ...args, instances }, limitOf, options);
    if (op === 'confirm' || op === 'revert')
      return endAgain(channel, op, { ...args, instances, up_to_revision: after }, options);
  }
  return channel.call(op, args, options);
}

/** A later hold or move may be the one that the first try was meant for, or the guest's next. */
async function endAgain(
  channel: Channel,
  op: 'confirm' | 'revert',
  args: Arguments<'confirm'>,
  options: CallOptions,
): Promise<Answer<'confirm' | 'revert'>> {
  const answer = await channel.call<'confirm' | 'revert'>(op, args, options);
  if (!answer.result.some(({ error }) => error?.reason === 'superseded')) return answer;
  throw inDoubt(op, 'a hold or move', 'that was left alone, and the older ones are ended');
}

/**
 * Frees the claims that were surely there when the first `release` ran, if it did: those up to `limitOf` each
 * id. A later claim may be one that it was meant for, or the id's next guest. Only the caller can tell.
 */
async function releaseAgain(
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
  const lookups: Promise<Answer<'allocations'>>[] = [];
  for (let at = 0; at < args.instances.length; at += LIMITS.names_per_list) {
    const instances = args.instances.slice(at, at + LIMITS.names_per_list);
    lookups.push(channel.call<'allocations'>('allocations', { instances, limit: 1 }));
  }
  const [answers, remains] = await Promise.all([Promise.all(releases), Promise.all(lookups)]);
  if (remains.some(({ result }) => result.allocations.length > 0 || result.next !== undefined)) {
    throw inDoubt('release', 'a claim', 'that claim was left alone, and the older ones are released');
  }
  const released = answers.reduce((sum, answer) => sum + answer.result.released, 0);
  return { revision: answers.at(-1)!.revision, result: { released } };
}

function inDoubt(op: Op, found: string, done: string): BilletError {
  const message = `the ${op} was cut off, and one of its ids has ${found} that may be newer than it; ${done}`;
  return new BilletError({ code: 'unavailable', reason: `${op}_in_doubt`, message, outcome_unknown: true });
}
