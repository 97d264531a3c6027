import { Buffer } from 'node:buffer';
import { invalid, quote } from '../model/errors.js';
import { LIMITS } from '../model/limits.js';

/** No character takes more than three bytes of UTF-8 for each of its code units. */
const SURELY_SHORT = LIMITS.id_bytes / 3;

export function checkId(id: string, path: string): void {
  if (id === '' || (id.length > SURELY_SHORT && Buffer.byteLength(id) > LIMITS.id_bytes)) {
    throw invalid(path, `an id must have 1 to ${LIMITS.id_bytes} bytes`);
  }
}

export function checkIds(ids: readonly string[]): void {
  for (let at = 0; at < ids.length; at++)
    if (ids[at]!.length > SURELY_SHORT) checkId(ids[at]!, `instances[${at}]`);
  checkDistinct(ids);
}

export function checkDistinct(ids: readonly string[]): void {
  if (ids.length === 1 || new Set(ids).size === ids.length) return;
  const seen = new Set<string>();
  const at = ids.findIndex((id) => seen.size === seen.add(id).size);
  throw invalid(`instances[${at}]`, `${quote(ids[at]!)} is listed twice`, 'repeated_id');
}
