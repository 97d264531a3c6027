import { compact } from '../../../model/values.js';
import type { Findings } from '../findings.js';
import type { Warn } from '../warnings.js';
import type { Entry } from './entry.js';

/** Where a host is if no aggregate gives it a zone. */
const DEFAULT_ZONE = 'nova';

export function readServices(entries: Entry[], warn: Warn): Findings {
  const computes = entries.filter((entry) => entry.text('binary') === 'nova-compute');
  if (computes.length === 0) warn('none of these services is nova-compute');
  const services = computes.map((entry) => ({
    zone: entry.text('zone') ?? DEFAULT_ZONE,
    host: compact({
      name: entry.text('host') ?? entry.missing('host'),
      ...conditionOf(entry),
      disabled_reason: entry.text('disabled_reason'),
      forced_down: entry.flag('forced_down'),
    }),
  }));
  return {
    hosts: services.map(({ host }) => ({ host, namedAs: 'service' })),
    aggregates: services.flatMap(({ zone, host }) =>
      zone === DEFAULT_ZONE ? [] : { name: zone, availability_zone: zone, hosts: [host.name] },
    ),
  };
}

/** Of a service, or of a hypervisor, which repeats its service's. */
export function conditionOf(entry: Entry): { enabled?: boolean; up?: boolean } {
  const isUnless = (key: string, word: string) =>
    entry.has(key) ? entry.text(key)?.toLowerCase() !== word : undefined;
  return { enabled: isUnless('status', 'disabled'), up: isUnless('state', 'down') };
}
