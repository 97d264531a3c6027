// The latest requests that were refused, for `history`. A refusal changes nothing and has no revision of its own, so
// it is kept in memory only, and costs no write.
import type { ErrorBody } from '../model/errors.js';
import { LIMITS } from '../model/limits.js';
import type { Op } from '../model/ops.js';
import { compact } from '../model/values.js';
import type { Found } from '../store/index.js';
import type { PendingCall } from './pending-call.js';
import type { Runtime } from './runtime.js';

const KEPT = 10_000;
const LONGEST_MESSAGE = 500;
/** They come after the events of the revision that they saw. */
const FIRST_PLACE = 2 ** 32;

/** As a caller sent it, so it may be anything. */
type Asked = { instance?: unknown; instances?: unknown; dry_run?: unknown } | null | undefined;

/** The ops that ask something for guests, each with its list of entries if they fail one by one. */
const LISTS: Partial<Record<string, string | null>> = {
  schedule: 'requests',
  adopt: 'allocations',
  confirm: 'instances',
  revert: 'instances',
  extend: 'instances',
  move: null,
  retry: null,
} satisfies Partial<Record<Op, unknown>>;

export class RefusedRequests {
  private readonly ring: Found[] = [];
  private count = 0;

  /** Oldest first. */
  get all(): Found[] {
    const oldest = this.count % KEPT;
    return this.ring.slice(oldest).concat(this.ring.slice(0, oldest));
  }

  /** To be called as a call finishes, while it has its arguments. */
  note(call: PendingCall, runtime: Runtime): void {
    const { op, by, revision } = call;
    for (const [instance, { code, reason, message }] of refusalsIn(call).reverse()) {
      const error = { code, reason, message: message.slice(0, LONGEST_MESSAGE) };
      const event = compact({
        revision,
        at: runtime.wallClock(),
        by,
        op,
        type: 'refused' as const,
        instance,
        error,
      });
      this.ring[this.count % KEPT] = { revision, place: FIRST_PLACE + this.count++, event };
    }
  }
}

/** Last first, and no more than are kept. */
function refusalsIn({ op, args, result, error }: PendingCall): [instance: string, error: ErrorBody][] {
  const list = LISTS[op];
  if (list === null && error) return idsOf(args).map((id) => [id, error]);
  if (!list || error) return [];
  const entries = (args as Record<string, unknown[]>)[list]!;
  const outcomes = result as { error?: ErrorBody }[];
  const found: [string, ErrorBody][] = [];
  for (let at = outcomes.length - 1; at >= 0 && found.length < KEPT; at--) {
    const { error } = outcomes[at]!;
    if (error) for (const id of idsOf(entries[at]).reverse()) found.push([id, error]);
  }
  return found;
}

function idsOf(asked: unknown): string[] {
  const { instance = asked, instances, dry_run } = (typeof asked === 'object' && (asked as Asked)) || {};
  if (dry_run === true) return [];
  const ids: unknown[] = Array.isArray(instances) ? instances.slice(0, KEPT) : [instance];
  return ids.filter(
    (id): id is string => typeof id === 'string' && id !== '' && id.length <= LIMITS.id_bytes,
  );
}
