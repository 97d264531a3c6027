import type { Question } from '../model/request.js';
import type { Candidates } from './candidates.js';
import type { CachedScan } from './feasibility/cached-scan.js';
import type { ScanJob } from './feasibility/jobs.js';
import type { RoomArgs } from './feasibility/room.js';

/** Where guests must be tried one by one, a host's count stops here. */
const MOST_TRIED = 100_000;

/** The scan of how many more such guests each host takes. It is `begun`, if that still serves. */
export function roomScan(
  { compiled, compiler }: Candidates,
  { hold_ms }: Question,
  begun: CachedScan | undefined,
): CachedScan {
  const [spec, { hardware }] = [compiled.specOnHost, compiled.guest];
  const filters = compiled.usage.map(({ job }) => job);
  const most = hardware || filters.length > 0 ? MOST_TRIED : Number.MAX_SAFE_INTEGER;
  const plugin = filters.find((job) => job.plugin !== undefined)?.plugin;
  const args: RoomArgs<ScanJob> = { spec, hardware, filters, isHeld: hold_ms !== undefined, most };
  return compiler.scans.ofRoom(
    { kind: 'room', name: 'room', args, plugin, isHeavy: filters.some((job) => job.isHeavy) },
    begun,
  );
}
