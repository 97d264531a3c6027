import { own } from '../model/values.js';
import type { ClassFilter } from './filter.js';

export const metrics: ClassFilter<string[]> = {
  name: 'MetricsFilter',
  of: 'class',
  reads: 'description',
  preFilter(_, policy) {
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
