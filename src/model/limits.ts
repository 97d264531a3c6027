/** The largest inputs that billet takes. `hello` reports them. */
export const LIMITS = {
  frame_bytes: 16 * 1024 * 1024,
  nesting: 32,
  id_bytes: 255,
  requests_per_batch: 100_000,
  requests_per_atomic_batch: 1000,
  instances_per_request: 10_000,
  /** Of a flavor's extra specs, and of an image's properties, as JSON. Each claim keeps them. */
  settings_bytes: 16 * 1024,
  alternates: 100,
  page_items: 10_000,
  cpus_per_host: 8192,
  numa_nodes: 128,
  devices_per_host: 4096,
  resource_classes: 1024,
  hosts_times_classes: 8_000_000,
  traits: 16_384,
} as const;

export const DEFAULT_PAGE_ITEMS = 1000;
