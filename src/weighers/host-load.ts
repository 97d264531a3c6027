import { buildsInFlight } from '../fleet/host-state.js';
import type { ColumnWeigher } from './weigher.js';

export const ioOps: ColumnWeigher = {
  name: 'IoOpsWeigher',
  of: 'host',
  reads: 'usage',
  multiplier: 'io_ops_weight_multiplier',
  scale: 'fromZero',
  compile: (hosts) => (row) => buildsInFlight(hosts, row),
};

export const numInstances: ColumnWeigher = {
  name: 'NumInstancesWeigher',
  of: 'host',
  reads: 'usage',
  multiplier: 'num_instances_weight_multiplier',
  scale: 'range',
  compile:
    ({ usage }) =>
    (row) =>
      usage.instances[row]!,
};
