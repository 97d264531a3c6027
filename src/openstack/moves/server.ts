// One server that is to be moved: where it is, what Nova is doing to it, and why that failed.
import { setTimeout as sleep } from 'node:timers/promises';
import type { Amounts } from '../../model/provider.js';
import { unlessGone, type Cloud } from '../cloud.js';
import type { Migration } from '../guests.js';
import type { NovaServer } from '../servers.js';
import type { ComputeHost } from './hosts.js';

export interface Seen {
  status: string;
  task: string | null;
  node: string | null;
}

/** From 2.95 an evacuation would leave a running server stopped. */
const ACTION_VERSION = 94;
const FIRST_POLL_MS = 200;
const LONGEST_POLL_MS = 5000;
const CLEAN_UP_MS = 30_000;
/** Disk is left to Nova, since it may come from a pool. */
const ON_THE_HOST = ['VCPU', 'PCPU', 'MEMORY_MB'];

export class MovingServer {
  readonly #id: string;

  constructor(
    private readonly cloud: Cloud,
    id: string,
    private readonly deadlineMs: number,
    private readonly signal?: AbortSignal,
  ) {
    this.#id = encodeURIComponent(id);
  }

  act(action: object): Promise<void> {
    return this.cloud.change('POST', `/servers/${this.#id}/action`, action, ACTION_VERSION);
  }

  /** How it is once no task is under way, or at the deadline. Undefined if it has been deleted. */
  settled(isBusy = (seen: Seen) => seen.task !== null): Promise<Seen | undefined> {
    return this.#poll(
      () => this.#look(),
      (seen) => !seen || !isBusy(seen),
      this.deadlineMs,
    );
  }

  async lastMigration(): Promise<Migration | undefined> {
    const path = `/os-migrations?instance_uuid=${this.#id}`;
    return (await this.cloud.get<Migration[]>('compute', path, 'migrations'))[0];
  }

  /** Nova frees the room that a migration held a moment after it ends, and the next wave may need that room. */
  async cleanedUp(): Promise<void> {
    const migration = await this.lastMigration();
    if (!migration) return;
    await this.#poll(
      () => this.#allocations(migration.uuid),
      (held) => Object.keys(held).length === 0,
      performance.now() + CLEAN_UP_MS,
    );
  }

  /** Whether Placement has room on `to` for the CPUs and memory that it holds on `from`. */
  async fits(from: ComputeHost, to: ComputeHost): Promise<boolean> {
    const held = (await this.#allocations(this.#id))[from.provider]?.resources ?? {};
    const wanted = ON_THE_HOST.flatMap((name) => (held[name] ? `${name}:${held[name]}` : []));
    if (wanted.length === 0) return true;
    const path = `/resource_providers?uuid=${to.provider}&resources=${wanted.join()}`;
    return (await this.cloud.get<object[]>('placement', path, 'resource_providers')).length > 0;
  }

  /** What went wrong in its last action, if Nova says. */
  async lastFault(): Promise<string | undefined> {
    const path = `/servers/${this.#id}/os-instance-actions`;
    const [last] = await this.cloud.get<{ request_id: string }[]>('compute', path, 'instanceActions');
    if (!last) return undefined;
    type Action = { events?: { details?: string | null }[] };
    const { events } = await this.cloud.get<Action>(
      'compute',
      `${path}/${last.request_id}`,
      'instanceAction',
    );
    return events?.find(({ details }) => details)?.details?.trim();
  }

  async #look(): Promise<Seen | undefined> {
    const found = await this.cloud
      .get<NovaServer>('compute', `/servers/${this.#id}`, 'server')
      .catch(unlessGone);
    if (!found) return undefined;
    const { status, 'OS-EXT-STS:task_state': task, 'OS-EXT-SRV-ATTR:hypervisor_hostname': node } = found;
    return { status, task, node };
  }

  #allocations(consumer: string): Promise<Record<string, { resources: Amounts }>> {
    return this.cloud.get('placement', `/allocations/${consumer}`, 'allocations');
  }

  async #poll<T>(read: () => Promise<T>, isDone: (value: T) => boolean, deadlineMs: number): Promise<T> {
    for (let waitMs = FIRST_POLL_MS; ; waitMs = Math.min(waitMs * 1.5, LONGEST_POLL_MS)) {
      const value = await read();
      if (isDone(value) || performance.now() >= deadlineMs) return value;
      // After an interruption, the next read throws.
      await sleep(waitMs, undefined, { signal: this.signal }).catch(() => {});
    }
  }
}
