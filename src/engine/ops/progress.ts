import type { Result } from '../../model/ops.js';
import { compact } from '../../model/values.js';
import type { Core } from '../core.js';

export function progress({ search }: Core): Result<'progress'> {
  return search ? { search: compact({ op: search.op, tag: search.tag, done: search.observer.share }) } : {};
}
