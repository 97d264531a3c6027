// Claims hosts for the instances of one request. The claims are left for the caller to keep or roll back.
import { GIVE_BACK, TAKE } from '../fleet/charge.js';
import { compact } from '../model/values.js';
import { Claim, type ClaimDetails } from '../model/records.js';
import type { Request } from '../model/request.js';
import type { Outcome } from '../model/results.js';
import { MIDWAY, type Steps } from '../model/steps.js';
import { placementOf } from '../model/views.js';
import type { Candidates } from '../scheduler/candidates.js';
import { choose, warningsFor } from '../scheduler/choose.js';
import type { ResolvedConstraints } from '../scheduler/compile/constraints.js';
import { refusal } from '../scheduler/diagnosis/refusal.js';
import type { Core } from './core.js';
import { cohortOf } from './resend.js';

export class Placing {
  private readonly details: ClaimDetails | undefined;

  constructor(
    private readonly core: Core,
    readonly request: Request,
    private readonly where: ResolvedConstraints,
    private readonly candidates: Candidates,
  ) {
    this.details = detailsOf(core, request, where);
  }

  /** For a request of one instance. */
  one(): Outcome {
    const claim = this.claim(this.request.instances[0]!);
    return this.outcomeOf(claim ? [claim] : []);
  }

  *several(): Steps<Outcome> {
    const { core, candidates } = this;
    const { instances, hold_ms } = this.request;
    const { ledger } = core.state;
    // A held claim is a build in flight of itself.
    const countsBuilds = hold_ms === undefined;
    const claims: Claim[] = [];
    try {
      for (const instance of instances) {
        const claim = this.claim(instance);
        if (claim === undefined) break;
        claims.push(claim);
        if (countsBuilds) ledger.countBuild(claim.row, TAKE);
        if (claims.length === instances.length) break;
        candidates.afterPlacingOn(claim.row);
        yield MIDWAY;
      }
      return this.outcomeOf(claims);
    } finally {
      if (countsBuilds) for (const { row } of claims) ledger.countBuild(row, GIVE_BACK);
    }
  }

  private claim(instance: string): Claim | undefined {
    const { core, candidates } = this;
    const choice = choose(core, candidates, this.request.alternates ?? 0);
    if (choice === undefined) return undefined;
    const { host, weight, seat, row, alternates } = choice;
    const { project, zone, group } = this.where;
    const { spec } = candidates.compiled.guest;
    const details = alternates ? { ...this.details, alternates } : this.details;
    const revision = core.transaction.nextRevision;
    const claim = new Claim(instance, host, revision, weight, spec, project, zone, group, seat, details);
    claim.row = row;
    core.transaction.put(claim);
    return claim;
  }

  private outcomeOf(claims: readonly Claim[]): Outcome {
    const { core, candidates } = this;
    const wanted = this.request.instances.length;
    if (claims.length < wanted) return { error: refusal(core, candidates, wanted, claims.length) };
    const placements = claims.map(placementOf);
    const warned = warningsFor(claims, candidates);
    return warned ? { placements, ...warned } : { placements };
  }
}

function detailsOf(
  core: Core,
  { instances, owner, hold_ms, availability_zone }: Request,
  { constraints, zone }: ResolvedConstraints,
): ClaimDetails | undefined {
  const zoneByDefault = zone !== availability_zone || undefined;
  if (instances.length === 1 && (owner ?? hold_ms ?? zoneByDefault) === undefined)
    return constraints && { constraints };
  const expiresAt = hold_ms === undefined ? undefined : core.now() + hold_ms;
  return compact({ constraints, owner, zoneByDefault, cohort: cohortOf(instances), expiresAt });
}
