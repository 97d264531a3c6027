import { own } from '../model/values.js';
import { multiplierOf, type HostWeigher } from './weigher.js';

export const metrics: HostWeigher = {
  name: 'MetricsWeigher',
  of: 'host',
  multiplier: 'metrics_weight_multiplier',
  scale: 'range',
  compile(hosts, policy) {
    const ratios = Object.entries(policy.metrics_weight_setting);
    if (ratios.length === 0) return undefined;
    const multiplier = hosts.oncePerMembership((membership) => multiplierOf(metrics, policy, membership));
    return (row) => {
      const reported = hosts.document('metrics', row);
      let sum = 0;
      for (const [name, ratio] of ratios) {
        const value = own(reported, name);
        if (value !== undefined) sum += value * ratio;
        else if (ratio * multiplier(row) !== 0) return policy.metrics_weight_of_unavailable;
      }
      return sum;
    };
  },
};
