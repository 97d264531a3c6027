// Nova's servers, kept up to date by asking only for those that have changed.
import { unlessEmpty } from '../fleet/host-form.js';
import { hintsOf } from '../formats/import/openstack/servers.js';
import { formatCpuset } from '../model/cpuset.js';
import type { InlineFlavor } from '../model/fleet.js';
import type { AdoptedCell } from '../model/placement.js';
import { compact } from '../model/values.js';
import type { Hints } from '../model/request.js';
import { flavorOf, type NovaFlavor } from './catalog.js';
import { unlessGone, type Cloud } from './cloud.js';
import { cloudFailure } from './http.js';

export interface NovaServer {
  id: string;
  status: string;
  updated: string;
  tenant_id: string;
  flavor: NovaFlavor;
  /** Empty text for a server that boots from a volume. */
  image: { id?: string } | '';
  'OS-EXT-STS:task_state': string | null;
  'OS-EXT-STS:vm_state': string;
  'OS-EXT-SRV-ATTR:host': string | null;
  'OS-EXT-SRV-ATTR:hypervisor_hostname': string | null;
  'OS-EXT-AZ:availability_zone': string;
  /** From 2.96: the zone that it asked for. */
  pinned_availability_zone?: string | null;
  /** From 2.100. */
  scheduler_hints?: Record<string, unknown> | null;
}

/** The little of a server that billet needs, since there may be hundreds of thousands. */
export interface Server {
  readonly status: string;
  readonly task: string | undefined;
  readonly updated: string;
  readonly node: string | undefined;
  readonly project: string;
  readonly flavor: InlineFlavor;
  readonly image: string | undefined;
  readonly zone: string | undefined;
  /** Whether `zone` is the one that it asked for, and not just the one that it is in. */
  readonly isZoneAsked: boolean;
  readonly hints: Hints | undefined;
  /** Undefined until it has been read. */
  numa: AdoptedCell[] | undefined;
}

interface NovaCell {
  host_node: number;
  vcpu_set: number[];
  memory_mb: number;
  cpu_pinning: Record<string, number>;
}

/** A change is stamped before it is committed, and by a machine with a clock of its own. */
const MARGIN_MS = 30_000;
const LIST = '/servers/detail?all_tenants=1';

export class Servers {
  byId = new Map<string, Server>();
  /** Ids that Nova has reported as deleted. Whoever has passed them on clears this. */
  readonly deleted = new Set<string>();
  #sinceMs: number | undefined;
  /** So that like servers share their texts and flavors. */
  readonly #shared = new Map<string, unknown>();

  constructor(private readonly cloud: Cloud) {}

  /** If it fails, no server has been dropped but those that Nova called deleted, and the next try covers the gap. */
  async refresh(isFull: boolean): Promise<void> {
    const beganMs = this.cloud.clockMs;
    const since = (ms: number) => `${LIST}&changes-since=${new Date(ms).toISOString().slice(0, 19)}Z`;
    const sinceMs = isFull ? undefined : this.#sinceMs;
    // Soft-deleted servers hold their resources still, but only a list of changes has them.
    const paths = sinceMs === undefined ? [LIST, `${since(0)}&status=SOFT_DELETED`] : [since(sinceMs)];
    // Only the changes tell a server that was deleted from one that a list has lost.
    if (isFull && this.#sinceMs !== undefined) paths.push(since(this.#sinceMs));
    const next = sinceMs === undefined ? new Map<string, Server>() : this.byId;
    if (sinceMs === undefined) this.#shared.clear();
    for (const path of paths)
      for await (const page of this.cloud.pages<NovaServer>('compute', path, 'servers'))
        for (const server of page) this.#take(server, next);
    this.byId = next;
    this.#sinceMs = beganMs - MARGIN_MS;
  }

  /** It takes a request, so it is asked only of servers that may have a topology. */
  async readTopology(id: string, server: Server): Promise<void> {
    const reply = await this.cloud.getWhole('compute', `/servers/${id}/topology`, 'nodes').catch(unlessGone);
    server.numa = ((reply?.nodes ?? []) as NovaCell[]).map(
      ({ host_node, vcpu_set, memory_mb, cpu_pinning }) =>
        compact({
          host_node,
          vcpus: formatCpuset(vcpu_set.toSorted((a, b) => a - b)),
          memory_mb,
          page_size_kb: (reply!.pagesize_kb as number | null) ?? undefined,
          pinning: unlessEmpty(
            Object.entries(cpu_pinning ?? {}).map(([vcpu, cpu]): [number, number] => [Number(vcpu), cpu]),
          ),
        }),
    );
  }

  #take(found: NovaServer, into: Map<string, Server>): void {
    const { id, status } = found;
    if (status === 'UNKNOWN' && !found.flavor)
      throw cloudFailure(`Nova cannot reach the cell of the server ${id}`);
    if (status === 'DELETED') {
      into.delete(id);
      this.deleted.add(id);
      return;
    }
    const isZoneAsked = found.pinned_availability_zone !== undefined;
    const { group, ...hints } = found.scheduler_hints ?? {};
    const flavor = flavorOf(found.flavor);
    const server: Server = {
      status: this.#text(status)!,
      task: this.#text(found['OS-EXT-STS:task_state']),
      updated: found.updated,
      node: this.#text(found['OS-EXT-SRV-ATTR:hypervisor_hostname']),
      project: this.#text(found.tenant_id)!,
      flavor: this.#once(JSON.stringify(flavor), flavor),
      image: this.#text(found.image && found.image.id),
      zone: this.#text(isZoneAsked ? found.pinned_availability_zone : found['OS-EXT-AZ:availability_zone']),
      isZoneAsked,
      hints: unlessEmpty(hintsOf(hints)),
      numa: undefined,
    };
    const old = this.byId.get(id);
    const isSame =
      old && (['updated', 'status', 'task', 'node'] as const).every((key) => old[key] === server[key]);
    if (isSame) server.numa = old.numa;
    into.set(id, server);
  }

  #text(text: string | null | undefined): string | undefined {
    return text ? this.#once(text, text) : undefined;
  }

  #once<T>(key: string, value: T): T {
    if (!this.#shared.has(key)) this.#shared.set(key, value);
    return this.#shared.get(key) as T;
  }
}
