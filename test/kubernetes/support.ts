// Fluid's example cluster, and the pods and terms of its guide.
import jsonPatch from 'fast-json-patch';

export const OPT_IN = { 'fuse.serverful.fluid.io/inject': 'true' };
export const ZONE = 'topology.kubernetes.io/zone';

export const requiring = (...names) =>
  Object.fromEntries(names.map((name) => [`fluid.io/dataset.${name}.sched`, 'required']));

export const referringTo = (name, namespace) => ({
  'fluid.io/dataset.referring-name': name,
  'fluid.io/dataset.referring-namespace': namespace,
});

export const isIn = (key, ...values) => ({ key, operator: 'In', values });
export const cacheOf = (name, namespace = 'default') => isIn(`fluid.io/s-${namespace}-${name}`, 'true');
export const term = (...matchExpressions) => ({ matchExpressions });
export const prefer = (weight, requirement) => ({ weight, preference: term(requirement) });
export const OFF_CACHES = prefer(100, { key: 'fluid.io/dataset-num', operator: 'DoesNotExist' });

export const preferred = (...terms) => ({ preferredDuringSchedulingIgnoredDuringExecution: terms });
export const required = (...nodeSelectorTerms) => ({
  requiredDuringSchedulingIgnoredDuringExecution: { nodeSelectorTerms },
});

/** A pod that has opted in. Other fields go into its spec. */
export function podOf({ name = 'nginx', claims = [], labels = {}, ...spec } = {}) {
  const volumes = claims.map((claimName, at) => ({ name: `v${at}`, persistentVolumeClaim: { claimName } }));
  return {
    apiVersion: 'v1',
    kind: 'Pod',
    metadata: { name, labels: { ...OPT_IN, ...labels } },
    spec: {
      containers: [{ name: 'nginx', image: 'nginx' }],
      ...(volumes.length > 0 && { volumes }),
      ...spec,
    },
  };
}

export const PLAIN_NODE = 'node.172.16.0.16';
export const CACHE_NODE = 'node.172.16.1.84';

export const EXAMPLES = [
  { name: 'nginx-1', pod: {}, nodeAffinity: preferred(OFF_CACHES), node: PLAIN_NODE },
  {
    name: 'nginx-2',
    pod: { claims: ['hbase'] },
    nodeAffinity: preferred(prefer(100, cacheOf('hbase'))),
    node: CACHE_NODE,
  },
  {
    name: 'nginx-3',
    pod: { claims: ['hbase'], labels: requiring('hbase') },
    nodeAffinity: required(term(cacheOf('hbase'))),
    node: CACHE_NODE,
  },
];

export function reviewOf(object, request = {}) {
  const kind = { group: '', version: 'v1', kind: 'Pod' };
  return {
    apiVersion: 'admission.k8s.io/v1',
    kind: 'AdmissionReview',
    request: {
      uid: 'r-1',
      kind,
      namespace: 'default',
      operation: 'CREATE',
      object,
      oldObject: null,
      ...request,
    },
  };
}

/** The pod after a response's patch. It throws if the patch breaks RFC 6902, as by adding under no parent. */
export function patched(pod, { patch }) {
  const operations = patch ? JSON.parse(Buffer.from(patch, 'base64').toString()) : [];
  return jsonPatch.applyPatch(structuredClone(pod), operations, true).newDocument;
}
