import { unlessEmpty } from '../../../fleet/host-form.js';
import { compact } from '../../../model/values.js';
import type { Findings } from '../findings.js';
import type { Warn } from '../warnings.js';
import type { Entry } from './entry.js';

export function readAggregates(entries: Entry[], warn: Warn): Findings {
  if (entries.some((entry) => !entry.has('hosts'))) {
    warn('the aggregates come without their hosts; list them with --long, or use `aggregate show`');
  }
  const aggregates = entries.map((entry) => {
    const { availability_zone: inMetadata, ...metadata } = entry.settings('metadata', 'properties');
    return compact({
      name: entry.text('name') ?? entry.missing('name'),
      availability_zone: entry.text('availability_zone') ?? (inMetadata || undefined),
      hosts: entry.list('hosts').sort(), // As a table has them.
      metadata: unlessEmpty(metadata),
    });
  });
  return { aggregates };
}
