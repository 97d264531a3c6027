// An aggregate may carry any key, so a slip in one that billet reads would drop a rule unseen.
import { quote } from './errors.js';
import type { Aggregate } from './fleet.js';
import { Policy } from './policy.js';
import { nearest, slipFor } from './suggest.js';

const MULTIPLIERS = Object.keys(Policy.properties).filter((name) => name.endsWith('_weight_multiplier'));

const READ = [
  ...MULTIPLIERS,
  ...['cpu', 'ram', 'disk'].map((resource) => `${resource}_allocation_ratio`),
  'max_instances_per_host',
  'max_io_ops_per_host',
  'availability_zone',
  'instance_type',
  'filter_tenant_id',
];

function meantBy(key: string): string | undefined {
  if (READ.includes(key) || key.startsWith('filter_tenant_id')) return undefined;
  const [, scope = '', trait] = /^([^:]*)(:.*)$/s.exec(key) ?? [];
  if (trait) return scope !== 'trait' && /^\s*traits?\s*$/i.test(scope) ? `trait${trait}` : undefined;
  // Tenant keys are numbered, since one value holds few projects.
  const slip = slipFor(key.replace(/\d+$/, ''), READ);
  return slip ?? (/weight_?multiplier/i.test(key) ? nearest(key, MULTIPLIERS) : undefined);
}

export function aggregateWarnings({ name, metadata = {} }: Aggregate): string[] {
  return Object.keys(metadata).flatMap((key) => {
    const meant = meantBy(key);
    const subject = `the key ${quote(key)} of the aggregate ${quote(name)}`;
    return meant ? [`${subject} is not one that billet acts on; did you mean ${quote(meant)}?`] : [];
  });
}
