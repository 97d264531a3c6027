// Kubernetes' own shapes for steering a pod, so that a pod spec's fields can be passed as they are.
import { Type, type Static } from '@sinclair/typebox';
import { OneOf, optional, Strict } from './primitives.js';

const Key = Type.String({ minLength: 1, maxLength: 512 });
const EFFECTS = ['NoSchedule', 'PreferNoSchedule', 'NoExecute'] as const;

export const Taint = Strict({
  key: Key,
  effect: OneOf(EFFECTS),
  ...optional({ value: Type.String(), timeAdded: Type.String() }),
});
export type Taint = Static<typeof Taint>;

export const Toleration = Strict(
  optional({
    key: Type.String(),
    operator: OneOf(['', 'Equal', 'Exists']),
    value: Type.String(),
    effect: OneOf(['', ...EFFECTS]),
    tolerationSeconds: Type.Integer(),
  }),
);
export type Toleration = Static<typeof Toleration>;

export const Requirement = Strict({
  key: Key,
  operator: OneOf(['In', 'NotIn', 'Exists', 'DoesNotExist', 'Gt', 'Lt']),
  values: Type.Optional(Type.Array(Type.String())),
});
export type Requirement = Static<typeof Requirement>;

export const SelectorTerm = Strict(
  optional({ matchExpressions: Type.Array(Requirement), matchFields: Type.Array(Requirement) }),
);
export type SelectorTerm = Static<typeof SelectorTerm>;

export const PreferredTerm = Strict({
  weight: Type.Integer({ minimum: 1, maximum: 100 }),
  preference: SelectorTerm,
});
export type PreferredTerm = Static<typeof PreferredTerm>;

const NodeAffinity = Strict(
  optional({
    requiredDuringSchedulingIgnoredDuringExecution: Strict({
      nodeSelectorTerms: Type.Array(SelectorTerm, { minItems: 1 }),
    }),
    preferredDuringSchedulingIgnoredDuringExecution: Type.Array(PreferredTerm),
  }),
);

export const Affinity = Strict(optional({ nodeAffinity: NodeAffinity }));
export type Affinity = Static<typeof Affinity>;
