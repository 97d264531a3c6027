import { quote } from '../../../model/errors.js';
import { KINDS, type Fleet } from '../../../model/fleet.js';
import type { FleetItem } from '../../support/fleet-items.js';
import { nounOf } from '../../views/words.js';

/** An imported object may come from several files, so messages know it by name. */
export function importedItems(fleet: Fleet): FleetItem[] {
  return KINDS.flatMap((kind) =>
    (fleet[kind] ?? []).map((object) => ({ kind, object, origin: `${nounOf(kind)} ${quote(object.name)}` })),
  );
}
