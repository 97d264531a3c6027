import { usageWeigher } from './weigher.js';

export const ioOps = usageWeigher(
  { name: 'IoOpsWeigher', multiplier: 'io_ops_weight_multiplier', scale: 'fromZero' },
  ({ facts, usage }) => ({ start: (row) => facts.ioWorkload[row]!, sign: 1, used: usage.builds, least: 0 }),
);

export const numInstances = usageWeigher(
  { name: 'NumInstancesWeigher', multiplier: 'num_instances_weight_multiplier', scale: 'range' },
  ({ usage }) => ({ start: () => 0, sign: 1, used: usage.instances, least: 0 }),
);
