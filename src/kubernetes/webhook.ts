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
  private tiers: readonly LocalityTier[] = [];

  static async open({ service, cluster, tiers, log }: WebhookOptions): Promise<Webhook> {
    // The Kubernetes client is slow to load, so only a daemon that has a cluster loads it.
    const source = cluster
      ? new (await import('./cluster-source.js')).ClusterSource(cluster, log)
      : new FleetSource(service);
    const webhook = new Webhook(source, log);
    webhook.useTiers(tiers);
    return webhook;
  }

  private constructor(
    private readonly source: DatasetSource,
    private readonly log: Logger,
  ) {}

  useTiers(tiers: readonly LocalityTier[]): void {
    for (const { key } of tiers.filter((tier) => !isLabelKey(tier.key))) {
      this.log.warn({ key }, 'the webhook leaves out a locality tier whose key is not a Kubernetes label');
    }
    this.tiers = tiers.filter((tier) => isLabelKey(tier.key));
  }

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
