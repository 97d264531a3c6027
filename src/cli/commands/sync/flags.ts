import type { ImportOptions } from '../../../formats/import/findings.js';
import type { ClientFlags } from '../../support/command.js';

export interface SyncFlags extends ClientFlags, ImportOptions {
  osCloud?: string;
  every?: number;
  host?: string;
  dryRun?: boolean;
  force?: boolean;
}
