// Decides whether there is a cluster to ask, without loading the client.
import { existsSync } from 'node:fs';

/** A kubeconfig file, or a pod's service account, whose files are at their usual paths under `root`. */
export type ClusterAccess = { kubeconfig: string } | { root: string };

const TOKEN = '/var/run/secrets/kubernetes.io/serviceaccount/token';

export function findCluster(
  { kubeconfig, inCluster }: { kubeconfig?: string; inCluster: boolean },
  env: NodeJS.ProcessEnv = process.env,
  root = '',
): ClusterAccess | undefined {
  if (kubeconfig !== undefined) return { kubeconfig };
  return inCluster && env.KUBERNETES_SERVICE_HOST && existsSync(root + TOKEN) ? { root } : undefined;
}
