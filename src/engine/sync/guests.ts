// The guests' part of a `sync`. Each guest changes in one step, and other calls run between the steps.
import { BilletError, conflict, invalid, quote } from '../../model/errors.js';
import type { Claim } from '../../model/records.js';
import { GuestState, type GuestChange } from '../../model/sync.js';
import { validator } from '../../model/validate.js';
import { stateOf } from '../../model/views.js';
import type { Work } from '../../scheduler/work.js';
import { eachAlone } from '../batches.js';
import type { Core } from '../core.js';
import { rowsCalled } from '../host-choice.js';
import { checkId } from '../ids.js';
import { shareEmulatorCores } from '../ops/adopt.js';
import { claimAfter, hasFlavor, isSameClaim } from './claims.js';
import type { SyncRun } from './run.js';

const validGuest = validator(GuestState);

/** An entry with no id could be of any guest, so nothing could safely be removed. */
export function idsOf(entries: readonly unknown[]): string[] {
  return entries.map((entry, at) => {
    const id = (entry as { instance?: unknown } | null)?.instance;
    if (typeof id === 'string') return id;
    throw invalid(`allocations[${at}].instance`, 'instance is required, as text', 'missing_field');
  });
}

/** The claims that the reading lacks. On the way it notes which of the guests in `keep` are `wanted`. */
export function* findAbsent(run: SyncRun, described: readonly string[]): Work<string[]> {
  const { core, args } = run;
  const { ledger, hosts } = core.state;
  const listed = new Set<string>();
  const wanted = new Set<string>();
  yield* eachAlone('', args.keep?.allocations ?? [], (id) => void wanted.add(id));
  yield* eachAlone('', described, (id) => void (listed.add(id), wanted.delete(id)));
  const absent: string[] = [];
  if (run.isWhole('allocations')) {
    yield* eachAlone('', run.host === undefined ? hosts.namesInOrder() : [run.host], (name) => {
      const row = hosts.rows.get(name);
      for (const claim of row === undefined ? [] : ledger.residentsOn(row)) {
        const { instance } = claim;
        if (!wanted.has(instance) && !listed.has(instance)) absent.push(instance);
        // So that a guest that moves during a pause is not taken for absent on its next host.
        else if (isAsKept(run, claim) && wanted.delete(instance)) listed.add(instance);
      }
    });
    run.drift.wanted = [...wanted];
  }
  return absent;
}

/** Whether billet has not held or moved the guest since the caller last described it. */
function isAsKept({ args }: SyncRun, claim: Claim): boolean {
  return (
    stateOf(claim) === 'active' && (claim.details?.moveRevision ?? 0) <= (args.kept_revision ?? Infinity)
  );
}

/** The reading began before billet placed or moved the guest, or it is one host's and cannot tell how a move stands. */
function isBeyond(run: SyncRun, { revision, details }: Claim): boolean {
  const isNewer = (details?.moveRevision ?? revision) > run.upToRevision;
  return isNewer || (run.host !== undefined && details?.move !== undefined);
}

/** A held guest may not have started yet, and its claim lapses by itself if it never does. */
export function isSpared(run: SyncRun, claim: Claim): boolean {
  return isBeyond(run, claim) || (stateOf(claim) === 'held' && !run.gone.has(claim.instance));
}

export function* removeGuests(run: SyncRun, absent: readonly string[]): Work<void> {
  const { state, transaction } = run.core;
  yield* eachAlone('', absent, (id) => {
    const claim = state.ledger.get(id);
    if (!claim || (run.host ?? claim.host) !== claim.host) return;
    const change = isSpared(run, claim) ? 'spared' : 'removed';
    run.drift[change].push(id);
    if (change === 'removed' && !run.args.dry_run)
      transaction.remove(state.ledger.claims.slotOf(id), 'released');
  });
}

export function* putGuests(run: SyncRun, ids: readonly string[]): Work<void> {
  const seen = new Set<string>();
  const answers = yield* eachAlone('allocations', run.args.allocations, (entry) => {
    const given = validGuest(entry);
    const { instance } = given;
    checkId(instance, 'instance');
    if (seen.size === seen.add(instance).size)
      throw invalid('instance', `${quote(instance)} is listed twice`, 'repeated_id');
    for (const change of putGuest(run, given)) run.drift[change].push(instance);
  });
  for (const [at, answer] of answers.entries())
    if (answer) run.drift.errors.push({ kind: 'allocations', name: ids[at]!, error: answer.error });
}

function putGuest(run: SyncRun, given: GuestState): GuestChange[] {
  const { core, args } = run;
  const { ledger, hosts } = core.state;
  const old = ledger.get(given.instance);
  if (old ? isBeyond(run, old) : core.tombstones.has(given.instance)) return ['spared'];
  const [row] = rowsCalled(core, given.host);
  const host = row === undefined ? given.host : hosts.names[row]!;
  if (run.host !== undefined && row !== undefined) checkIsOwn(core, run.host, host, given, old);

  const changes: GuestChange[] = [];
  if (old && old.host !== host) changes.push('moved');
  if (old && !hasFlavor(old.spec, given.flavor)) changes.push('resized');
  if (changes.length === 0) changes.push(old ? 'updated' : 'added');
  let claim: Claim;
  try {
    claim = claimAfter(core, given, old, run.isWhole('server_groups'));
  } catch (error) {
    if (error instanceof BilletError && run.wouldHaveMade(error)) return changes;
    throw error;
  }
  if (old && isSameClaim(old, claim)) return [];
  if (args.dry_run) return changes;

  if (claim.seat) shareEmulatorCores(core, claim.row, claim.seat);
  core.transaction.put(claim);
  for (const each of [claim, ledger.arrivals.get(claim.instance)]) if (each) ledger.suspect(each.row);
  return changes;
}

/** One host's word changes nothing on another. A guest that has come from there is added once that host lets it go. */
function checkIsOwn(
  { state }: Core,
  own: string,
  host: string,
  given: GuestState,
  old: Claim | undefined,
): void {
  const { instance, move, allocations = {} } = given;
  if (host !== own) throw invalid('host', `this sync is only for ${quote(own)}`);
  const inReach = [own, ...state.providers.reachOf(state.hosts.rows.get(own)!).map(({ name }) => name)];
  const foreign = Object.keys(allocations).find((name) => !inReach.includes(name));
  if (foreign !== undefined) throw invalid('allocations', `${quote(foreign)} is no provider of this host`);
  if (move) throw invalid('move', 'a sync for one host cannot open a move');
  if (old && old.host !== own)
    throw conflict('on_another_host', `${quote(instance)} has a claim on another host`, 'instance');
}
