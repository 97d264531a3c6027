// Datasets as Fluid records them in a cluster: in labels on claims and nodes.
import { EventEmitter, once, setMaxListeners } from 'node:events';
import {
  ApiException,
  CoreV1Api,
  KubeConfig,
  Observable,
  type ConfigurationOptions,
  type KubernetesListObject,
  type KubernetesObject,
} from '@kubernetes/client-node';
import type { Logger } from 'pino';
import { CACHE_LABEL_PREFIX, cacheLabel, DATASET_COUNT_LABEL } from '../model/data-affinity.js';
import { BilletError, invalid, quote } from '../model/errors.js';
import { datasetKey, type Dataset } from '../model/fleet.js';
import type { ClusterAccess } from './cluster-access.js';
import { isObjectName } from './labels.js';
import { Mirror } from './mirror.js';
import type { CachedDataset, DatasetSource, Finding, Labels } from './source.js';

/** For all the lookups of one pod. The shipped webhook configuration waits 5 s. */
const LOOKUP_MS = 3000;
const PAGE_MS = 60_000;
/** As kubectl's. The API server builds each page whole in memory. */
const PAGE_SIZE = 500;

type Page = KubernetesListObject<KubernetesObject>;
type Lister = (paging: { limit: number; _continue?: string }, options: ConfigurationOptions) => Promise<Page>;

export class ClusterSource implements DatasetSource {
  private readonly config: KubeConfig;
  private readonly api: CoreV1Api;
  private readonly closing = new AbortController();
  private readonly events = new EventEmitter();
  private readonly claims: Mirror<KubernetesObject>;
  private readonly cacheNodes: Mirror<KubernetesObject>;
  private readonly running: Promise<unknown>;

  constructor(
    access: ClusterAccess,
    private readonly log: Logger,
  ) {
    setMaxListeners(0, this.events, this.closing.signal); // Each lookup in flight listens.
    this.config = loadConfig(access);
    const api = (this.api = this.config.makeApiClient(CoreV1Api));
    log.info({ server: this.config.getCurrentCluster()!.server }, 'reading datasets from a cluster');
    this.claims = this.mirror('persistentvolumeclaims', (paging, options) =>
      api.listPersistentVolumeClaimForAllNamespaces(paging, options),
    );
    const labelSelector = DATASET_COUNT_LABEL;
    this.cacheNodes = this.mirror(
      'nodes',
      (paging, options) => api.listNode({ labelSelector, ...paging }, options),
      labelSelector,
    );
    this.running = Promise.all([this.claims.run(), this.cacheNodes.run()]);
  }

  get ready(): boolean {
    return this.claims.objects !== undefined && this.cacheNodes.objects !== undefined;
  }

  async find(namespace: string, claims: readonly string[]): Promise<Finding[]> {
    const findings: Finding[] = [];
    if (claims.length === 0) return findings;
    return this.withinMs(LOOKUP_MS, async (signal) => {
      if (!this.ready) {
        await once(this.events, 'ready', { signal }).catch(() => {
          throw unavailable("the cluster's claims and nodes have not been read yet");
        });
      }
      for (const claim of claims) findings.push(await this.findOne(namespace, claim, signal));
      return findings;
    });
  }

  async close(): Promise<void> {
    this.closing.abort();
    await this.running;
  }

  private async findOne(namespace: string, claim: string, signal: AbortSignal): Promise<Finding> {
    const labels = await this.claimLabels(namespace, claim, signal);
    if (!labels) return 'missing';
    const manager = labels['fluid.io/managed-by'] || labels['fluid.io/wrapped-by'];
    const name = manager || claim;
    const own = name === claim ? labels : await this.claimLabels(namespace, name, signal);

    // A reference has no cache of its own. Fluid allows no reference to a reference.
    const referred = own?.['fluid.io/dataset.referring-name'];
    if (referred) {
      const target = { name: referred, namespace: own['fluid.io/dataset.referring-namespace'] || namespace };
      const cache = this.cacheOf(target, await this.claimLabels(target.namespace, target.name, signal));
      return cache ? { name, ...cache } : { target: datasetKey(target) };
    }
    const isDataset = manager || cacheLabelsAmong(own).length > 0;
    const cache = isDataset && this.cacheOf({ name, namespace }, own);
    return cache ? { name, ...cache } : 'ordinary';
  }

