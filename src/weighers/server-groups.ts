import type { GroupPolicy } from '../model/fleet.js';
import type { CycleWeigher, MultiplierOption } from './weigher.js';

function byMembers(
  name: string,
  policy: GroupPolicy,
  multiplier: MultiplierOption,
  sign: 1 | -1,
): CycleWeigher {
  const weigher: CycleWeigher = {
    name,
    of: 'cycle',
    multiplier,
    scale: 'range',
    compile({ group, spread, own }) {
      if (group?.policy !== policy || !spread) return undefined;
      const raw = (row: number) => sign * spread.countAt(row) || 0;
      // A guest that is placed again does not count itself, so its values are its own.
      return { weigher, raw, key: own.length === 0 ? group : undefined, reads: 'usage', sparse: spread };
    },
  };
  return weigher;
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
