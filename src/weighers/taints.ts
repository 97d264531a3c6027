import { isTolerated } from '../filters/taints.js';
import type { Toleration } from '../model/selectors.js';
import type { ProfileWeigher } from './weigher.js';

export const taints: ProfileWeigher<readonly Toleration[]> = {
  name: 'TaintTolerationWeigher',
  of: 'profile',
  reads: 'description',
  multiplier: 'taint_toleration_weight_multiplier',
  scale: 'range',
  ask: ({ tolerations = [] }) => tolerations,
  compile: (tolerations, hosts) =>
    hosts.oncePer('taints', (all = []) => {
      const discouraging = all.filter(
        (each) => each.effect === 'PreferNoSchedule' && !isTolerated(each, tolerations),
      );
      return 0 - discouraging.length;
    }),
};
