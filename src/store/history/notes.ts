// A record says what things became. These notes say what changed, so that history needs no earlier state to tell it.
// A new claim and a release need none, so nothing here runs for a placement.
import { isDeepStrictEqual } from 'node:util';
import { HOST, readDetails } from '../../fleet/claims/claim-record.js';
import type { RecordPages } from '../../fleet/claims/record-pages.js';
import type { Commit } from '../../fleet/transaction.js';
import { KINDS, type Aggregate, type Kind } from '../../model/fleet.js';
import type { Host } from '../../model/host.js';
import type { ObjectRecord } from '../../model/records.js';
import type { EditNote, Notes, Origin, UpdateNote } from '../record.js';

/** Comparing objects field by field would make a larger change much slower. */
const MOST_COMPARED = 1000;
/** A host's load changes with nearly every heartbeat, and would crowd all else out. */
const LOAD_FIELDS = ['stats', 'metrics'];

export function notesOn(commit: Omit<Commit, 'revision'>, { at, op, by }: Origin): Notes {
  const { objects, previous = [], records, claimed, replaced = [] } = commit;
  const compares = objects.length <= MOST_COMPARED;
  const edits = merged(objects.flatMap((record, place) => editNotes(record, previous[place], compares, op)));
  const updates = replaced.map(([place, old]) => updateNote(records, place, old, claimed[place]!));
  return {
    at,
    op,
    by,
    edits: edits.length > 0 ? edits : undefined,
    updates: updates.length > 0 ? updates : undefined,
  };
}

/** A large change is then a plain list of names, which is quick to search. */
function merged(notes: readonly EditNote[]): EditNote[] {
  const all: EditNote[] = [];
  for (const note of notes) {
    const last = all.at(-1);
    const isAlike = last && last[0] === note[0] && last[2] === note[2] && !last[3] && !note[3];
    if (isAlike) last[1].push(...note[1]);
    else all.push(note);
  }
  return all;
}

function editNotes(
  record: ObjectRecord,
  previous: ObjectRecord | undefined,
  compares: boolean,
  op: string,
): EditNote[] {
  const { key, value } = record;
  const kind = KINDS.find((each) => each === record.kind);
  if (!kind) return [];
  const old = previous?.value;
  const members = kind === 'aggregates' ? memberNotes(key, old as Aggregate, value as Aggregate) : [];
  if (!old || !value) return [[kind, [key], value ? 'added' : 'removed'], ...members];
  const type = kind === 'hosts' ? hostChange(old as Host, value as Host) : 'changed';
  if (!compares) return [[kind, [key], type], ...members];
  const fields = changedFields({ ...old }, { ...value });
  if (op === 'heartbeat' && fields.every((field) => LOAD_FIELDS.includes(field))) return [];
  return [[kind, [key], type, fields], ...members];
}

function changedFields(old: Record<string, unknown>, value: Record<string, unknown>): string[] {
  return Object.keys({ ...old, ...value }).filter((field) => !isDeepStrictEqual(old[field], value[field]));
}

function hostChange(old: Host, host: Host): EditNote[2] {
  const isEnabled = ({ enabled }: Host) => enabled !== false;
  const isUp = ({ up, forced_down }: Host) => up !== false && !forced_down;
  if (isEnabled(old) !== isEnabled(host)) return isEnabled(host) ? 'enabled' : 'disabled';
  if (isUp(old) !== isUp(host)) return isUp(host) ? 'up' : 'down';
  return 'changed';
}

function memberNotes(name: string, old: Aggregate | undefined, value: Aggregate | undefined): EditNote[] {
  const kind: Kind = 'aggregates';
  const onlyIn = (one: Aggregate | undefined, other: Aggregate | undefined, type: 'joined' | 'left') => {
    const others = new Set(other?.hosts);
    const hosts = (one?.hosts ?? []).filter((host) => !others.has(host));
    return hosts.length > 0 ? [[kind, [name], type, hosts] satisfies EditNote] : [];
  };
  return [...onlyIn(old, value, 'left'), ...onlyIn(value, old, 'joined')];
}

function updateNote(records: RecordPages, place: number, oldSlot: number, slot: number): UpdateNote {
  const hostOf = (each: number) => records.texts.texts[records.word(each, HOST)]!;
  const [from, host] = [hostOf(oldSlot), hostOf(slot)];
  const old = records.read(oldSlot, readDetails) ?? {};
  const { move, ended, expiresAt } = records.read(slot, readDetails) ?? {};
  if (move && !old.move) return [place, 'moving', from, move.host];
  if (old.move && !move) return [place, ended === 'reverted' ? 'reverted' : 'moved', from, old.move.host];
  if (from !== host) return [place, 'moved', from, host];
  return [place, old.expiresAt !== undefined && expiresAt === undefined ? 'confirmed' : 'changed'];
}
