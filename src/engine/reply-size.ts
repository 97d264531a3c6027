import { tooLarge } from '../model/errors.js';
import { LIMITS } from '../model/limits.js';

/**
 * An id of a few bytes can ask for a hundred alternates, so a legal frame could need a reply too large to send, with
 * its claims already made. The requests have not been validated; what is out of range fails alone, and is not counted.
 */
export function checkReplySize(requests: readonly unknown[], isAtomic = false): void {
  let [guests, hosts] = [0, 0];
  for (const request of requests) {
    const { instances, alternates } = (request ?? {}) as { instances?: unknown; alternates?: unknown };
    if (!Array.isArray(instances) || instances.length > LIMITS.instances_per_request) continue;
    const hasAlternates = typeof alternates === 'number' && alternates > 0 && alternates <= LIMITS.alternates;
    guests += instances.length;
    hosts += instances.length * (hasAlternates ? 1 + alternates : 1);
  }
  const mostGuests = isAtomic ? LIMITS.instances_per_atomic_batch : LIMITS.instances_per_batch;
  if (guests > mostGuests)
    throw tooLarge(
      'requests',
      `the batch has ${guests} instances; the limit is ${mostGuests}, so send it in parts`,
    );
  if (hosts <= LIMITS.hosts_per_reply) return;
  const most = `the limit is ${LIMITS.hosts_per_reply}, so send the batch in parts`;
  throw tooLarge('requests', `the reply would name ${hosts} hosts, alternates included; ${most}`);
}
