import type { Allocation } from '../../model/placement.js';
import type { WatchEvent } from '../../model/results.js';
import { nounOf } from './words.js';

export function describeEvent({ revision, kind, type, name, object, lapsed }: WatchEvent): string {
  if (kind !== 'allocations')
    return `${revision}  ${nounOf(kind)} ${name}: ${type === 'put' ? 'set' : 'removed'}`;
  if (type === 'delete') return `${revision}  guest ${name}: ${lapsed ? 'lapsed' : 'released'}`;
  const { state, host, move } = object as Allocation;
  return `${revision}  guest ${name}: ${move ? `moving from ${host} to ${move.placement.host}` : `${state} on ${host}`}`;
}
