import { spreadOf } from '../fleet/spread.js';
import type { GroupPolicy } from '../model/fleet.js';
import { MOST_IN_FRINGE, type Fringe, type LocalWeigher, type MultiplierOption } from './weigher.js';

const NO_MEMBERS: Fringe = { rows: [], rest: 0 };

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
      const isFew = spread.occupiedCount <= MOST_IN_FRINGE;
      const members = isFew ? { rows: [...spread.occupied()], rest: 0 } : { rows: [], rest: furthest };
      return {
        raw: (row) => sign * spread.countAt(row) || 0,
        sparse: {
          usual: 0,
          exceptions: () => spread.occupied(),
          least: Math.min(0, furthest),
          most: Math.max(0, furthest),
          bottom: sign < 0 ? members : NO_MEMBERS,
          top: sign > 0 ? members : NO_MEMBERS,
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
