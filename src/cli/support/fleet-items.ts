// Sends fleet files to a daemon, in as few calls as fit in frames, and traces its errors back to the files.
import { readFleet } from '../../formats/fleet-file.js';
import { aggregateWarnings } from '../../model/aggregate-keys.js';
import { BilletError, invalid, quote } from '../../model/errors.js';
import { keyOfObject, KINDS, type Fleet, type Kind } from '../../model/fleet.js';
import type { FleetFile, GuestState } from '../../model/sync.js';
import type { Caller } from './caller.js';
import { FRAME, inFrames } from './frames.js';
import { nameOf, warn } from './terminal.js';

export interface FleetItem {
  kind: Kind;
  object: { name: string };
  /** Where the user wrote it, as in `fleet.yaml: hosts[3]`. */
  origin: string;
}

type Counts = Record<Kind, number>;

export async function readFleets(
  files: readonly string[],
): Promise<{ items: FleetItem[]; guests: GuestState[] }> {
  const fleets = new Map<string, FleetFile>();
  for (const file of new Set(files)) fleets.set(nameOf(file), await readFleet(file));
  const items = itemsOf(Array.from(fleets, ([file, fleet]) => ({ file, fleet })));
  checkNames(items);
  warn(warningsAbout(items));
  return { items, guests: [...fleets.values()].flatMap(({ allocations = [] }) => allocations) };
}

/** The objects of all the files, each after the kinds that it may refer to. */
export function itemsOf(files: readonly { file: string; fleet?: Fleet }[]): FleetItem[] {
  return KINDS.flatMap((kind) =>
    files.flatMap(({ file, fleet }) =>
      (fleet?.[kind] ?? []).map((object, at) => ({ kind, object, origin: `${file}: ${kind}[${at}]` })),
    ),
  );
}

export function warningsAbout(items: readonly FleetItem[]): string[] {
  return ofKind(items, 'aggregates').flatMap(({ object, origin }) =>
    aggregateWarnings(object).map((warning) => `${origin}: ${warning}`),
  );
}

/** The daemon would miss a name that is repeated in another call. */
function checkNames(items: readonly FleetItem[]): void {
  const origins = new Map<string, string>();
  for (const { kind, object, origin } of items) {
    const key = `${kind}/${keyOfObject(kind, object)}`;
    if (origins.has(key)) {
      const message = `${quote(object.name)} is listed twice, first in ${origins.get(key)}`;
      throw invalid(`${origin}.name`, message, 'repeated_name');
    }
    origins.set(key, origin);
  }
}

export async function applyItems(caller: Caller, items: readonly FleetItem[]): Promise<Counts> {
  const parts = inFrames(
    items,
    ({ object }) => object,
    ({ origin }) => origin,
  );
  if (parts.length > 1) {
    warn([`the fleet is over ${FRAME}, so it goes in ${parts.length} calls; each alone is all or nothing`]);
  }
  const totals = Object.fromEntries(KINDS.map((kind) => [kind, 0])) as Counts;
  for (const [done, part] of parts.entries()) {
    const progress = done > 0 ? ` (${done} of ${parts.length} calls had been applied)` : '';
    const counts = await applyAtOnce(caller, part, progress);
    for (const kind of KINDS) totals[kind] += counts[kind];
  }
  return totals;
}

/** One call, however large. `note` ends the message if it fails. */
export async function applyAtOnce(caller: Caller, items: readonly FleetItem[], note = ''): Promise<Counts> {
  const fleet = Object.fromEntries(
    KINDS.map((kind) => [kind, ofKind(items, kind).map(({ object }) => object)]),
  );
  try {
    // Its warnings have been given already, with the file that each is about.
    const { warnings, ...counts } = await caller.call('apply', { fleet });
    return counts;
  } catch (error) {
    if (!(error instanceof BilletError)) throw error;
    const { message, path } = error.body;
    throw new BilletError({ ...error.body, message: message + note, path: path && inFiles(path, items) });
  }
}

function ofKind(items: readonly FleetItem[], kind: string): FleetItem[] {
  return items.filter((item) => item.kind === kind);
}

function inFiles(path: string, part: readonly FleetItem[]): string {
  return path.replace(/^fleet\.(\w+)\[(\d+)\]/, (_, kind: string, at: string) => {
    return ofKind(part, kind)[Number(at)]!.origin;
  });
}
