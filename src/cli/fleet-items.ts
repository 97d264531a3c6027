// Sends fleet files to a daemon, in as few calls as fit in frames, and traces its errors back to the files.
import type { Client } from '../client/index.js';
import { encode } from '../client/wire.js';
import { readFleet } from '../formats/fleet-file.js';
import { BilletError, invalid, quote, tooLarge } from '../model/errors.js';
import { datasetKey, KINDS, type Fleet, type Kind } from '../model/fleet.js';
import { LIMITS } from '../model/limits.js';
import type { Result } from '../model/results.js';
import { warn } from './terminal.js';

export interface FleetItem {
  kind: Kind;
  object: { name: string };
  /** Where the user wrote it, as in `fleet.yaml: hosts[3]`. */
  origin: string;
}

const ENVELOPE_BYTES = 1024;
const ROOM_BYTES = LIMITS.frame_bytes - ENVELOPE_BYTES;
const FRAME = `${LIMITS.frame_bytes / 2 ** 20} MiB`;

/** The objects of all the files, each after the kinds that it may refer to. */
export async function readItems(files: readonly string[]): Promise<FleetItem[]> {
  const fleets = new Map<string, Fleet>();
  for (const file of new Set(files))
    fleets.set(file === '-' ? 'standard input' : file, await readFleet(file));
  const items = KINDS.flatMap((kind) =>
    [...fleets].flatMap(([file, fleet]) =>
      (fleet[kind] ?? []).map((object, at) => ({ kind, object, origin: `${file}: ${kind}[${at}]` })),
    ),
  );
  checkNames(items);
  return items;
}

/** The daemon would miss a name that is repeated in another call. */
function checkNames(items: readonly FleetItem[]): void {
  const origins = new Map<string, string>();
  for (const { kind, object, origin } of items) {
    const key = `${kind}/${kind === 'datasets' ? datasetKey(object) : object.name}`;
    if (origins.has(key)) {
      const message = `${quote(object.name)} is listed twice, first in ${origins.get(key)}`;
      throw invalid(`${origin}.name`, message, 'repeated_name');
    }
    origins.set(key, origin);
  }
}

export async function applyItems(client: Client, items: readonly FleetItem[]): Promise<Result<'apply'>> {
  const parts = inFrames(items);
  if (parts.length > 1) {
    warn([`the fleet is over ${FRAME}, so it goes in ${parts.length} calls; each alone is all or nothing`]);
  }
  const totals = Object.fromEntries(KINDS.map((kind) => [kind, 0])) as Result<'apply'>;
  for (const [done, part] of parts.entries()) {
    const fleet = Object.fromEntries(
      KINDS.map((kind) => [kind, ofKind(part, kind).map(({ object }) => object)]),
    );
    try {
      const counts = await client.apply({ fleet });
      for (const kind of KINDS) totals[kind] += counts[kind];
    } catch (error) {
      if (!(error instanceof BilletError)) throw error;
      const progress = done > 0 ? ` (${done} of ${parts.length} calls had been applied)` : '';
      const { message, path } = error.body;
      throw new BilletError({
        ...error.body,
        message: message + progress,
        path: path && inFiles(path, part),
      });
    }
  }
  return totals;
}

function inFrames(items: readonly FleetItem[]): FleetItem[][] {
  const parts: FleetItem[][] = [[]];
  let room = ROOM_BYTES;
  for (const item of items) {
    const bytes = encode(item.object).length;
    if (bytes > ROOM_BYTES) throw tooLarge(item.origin, `it has ${bytes} bytes, and a call holds ${FRAME}`);
    if (bytes > room) {
      parts.push([]);
      room = ROOM_BYTES;
    }
    parts.at(-1)!.push(item);
    room -= bytes;
  }
  return parts;
}

function ofKind(items: readonly FleetItem[], kind: string): FleetItem[] {
  return items.filter((item) => item.kind === kind);
}

function inFiles(path: string, part: readonly FleetItem[]): string {
  return path.replace(/^fleet\.(\w+)\[(\d+)\]/, (_, kind: string, at: string) => {
    return ofKind(part, kind)[Number(at)]!.origin;
  });
}
