// Fluid's mutating webhook: it gives a new pod node affinity to the caches of its datasets.
import type { Logger } from 'pino';
import type { LocalityTier } from '../model/policy.js';
import type { Service } from '../service/index.js';
import { admit, UNCHANGED } from './admit.js';
import type { ClusterAccess } from './cluster-access.js';
import { FleetSource } from './fleet-source.js';
import { isLabelKey } from './labels.js';
import { readReview, writeReview } from './review.js';
import type { DatasetSource } from './source.js';

export interface WebhookOptions {
  service: Pick<Service, 'call'>;
  /** With none, datasets are the fleet's. */
  cluster?: ClusterAccess;
  tiers: readonly LocalityTier[];
  log: Logger;
}

export class Webhook {
  static async open({ service, cluster, tiers, log }: WebhookOptions): Promise<Webhook> {
    for (const { key } of tiers.filter((tier) => !isLabelKey(tier.key))) {
      log.warn({ key }, 'the webhook leaves out a locality tier whose key is not a Kubernetes label');
    }
    // The Kubernetes client is slow to load, so only a daemon that has a cluster loads it.
    const source = cluster
      ? new (await import('./cluster-source.js')).ClusterSource(cluster, log)
      : new FleetSource(service);
    return new Webhook(
      source,
      tiers.filter((tier) => isLabelKey(tier.key)),
    );
  }

  private constructor(
    private readonly source: DatasetSource,
    private readonly tiers: readonly LocalityTier[],
  ) {}

  get ready(): boolean {
    return this.source.ready;
  }

  /** Answers an AdmissionReview with another. Throws a `BilletError` if it is malformed, or cannot be decided. */
  async review(body: unknown): Promise<object> {
    const { uid, created } = readReview(body);
    const verdict = created
      ? await admit(created.pod, created.namespace, this.source, this.tiers)
      : UNCHANGED;
    return writeReview(uid, verdict);
  }

  close(): Promise<void> {
    return this.source.close();
  }
}
