import { invalid, type BilletError } from '../../model/errors.js';
import { KIND_DESCRIPTORS, KINDS } from '../../model/fleet.js';
import type { Checked } from '../../model/ops.js';
import { noDrift, type Synced } from '../../model/sync.js';
import type { Core } from '../core.js';
import { rowCalled } from '../host-choice.js';

/** One `sync` call: what its reading covers, and the drift found so far. */
export class SyncRun {
  readonly drift = noDrift();
  readonly upToRevision: number;
  /** The one host that the reading is of, if it is not of the fleet. */
  readonly host: string | undefined;
  readonly gone: ReadonlySet<string>;

  constructor(
    readonly core: Core,
    readonly args: Checked<'sync'>,
  ) {
    this.upToRevision = args.up_to_revision ?? core.transaction.revision;
    this.gone = new Set(args.gone);
    if (args.host === undefined) return;
    this.host = core.hosts.names[rowCalled(core, args.host, 'host')];
    if (KINDS.some((kind) => args.fleet?.[kind] ?? args.keep?.[kind]))
      throw invalid('fleet', 'a sync for one host has only guests; a host describes itself by heartbeat');
  }

  /** Whether the reading has all that there are of a kind, so that the others are to be removed. */
  isWhole(kind: Synced): boolean {
    const { fleet, keep, partial } = this.args;
    const isListed = kind === 'allocations' || (fleet?.[kind] ?? keep?.[kind]) !== undefined;
    return isListed && !partial?.includes(kind);
  }

  /** A dry run makes no objects, so its guests may name some that are not there. */
  wouldHaveMade({ reason }: BilletError): boolean {
    const kind = KINDS.find((each) => reason === `unknown_${KIND_DESCRIPTORS[each].noun}`);
    if (!this.args.dry_run || kind === undefined) return false;
    return kind in this.drift.fleet.added || Boolean(this.args.partial?.includes(kind));
  }
}
