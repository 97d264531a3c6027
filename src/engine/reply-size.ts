import { tooLarge } from '../model/errors.js';
import { LIMITS } from '../model/limits.js';

/**
 * An id of a few bytes can ask for a hundred alternates, so a legal frame could need a reply too large to send, with
 * its claims already made. The requests have not been validated; what is out of range fails alone, and is not counted.
 */
export function checkReplySize(requests: readonly unknown[]): void {
  let hosts = 0;
  for (const request of requests) {
    const { instances, alternates } = (request ?? {}) as { instances?: unknown; alternates?: unknown };
    if (!Array.isArray(instances) || instances.length > LIMITS.instances_per_request) continue;
    const hasAlternates = typeof alternates === 'number' && alternates > 0 && alternates <= LIMITS.alternates;
    hosts += instances.length * (hasAlternates ? 1 + alternates : 1);
  }
  if (hosts <= LIMITS.hosts_per_reply) return;
  const most = `the limit is ${LIMITS.hosts_per_reply}, so send the batch in parts`;
  throw tooLarge('requests', `the reply would name ${hosts} hosts, alternates included; ${most}`);
}
