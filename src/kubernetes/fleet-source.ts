// With no cluster to ask, a claim is a dataset when the fleet has one of that name and namespace.
import { cacheLabel } from '../model/data-affinity.js';
import { BilletError } from '../model/errors.js';
import { datasetKey } from '../model/fleet.js';
import { textMap } from '../model/primitives.js';
import type { Listed, ListKind } from '../model/results.js';
import type { Reply } from '../model/ops.js';
import type { Service } from '../service/index.js';
import type { DatasetSource, Finding } from './source.js';

export class FleetSource implements DatasetSource {
  readonly ready = true;

  constructor(private readonly service: Pick<Service, 'call'>) {}

  async find(namespace: string, claims: readonly string[]): Promise<Finding[]> {
    const keys = claims.map((name) => datasetKey({ name, namespace }));
    const findings = new Map<string, Finding>();
    for (const dataset of await this.list('datasets', keys)) {
      const hosts = await this.list('hosts', dataset.cached_on ?? []);
      const cacheNodes = hosts.map(({ labels }) => textMap(labels));
      findings.set(dataset.name, { name: dataset.name, cacheLabel: cacheLabel(dataset), cacheNodes });
    }
    return claims.map((name) => findings.get(name) ?? 'ordinary');
  }

  async close(): Promise<void> {}

  private async list<K extends ListKind>(kind: K, names: string[]): Promise<Listed<K>[]> {
    const items: Listed<K>[] = [];
    if (names.length === 0) return items;
    let after: string | undefined;
    do {
      const reply = (await this.service.call('list', { kind, names, after, stale: true })) as Reply<'list'>;
      if ('error' in reply) throw new BilletError(reply.error);
      items.push(...(reply.result.items as Listed<K>[]));
      after = reply.result.next;
    } while (after !== undefined);
    return items;
  }
}
