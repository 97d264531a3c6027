const MIB = 1024 * 1024;

/** What peers may hold of the daemon's sockets and buffers, and for how long. */
export const SOCKET_LIMITS = {
  connections: 32_768,
  unread_bytes_per_connection: 64 * MIB,
  /** Of HTTP bodies that are still arriving, and replies that are still leaving. */
  http_bytes: 512 * MIB,
  /** The same for requests that need no token, which must not crowd out those that have one. */
  public_http_bytes: 64 * MIB,
  transfer_ms: 60_000,
};
export type SocketLimits = typeof SOCKET_LIMITS;

/** The largest inputs that billet takes. `hello` reports them. */
export const LIMITS = {
  frame_bytes: 16 * MIB,
  nesting: 32,
  /** In one frame or body. An empty one is a byte on the wire, and 64 in memory. */
  maps_and_lists: 2_000_000,
  id_bytes: 255,
  requests_per_batch: 100_000,
  requests_per_atomic_batch: 1000,
  instances_per_request: 10_000,
  instances_per_batch: 250_000,
  instances_per_atomic_batch: 100_000,
  /** Of a flavor's extra specs, and of an image's properties, as JSON. Each claim keeps them. */
  settings_bytes: 16 * 1024,
  /** Of a request's node selector, affinity and tolerations, each as JSON. Every host is put to them. */
  selector_bytes: 256 * 1024,
  names_per_list: 100_000,
  instances_per_release: 500_000,
  alternates: 100,
  /** The placements of one `schedule`, and their alternates. */
  hosts_per_reply: 2_000_000,
  page_items: 10_000,
  /** Of the items of a page or the events of a push, as JSON. One that is larger comes alone. */
  page_bytes: 4 * MIB,
  /** Of the lists in a daemon's answer to `plan`, `survive` or `purchase`, as JSON. */
  search_bytes: 64 * MIB,
  cpus_per_host: 8192,
  numa_nodes: 128,
  devices_per_host: 4096,
  resource_classes: 1024,
  hosts_times_classes: 8_000_000,
  traits: 16_384,
  /** What its own reports can bring one host to. */
  reported_classes: 128,
  reported_traits: 2048,
  provider_depth: 32,
  tombstones: 100_000,
  tombstone_ms: 24 * 3600 * 1000,
  /** Until the head of a socket's next HTTP request is complete. uWebSockets.js has this built in. */
  idle_ms: 10_000,
  ...SOCKET_LIMITS,
} as const;

export const DEFAULT_PAGE_ITEMS = 1000;

export const MOST_THREADS_PER_CORE = 8;
