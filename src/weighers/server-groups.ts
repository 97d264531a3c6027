import { spreadOf } from '../fleet/spread.js';
import type { GroupPolicy } from '../model/fleet.js';
import type { LocalWeigher, MultiplierOption } from './weigher.js';

function byMembers(
  name: string,
  policy: GroupPolicy,
  multiplier: MultiplierOption,
  sign: 1 | -1,
): LocalWeigher {
  return {
    name,
    of: 'situation',
    multiplier,
    scale: 'range',
    compile({ state, group, own }) {
      if (group?.policy !== policy) return undefined;
      const spread = spreadOf(state, group, own);
      const furthest = sign * spread.most;
      return {
        raw: (row) => sign * spread.countAt(row) || 0,
        sparse: {
          usual: 0,
          exceptions: () => spread.occupied(),
          count: spread.occupiedCount,
          least: Math.min(0, furthest),
          most: Math.max(0, furthest),
        },
      };
    },
  };
}

export const softAffinity = byMembers(
  'ServerGroupSoftAffinityWeigher',
  'soft-affinity',
  'soft_affinity_weight_multiplier',
  1,
);
export const softAntiAffinity = byMembers(
  'ServerGroupSoftAntiAffinityWeigher',
  'soft-anti-affinity',
  'soft_anti_affinity_weight_multiplier',
  -1,
);
