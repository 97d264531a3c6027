// Puts a daemon together: store, service, webhook, metrics and server.
import type { Logger } from 'pino';
import type { ClusterAccess } from '../kubernetes/cluster-access.js';
import { Webhook } from '../kubernetes/webhook.js';
import type { Config } from '../model/config.js';
import { SOCKET_LIMITS, type SocketLimits } from '../model/limits.js';
import type { FleetFile } from '../model/sync.js';
import type { PlacementAuth } from '../placement/callers.js';
import { Service, type QueueLimits } from '../service/index.js';
import { openStore } from '../store/index.js';
import { Access, type AccessOptions } from './access.js';
import { consoleRoutes } from './console-routes.js';
import { loadTransport, type TransportChoice } from './load-transport.js';
import { Metrics } from './metrics.js';
import { placementMount } from './placement-mount.js';
import { novaRoutes } from './nova.js';
import { Reloader, type ConfigReader } from './reload.js';
import { Router, type Route } from './router.js';
import { metricsRoute, opRoutes, probeRoutes, webhookRoute } from './routes.js';
import { addressOf, startServer, type Address, type Server } from './server.js';
import { checkTls, type TlsFiles } from './tls.js';
import { VERSION } from './version.js';

export interface DaemonOptions extends AccessOptions {
  listen: Address;
  /** The store: a folder, or a postgres:// URL. */
  data: string;
  /** The address that followers send callers to, if not the one listened on. */
  advertise?: string;
  config: Config;
  /** Applied only if the store is empty. */
  seed?: FleetFile;
  workers: number;
  transport?: TransportChoice;
  tls?: TlsFiles;
  /** Where the webhook learns of datasets, in place of the fleet. */
  cluster?: ClusterAccess;
  /** Without it, Placement's API is not served. */
  placement?: PlacementAuth;
  /** HTTP routes beside the daemon's own. */
  routes?(service: Service): Route[];
  /** In place of the stated ones. */
  limits?: Partial<QueueLimits & SocketLimits>;
  log: Logger;
}

export interface Daemon {
  readonly url: string;
  readonly service: Service;
  /** Resolves if the service can no longer be trusted. It then refuses every call; close the daemon. */
  readonly failed: Promise<Error>;
  /** Takes in the policy and the certificate again. It logs what is bad, keeps the old one, and never rejects. */
  reload(readConfig: ConfigReader): Promise<void>;
  /** Stops listening, answers the calls that were accepted, and lets go of the port and the store. */
  close(): Promise<void>;
}

export async function startDaemon(options: DaemonOptions): Promise<Daemon> {
  const { listen, data, config, seed, workers, tls, cluster, limits, log } = options;
  const address = await addressOf(listen);
  const access = new Access({ host: listen.host, address }, options);
  for (const warning of access.warnings(tls !== undefined)) log.warn(warning);
  const checkedTls = tls && { files: tls, pem: (await checkTls(tls)).pem };
  const placement = options.placement && placementMount(options.placement, { ...options, address, access });
  const choice = options.transport ?? 'auto';
  // Nova lists a host's traits in one URL, which can be longer than the 4 KiB that uWebSockets.js takes.
  const transport = await loadTransport(choice === 'auto' && placement ? 'ws' : choice);

  let onFatal: (error: Error) => void = () => {};
  const failed = new Promise<Error>((resolve) => (onFatal = resolve));
  const store = await openStore(data);
  const service = await Service.open({ store, config, workers, version: VERSION, limits, log, onFatal });

  let webhook: Webhook | undefined;
  let server: Server | undefined;
  let metrics: Metrics | undefined;
  let closing: Promise<void> | undefined;
  const close = () => {
    metrics?.close();
    // A server closes its service.
    return (closing ??= (server ?? service).close().finally(() => webhook?.close()));
  };
  try {
    metrics = new Metrics(service, VERSION, config);
    webhook = await Webhook.open({ service, cluster, tiers: config.policy.locality_tiers, log });
    const routes = [
      ...opRoutes(service),
      ...probeRoutes(service, webhook),
      webhookRoute(webhook),
      ...novaRoutes(service, metrics),
      metricsRoute(metrics),
      ...(await consoleRoutes()),
      ...(options.routes?.(service) ?? []),
    ];
    server = await startServer({
      transport,
      listen,
      address,
      tls,
      service,
      router: new Router(routes, access, log, placement ? [placement(service)] : []),
      limits: { ...SOCKET_LIMITS, ...limits },
    });
    // Once the port is ours, so that a failed start leaves the store empty; no request has been read yet.
    const { url } = server;
    await service.serveAt(options.advertise ?? url);
    if (seed) await service.seed(seed);
    log.info({ url, transport: transport.name, version: VERSION, workers, store: store.name }, 'listening');
    const reloader = new Reloader({ service, webhook, server, config, tls: checkedTls, log });
    return { url, service, failed, reload: (readConfig) => reloader.reload(readConfig), close };
  } catch (error) {
    await close();
    throw error;
  }
}
