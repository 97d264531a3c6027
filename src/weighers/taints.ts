import { isTolerated } from '../filters/taints.js';
import type { Toleration } from '../model/selectors.js';
import type { ClassWeigher } from './weigher.js';

export const taints: ClassWeigher<readonly Toleration[]> = {
  name: 'TaintTolerationWeigher',
  of: 'class',
  reads: 'description',
  multiplier: 'taint_toleration_weight_multiplier',
  scale: 'range',
  preScore: ({ tolerations = [] }) => tolerations,
  compile: (tolerations, hosts) =>
    hosts.oncePer('taints', (all = []) => {
      const discouraging = all.filter(
        (each) => each.effect === 'PreferNoSchedule' && !isTolerated(each, tolerations),
      );
      return 0 - discouraging.length;
    }),
};
