import type { Census } from '../../engine/index.js';
import type { Readings } from './readings.js';

/** These have no series until a sync has been audited. */
export function readSync<Source extends Census>({ gauge }: Readings<Source>): void {
  const once = (read: (audit: NonNullable<Census['lastAudit']>) => number) => (census: Census) =>
    census.lastAudit ? [[census.lastAudit.source, read(census.lastAudit)] as const] : [];
  const counts = ({ lastAudit }: Census) => Object.entries(lastAudit?.counts ?? {});
  gauge(
    'sync_timestamp_seconds',
    'When the last complete sync ended.',
    once(({ atMs }) => atMs / 1000),
    'source',
  );
  gauge(
    'sync_age_seconds',
    'Time since then.',
    once(({ atMs }) => Math.max(0, Date.now() - atMs) / 1000),
    'source',
  );
  gauge('sync_findings', 'What the last sync found amiss, by kind.', counts, 'kind');
}
