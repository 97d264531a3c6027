// The parts of an AdmissionReview that billet reads and writes. The API server validates a pod only after
// its webhooks have run, so these shapes allow whatever it can decode, and leave it to refuse a bad pod.
import { Type, type Static, type TProperties } from '@sinclair/typebox';
import { within } from '../model/errors.js';
import { DEFAULT_NAMESPACE } from '../model/fleet.js';
import { OneOf, optional } from '../model/primitives.js';
import { validator } from '../model/validate.js';

const Loose = <P extends TProperties>(properties: P) => Type.Object(optional(properties));
const Maps = Type.Array(Type.Object({}));

const Pod = Type.Object({
  metadata: Type.Optional(
    Loose({ namespace: Type.String(), labels: Type.Record(Type.String(), Type.String()) }),
  ),
  spec: Loose({
    volumes: Type.Array(Loose({ persistentVolumeClaim: Loose({ claimName: Type.String() }) })),
    affinity: Loose({
      nodeAffinity: Loose({
        requiredDuringSchedulingIgnoredDuringExecution: Loose({
          nodeSelectorTerms: Type.Array(Loose({ matchExpressions: Maps, matchFields: Maps })),
        }),
        preferredDuringSchedulingIgnoredDuringExecution: Maps,
      }),
    }),
  }),
});
export type Pod = Static<typeof Pod>;

const ENVELOPE = { apiVersion: 'admission.k8s.io/v1', kind: 'AdmissionReview' } as const;

const Review = Type.Object({
  apiVersion: Type.Literal(ENVELOPE.apiVersion),
  kind: Type.Literal(ENVELOPE.kind),
  request: Type.Object({
    uid: Type.String({ minLength: 1, maxLength: 255 }),
    operation: OneOf(['CREATE', 'UPDATE', 'DELETE', 'CONNECT']),
    ...optional({
      kind: Loose({ group: Type.String(), kind: Type.String() }),
      namespace: Type.String(),
      object: Type.Unknown(),
    }),
  }),
});

const validReview = validator(Review);
const validPod = validator(Type.Object({ object: Pod }));

export interface Admission {
  uid: string;
  /** Absent unless a pod is being created. A pod's affinity cannot change later. */
  created?: { pod: Pod; namespace: string };
}

export function readReview(body: unknown): Admission {
  const { request } = validReview(body);
  const { uid, operation, kind: { group = '', kind = 'Pod' } = {} } = request;
  if (operation !== 'CREATE' || group !== '' || kind !== 'Pod') return { uid };
  const pod = within('request', () => validPod(request)).object;
  return {
    uid,
    created: { pod, namespace: request.namespace || pod.metadata?.namespace || DEFAULT_NAMESPACE },
  };
}

/** An operation of RFC 6902. billet only ever adds. */
export interface Addition {
  op: 'add';
  path: string;
  value: unknown;
}

export type Verdict = { refusal: string } | { patch: Addition[]; warnings: string[] };

export function writeReview(uid: string, verdict: Verdict): object {
  return { ...ENVELOPE, response: { uid, ...responseTo(verdict) } };
}

function responseTo(verdict: Verdict): object {
  if ('refusal' in verdict) {
    return { allowed: false, status: { code: 403, reason: 'Forbidden', message: verdict.refusal } };
  }
  const { patch, warnings } = verdict;
  const encoded = Buffer.from(JSON.stringify(patch)).toString('base64');
  return {
    allowed: true,
    ...(patch.length > 0 && { patchType: 'JSONPatch', patch: encoded }),
    ...(warnings.length > 0 && { warnings }),
  };
}
