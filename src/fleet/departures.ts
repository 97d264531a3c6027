// A claim's next state does not say where it was before. The journal does, so that one host can be watched.
import type { Departure } from '../model/records.js';
import { HOST, readDetails, readId } from './claims/claim-record.js';
import { NO_SLOT, type RecordPages } from './claims/record-pages.js';

/** Notes the hosts that a guest left as one claim gave way to another. A release implies its claim's own host. */
export function noteDepartures(
  into: Departure[],
  records: RecordPages,
  removed: number,
  added: number,
): void {
  const hostOf = (slot: number) => records.texts.texts[records.word(slot, HOST)];
  const destinationOf = (slot: number) => records.read(slot, readDetails)?.move?.host;
  const destination = destinationOf(removed);
  if (added === NO_SLOT && destination === undefined) return;
  const accounted = added === NO_SLOT ? [hostOf(removed)] : [hostOf(added), destinationOf(added)];
  for (const host of new Set([hostOf(removed), destination])) {
    if (host !== undefined && !accounted.includes(host)) into.push([records.read(removed, readId), host]);
  }
}