  /** Undefined if the dataset has neither a claim of its own nor a node, and so does not exist. */
  private cacheOf(dataset: Dataset, claim: Labels | undefined): Omit<CachedDataset, 'name'> | undefined {
    // A dataset's own claim has the same label as its nodes, so it has the UID that stands for a long name.
    const keys = cacheLabelsAmong(claim);
    const byName = cacheLabel(dataset);
    const label = keys.includes(byName) ? byName : (keys[0] ?? byName);
    const nodes = this.cacheNodes.objects!.list().map(labelsOf);
    const cacheNodes = nodes.filter((node) => node[label] === 'true');
    return claim || cacheNodes.length > 0 ? { cacheLabel: label, cacheNodes } : undefined;
  }

  /** A pod may come before its claim's event does, so only the API server can say that a claim is missing. */
  private async claimLabels(
    namespace: string,
    name: string,
    signal: AbortSignal,
  ): Promise<Labels | undefined> {
    if (!isObjectName(namespace) || !isObjectName(name)) return undefined;
    const seen = this.claims.objects!.get(name, namespace);
    if (seen && this.claims.isLive) return labelsOf(seen);
    try {
      return labelsOf(await this.api.readNamespacedPersistentVolumeClaim({ namespace, name }, until(signal)));
    } catch (error) {
      if (error instanceof ApiException && error.code === 404) return undefined;
      if (seen) return labelsOf(seen);
      const message = `cannot read the claim ${quote(`${namespace}/${name}`)}`;
      this.log.warn({ cause: causeOf(error) }, message);
      throw unavailable(message);
    }
  }

  private mirror(resource: string, list: Lister, labelSelector?: string): Mirror<KubernetesObject> {
    return new Mirror({
      config: this.config,
      path: `/api/v1/${resource}`,
      labelSelector,
      list: () => this.listAll(list),
      signal: this.closing.signal,
      onSync: () => {
        this.log.info({ resource }, 'watching the cluster');
        if (this.ready) this.events.emit('ready');
      },
      onError: (error) =>
        this.log.warn({ resource, cause: causeOf(error) }, 'cannot watch the cluster; retrying'),
    });
  }

  /** The pages are of one version. If that expires midway a page fails, and the mirror starts again. */
  private async listAll(list: Lister): Promise<Page> {
    const items: KubernetesObject[] = [];
    let page: Page | undefined;
    do {
      this.closing.signal.throwIfAborted();
      const paging = { limit: PAGE_SIZE, _continue: page?.metadata?._continue };
      page = await this.withinMs(PAGE_MS, (signal) => list(paging, until(signal)));
      // Only labels are read, and they are a small part of an object.
      for (const { metadata: { name, namespace, resourceVersion, labels } = {} } of page.items)
        items.push({ metadata: { name, namespace, resourceVersion, labels } });
    } while (page.metadata?._continue);
    return { ...page, items };
  }

  /** Gives `work` a signal that fires after `ms`, or on closing. */
  private async withinMs<T>(ms: number, work: (signal: AbortSignal) => Promise<T>): Promise<T> {
    const limit = new AbortController();
    const abort = () => limit.abort();
    const timer = setTimeout(abort, ms);
    this.closing.signal.addEventListener('abort', abort);
    try {
      return await work(limit.signal);
    } finally {
      clearTimeout(timer);
      this.closing.signal.removeEventListener('abort', abort);
    }
  }
}

function loadConfig(access: ClusterAccess): KubeConfig {
  const config = new KubeConfig();
  if ('root' in access) {
    config.loadFromCluster(access.root);
    return config;
  }
  const refuse = (cause: string) => invalid('', `cannot use the kubeconfig ${access.kubeconfig}: ${cause}`);
  try {
    config.loadFromFile(access.kubeconfig);
  } catch (error) {
    // After its first line, a YAML error quotes the file, which holds secrets.
    throw refuse(error instanceof TypeError ? 'it is not a kubeconfig' : causeOf(error).split('\n')[0]!);
  }
  if (!config.getCurrentCluster()) throw refuse('its current-context names no cluster');
  return config;
}

/** The client takes a signal only through middleware. */
function until(signal: AbortSignal): ConfigurationOptions {
  const pass = <T>(context: T) => new Observable(Promise.resolve(context));
  return { middleware: [{ pre: (request) => (request.setSignal(signal), pass(request)), post: pass }] };
}

function labelsOf({ metadata }: KubernetesObject): Labels {
  return metadata?.labels ?? {};
}

function cacheLabelsAmong(labels: Labels = {}): string[] {
  return Object.keys(labels).filter((key) => key.startsWith(CACHE_LABEL_PREFIX));
}

function causeOf(error: unknown): string {
  return error instanceof ApiException
    ? `HTTP ${error.code}: ${String(error.body)}`
    : (error as Error).message;
}

function unavailable(message: string): BilletError {
  return new BilletError({ code: 'unavailable', reason: 'cluster_unreadable', message });
}
