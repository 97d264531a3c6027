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

/** A long list can be checked a part at a time, `from` one place `to` another, with one `seen` for all its parts. */
export function checkIds(ids: readonly string[], from = 0, to = ids.length, seen?: Set<string>): void {
  for (let at = from; at < to; at++)
    if (ids[at]!.length > SURELY_SHORT) checkId(ids[at]!, `instances[${at}]`);
  if (ids.length > 1) checkDistinct(ids, from, to, seen);
}

export function checkDistinct(
  ids: readonly string[],
  from = 0,
  to = ids.length,
  seen = new Set<string>(),
): void {
  for (let at = from; at < to; at++) {
    if (seen.size === seen.add(ids[at]!).size)
      throw invalid(`instances[${at}]`, `${quote(ids[at]!)} is listed twice`, 'repeated_id');
  }
}
