// How each kind of value is laid out in a record of format 1, which billet reads and no longer writes.
import type { InlineFlavor, InlineImage } from '../../model/fleet.js';
import type { MoveKind } from '../../model/placement.js';
import type { ObjectTuple } from '../record.js';

/** A place in the record's `texts`, counted from 1; 0 is absent. */
export type Text = number;
/** A place among the record's shared lines, counted from 1; 0 is absent. */
export type Line = number;

export type SpecTuple = readonly [
  flavor: InlineFlavor,
  image: InlineImage | null,
  flags: number,
  resources: Readonly<Record<string, number>>,
];

export const FLAVOR_BY_NAME = 1;
export const IMAGE_BY_NAME = 2;
export const BOOT_FROM_VOLUME = 4;

export type CellTuple = readonly [
  hostNode: number,
  vcpus: Text,
  memoryMb: number,
  pageKb: number,
  pins: readonly number[],
  floatingVcpus: number,
  hostCpus: Text,
];

export type HardwareTuple = readonly [
  cells: readonly CellTuple[],
  emulatorCpus: readonly number[],
  idleCpus: readonly number[],
  devices: readonly Text[],
];

export type MoveTuple = readonly [
  kind: MoveKind,
  host: Text,
  spec: Line,
  seat: HardwareTuple | null,
  weight: number,
  alternates: readonly Text[] | null,
  openedAt: number,
];

/** Nulls at its end are left off. */
export type DetailsTuple = [
  owner?: Text | null,
  constraints?: Line | null,
  alternates?: readonly Text[] | null,
  expiresAt?: number | null,
  cohort?: readonly [Text, number] | null,
  ended?: 'confirmed' | 'reverted' | null,
  move?: MoveTuple | null,
  retried?: readonly [attempt: number, hosts: readonly Text[]] | null,
  hasRun?: true | null,
];

/** A claim's host, spec, project, zone, group, and its age: the section's revision less its own. */
export const CELLS_PER_CLAIM = 6;

export type Extra = readonly [claim: number, seat: HardwareTuple | null, details: DetailsTuple | null];

export type Section = readonly [
  objects: readonly ObjectTuple[],
  released: readonly string[],
  lapsed: readonly string[],
  instances: readonly string[],
  table: readonly number[],
  extras: readonly Extra[],
];

/** The sections belong to `firstRevision` and the revisions that follow it. */
export type Body = readonly [firstRevision: number, texts: readonly string[], sections: readonly Section[]];

export const WEIGHT_BYTES = 8;
