// Plans for emptying hosts. A plan is made by really disabling them and opening its moves, then undoing it all
// in the same step, so it is exactly what those calls would have done.
import type { Arguments, PlannedMove } from '../../model/calls.js';
import { BilletError, conflict, invalid, notFound, quote, within } from '../../model/errors.js';
import type { MoveKind } from '../../model/placement.js';
import { compareText } from '../../model/primitives.js';
import type { Claim, ObjectRecord } from '../../model/records.js';
import type { Result } from '../../model/results.js';
import { arrivalOf, placementOf } from '../../model/views.js';
import type { Core } from '../core.js';
import type { Scanner } from '../scans/scanner.js';
import type { Shortlist } from '../shortlist.js';
import type { Work } from '../work.js';
import { failureOf } from './batches.js';
import { claimOf } from './endings.js';
import { labelTest, zoneOf } from './list.js';
import {
  checkIsSettled,
  chooseOrRefuse,
  guestAfter,
  moving,
  wishOnMove,
  type Directions,
} from './relocation.js';
import { LOOK_AHEAD, scanAhead, surveysFor } from './scan-ahead.js';

/** Hosts disabled and moves opened, none of it journalled yet. */
class Trial {
  private readonly before: ObjectRecord<'hosts'>[];
  private readonly disabled: ObjectRecord<'hosts'>[];
  private readonly opened: [old: Claim, next: Claim][] = [];

  constructor(
    private readonly core: Core,
    rows: readonly number[],
  ) {
    const enabled = rows.map((row) => core.hosts.record(row)).filter(({ value }) => value.enabled);
    this.before = enabled;
    this.disabled = enabled.map((record) => ({
      ...record,
      generation: core.nextRevision,
      value: { ...record.value, enabled: false, disabled_reason: 'being drained' },
    }));
    core.state.put(this.disabled);
  }

  open(claim: Claim, kind: MoveKind, directions: Directions): Claim {
    const { core } = this;
    checkIsSettled(claim);
    const next = moving(
      core,
      claim,
      kind,
      claim.spec,
      chooseOrRefuse(core, shortlistFor(core, claim, directions)),
    );
    core.state.ledger.replace(claim, next);
    this.opened.push([claim, next]);
    return next;
  }

  undo(): void {
    for (const [old, next] of this.opened) this.core.state.ledger.replace(next, old);
    this.core.state.put(this.before);
  }

  keep(): void {
    this.core.putObjects(this.disabled);
    for (const [, next] of this.opened) this.core.recordClaim(next);
  }
}

function shortlistFor(core: Core, claim: Claim, directions: Directions): Shortlist {
  const planner = core.planner();
  return core.shortlist(planner, guestAfter(planner, claim, {}), wishOnMove(core, claim, directions), [
    claim,
  ]);
}

function rowsNamed({ hosts }: Core, names: readonly string[]): number[] {
  const rows = names.flatMap((name, at) => {
    const found = hosts.named(name);
    if (found.length === 0) throw notFound(`hosts[${at}]`, 'host', name);
    return found;
  });
  return [...new Set(rows)];
}

function chosenRows(
  core: Core,
  { hosts: names = [], selector = {}, availability_zone: zone }: Arguments<'plan'>,
): number[] {
  if (names.length === 0 && Object.keys(selector).length === 0 && zone === undefined) {
    throw invalid(
      'hosts',
      'name the hosts to empty, or give a selector or an availability_zone',
      'missing_field',
    );
  }
  const all = names.length > 0 ? rowsNamed(core, names) : core.hosts.inOrder();
  const rows = all
    .filter(labelTest(core, selector))
    .filter((row) => zone === undefined || zoneOf(core, row) === zone);
  // An empty plan would read as "nothing would be stranded".
  if (rows.length > 0) return rows;
  const path = zone === undefined ? 'selector' : 'availability_zone';
  throw new BilletError({ code: 'not_found', reason: 'unknown_host', message: 'no host matches', path });
}

/** The guests on these hosts, or on their way there. Those hardest to place come first. */
function guestsOn(core: Core, rows: readonly number[]): Claim[] {
  return core.state.ledger
    .guestsOn(rows)
    .sort(
      (a, b) =>
        Number(b.seat !== undefined) - Number(a.seat !== undefined) ||
        b.spec.flavor.ram - a.spec.flavor.ram ||
        b.spec.flavor.vcpus - a.spec.flavor.vcpus ||
        compareText(a.instance, b.instance),
    );
}

export function* plan(
  core: Core,
  args: Arguments<'plan'>,
  scanner: Scanner | undefined,
): Work<Result<'plan'>> {
  yield* scanAhead(scanner, 'background', () => {
    const { ledger } = core.state;
    const some = chosenRows(core, args)
      .slice(0, LOOK_AHEAD)
      .flatMap((row) => ledger.on(row))
      .slice(0, LOOK_AHEAD);
    return surveysFor(some, (claim) => shortlistFor(core, claim, {}));
  });

  const rows = chosenRows(core, args);
  const result: Result<'plan'> = {
    hosts: rows.map((row) => core.hosts.names[row]!),
    moves: [],
    stranded: [],
  };
  const chosen = new Set(result.hosts);
  const trial = new Trial(core, rows);
  for (const claim of guestsOn(core, rows)) {
    const { instance, host } = claim;
    try {
      const open = claim.details?.move;
      const isLeaving = open !== undefined && !chosen.has(open.host);
      const to = isLeaving ? open.host : trial.open(claim, 'migrate', {}).details!.move!.host;
      result.moves.push({ instance, from: host, to });
    } catch (error) {
      result.stranded.push({ instance, host, ...failureOf(error, '') });
    }
  }
  trial.undo();
  return result;
}

export function startPlan(
  core: Core,
  { hosts, moves, kind = 'migrate' }: Arguments<'start_plan'>,
): Result<'start_plan'> {
  const rows = rowsNamed(core, hosts);
  const trial = new Trial(core, rows);
  try {
    const claims = moves.map((each, at) =>
      within(`moves[${at}]`, () => openAsPlanned(core, trial, each, kind)),
    );
    trial.keep();
    const emptying = new Set(rows.map((row) => core.hosts.names[row]));
    const staying = guestsOn(core, rows).filter(({ host, details }) =>
      emptying.has(details?.move?.host ?? host),
    );
    return {
      placements: claims.map((claim) => placementOf(arrivalOf(claim, claim.details!.move!))),
      remaining: staying.map(({ instance }) => instance).sort(),
    };
  } catch (error) {
    trial.undo();
    throw error;
  }
}

function openAsPlanned(core: Core, trial: Trial, { instance, from, to }: PlannedMove, kind: MoveKind): Claim {
  if (from === to) throw invalid('to', 'a move must go to another host');
  try {
    const claim = claimOf(core, instance, '');
    if (claim.host !== from) throw conflict('moved', `it is now on ${quote(claim.host)}`);
    const open = claim.details?.move;
    return open?.host === to ? claim : trial.open(claim, kind, { destination: { node: to } });
  } catch (error) {
    if (!(error instanceof BilletError) || error.code === 'unavailable') throw error;
    throw conflict(
      'plan_outdated',
      `${quote(instance)} can no longer move to ${quote(to)}: ${error.message}`,
      '',
    );
  }
}
