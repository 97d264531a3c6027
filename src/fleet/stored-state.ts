import type { Records } from '../model/records.js';
import { SavedState } from '../model/saved-state.js';
import { ClaimTable } from './claims/claim-table.js';
import { hostRecord } from './host-form.js';
import type { HostTable } from './host-table.js';

/** A saved state whose claims, and whose snapshot's hosts, are in the form that an engine takes over in bulk. */
export class StoredState extends SavedState<ClaimTable> {
  /** See host-batch.ts. */
  readonly hostBatches: HostTable[] = [];
  /** The hosts that were put or removed afterwards. For those, `objects` has the last word. */
  readonly editedHosts = new Set<string>();

  constructor(revision: number) {
    super(revision, new ClaimTable());
  }

  override add(records: Records): void {
    if (this.hostBatches.length > 0)
      for (const { kind, key } of records.objects) if (kind === 'hosts') this.editedHosts.add(key);
    super.add(records);
  }

  /** Afterwards `objects` has every host. */
  unpackHosts(): this {
    const hosts = this.objects.get('hosts')!;
    for (const batch of this.hostBatches.splice(0)) {
      for (let row = 0; row < batch.layout.rows; row++) {
        const { name } = batch.identity(row);
        if (!this.editedHosts.has(name)) hosts.set(name, hostRecord(batch, row, name));
      }
    }
    return this;
  }
}
