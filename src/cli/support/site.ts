// The files, or the cloud, that stand in for a daemon's state.
import { readGuests } from '../../formats/call-files.js';
import { readConfig } from '../../formats/config-file.js';
import type { Config } from '../../model/config.js';
import { BilletError } from '../../model/errors.js';
import { adoptAll, warnOfAdoptions } from './adoption.js';
import type { Caller } from './caller.js';
import { readFleets, type FleetItem } from './fleet-items.js';
import { addGuests } from './sync.js';
import { nameOf, warn } from './terminal.js';

export interface FleetFlags {
  fleet?: string[];
  guests?: string;
  osCloud?: string;
  config?: string[];
}

export interface Site {
  items: FleetItem[];
  /** Fails unless every guest is adopted, since an answer that left one out would be wrong. */
  adoptInto(caller: Caller): Promise<void>;
}

export async function readSite({ fleet = [], guests: file, osCloud }: FleetFlags): Promise<Site> {
  const { items, guests: exported } = await readFleets(fleet);
  const guests = file === undefined ? [] : await readGuests(file);
  async function adoptInto(caller: Caller): Promise<void> {
    await addGuests(caller, exported);
    if (osCloud !== undefined) await (await import('./cloud.js')).addCloud(caller, osCloud);
    if (file === undefined) return;
    const outcomes = await adoptAll(caller, guests, nameOf(file));
    const error = outcomes.find((outcome) => outcome.error)?.error;
    if (error) throw new BilletError(error);
    warnOfAdoptions(outcomes);
  }
  return { items, adoptInto };
}

export async function loadConfig(paths: readonly string[] = []): Promise<Config> {
  const { config, warnings } = await readConfig(...paths);
  warn(warnings);
  return config;
}
