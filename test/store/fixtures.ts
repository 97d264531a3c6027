import assert from 'node:assert/strict';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setImmediate as turn } from 'node:timers/promises';
import { ClaimTable } from '../../src/fleet/claims/claim-table.js';
import { Claim } from '../../src/model/records.js';
import { formatChanges, Journal, load } from '../../src/store/index.js';
import { extend, newDraft } from '../../src/store/record-draft.js';
import { RecordEncoder } from '../../src/store/record-encoder.js';

export const SPEC = {
  flavor: { name: 'small', vcpus: 1, ram: 512 },
  image: undefined,
  flavorByName: true,
  imageByName: false,
  bootFromVolume: false,
  resources: { VCPU: 1, MEMORY_MB: 512 },
};

export function claimOf(instance, fields = {}) {
  const {
    host = 'h1',
    revision = 1,
    weight = 1.5,
    spec = SPEC,
    project,
    zone,
    group,
    seat,
    details,
  } = fields;
  return new Claim(instance, host, revision, weight, spec, project, zone, group, seat, details);
}

export const entryOf = (revision, fields = {}) => ({
  revision,
  objects: [],
  released: [],
  lapsed: [],
  claims: [],
  ...fields,
});

export const placing = (revision) => entryOf(revision, { claims: [claimOf(`vm-${revision}`, { revision })] });

/** An entry as an engine would give it to its journal. */
export function commitOf({ revision, objects, released, lapsed, claims }, table = new ClaimTable()) {
  const slotsOf = (ids) => ids.map((id) => table.write(claimOf(id)));
  const claimed = claims.map((claim) => table.write(claim));
  return {
    revision,
    objects,
    records: table.records,
    released: slotsOf(released),
    lapsed: slotsOf(lapsed),
    claimed,
  };
}

/** Consecutive entries as one record. */
export function encodeRecord(entries) {
  const draft = newDraft(entries[0].revision);
  const table = new ClaimTable();
  for (const entry of entries) extend(draft, commitOf(entry, table));
  return new RecordEncoder().encode(draft, entries.at(-1).revision);
}

export async function openJournal(store, hooks = {}) {
  const { saved, position } = await load(store);
  if (position.format === undefined) await store.write(formatChanges());
  const defaults = { defer: setImmediate, now: () => 0, committed() {}, failed: assert.ifError };
  return { journal: new Journal(store, position, { ...defaults, ...hooks }), saved, position };
}

export function scratchDirectory(t) {
  const directory = mkdtempSync(join(tmpdir(), 'billet-test-'));
  t.after(() => rmSync(directory, { recursive: true, force: true }));
  return directory;
}

/** Lets the event loop go round often enough for anything that is going to happen. */
export async function turns(count = 20) {
  for (let each = 0; each < count; each++) await turn();
}

export async function until(isDone) {
  for (const deadline = Date.now() + 20_000; !isDone(); await turn()) {
    assert.ok(Date.now() < deadline, `never happened: ${isDone}`);
  }
}

export const claimsIn = ({ saved }) =>
  new Map([...saved.claims.values()].map((each) => [each.instance, each]));
export const idsIn = (loaded) => [...claimsIn(loaded).keys()].sort();
