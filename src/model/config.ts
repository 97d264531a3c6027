import { DEFAULT_POLICY, type Policy } from './policy.js';

/** All that a configuration file can set, with the defaults filled in. */
export interface Config {
  policy: Policy;
  /** Absolute paths of plug-in modules. */
  plugins: string[];
  /** How long a plug-in may take over one batch of hosts. */
  plugin_timeout_ms: number;
  /** A scan of fewer hosts than this, summed over its filters, stays on the main thread. */
  pool_min_hosts: number;
  /** A snapshot is due once the journal has grown by this much, and by half the size of the last snapshot. */
  snapshot_after_bytes: number;
  /** History is kept for this long, and its archive within this size. */
  history_days: number;
  history_bytes: number;
  /** The metrics say how many more guests of each of these flavors fit. */
  capacity_flavors: string[];
  /** The metrics say how many of each of these kinds of domain could not fail without stranding a guest. */
  survive_each: string[];
  /** The rest between two such counts. */
  survive_interval_s: number;
}

export const DEFAULT_CONFIG: Readonly<Config> = {
  policy: DEFAULT_POLICY,
  plugins: [],
  plugin_timeout_ms: 1000,
  pool_min_hosts: 4096,
  snapshot_after_bytes: 32 * 1024 * 1024,
  history_days: 30,
  history_bytes: 256 * 1024 * 1024,
  capacity_flavors: [],
  survive_each: [],
  survive_interval_s: 900,
};
