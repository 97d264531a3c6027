import { own } from '../model/primitives.js';
import type { ProfileFilter } from './filter.js';

export const metrics: ProfileFilter<string[]> = {
  name: 'MetricsFilter',
  of: 'profile',
  reads: 'description',
  ask(_, policy) {
    const names = Object.keys(policy.metrics_weight_setting);
    return names.length > 0 ? names : undefined;
  },
  compile(names, hosts) {
    const missing = (row: number) =>
      names.find((name) => own(hosts.document('metrics', row), name) === undefined);
    return {
      passes: (row) => missing(row) === undefined,
      explain: (row) => `does not report the metric ${missing(row)}`,
    };
  },
};
