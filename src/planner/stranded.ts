// Why guests could not leave their hosts.
import { conflict, failureOf, type ErrorBody } from '../model/errors.js';
import type { Stranded } from '../model/plans.js';
import type { Claim } from '../model/records.js';
import { chooseOrRefuse } from '../scheduler/relocation.js';
import { candidatesToLeave } from './moves.js';
import type { Trial } from './trial.js';

/** Each filter's count takes time to find and to send, so only this many guests of a plan get theirs. */
const MOST_DETAILED = 1000;

const OUT_OF_MOVES = conflict('out_of_moves', 'the plan has used up its moves').body;
const OUT_OF_TIME = conflict('out_of_time', 'the search ran out of time').body;
const OUT_OF_ORDER = conflict('no_order', 'no order of waves lets it move').body;

export class StrandedList {
  readonly guests: Stranded[] = [];

  constructor(private readonly trial: Trial) {}

  /** The guests' hosts must be disabled. */
  add(claims: readonly Claim[]): void {
    const brief = new Map<unknown, ErrorBody>();
    for (const claim of claims) {
      const { instance, host } = claim;
      const kind = this.guests.length < MOST_DETAILED ? undefined : this.kindOf(claim);
      let error = brief.get(kind) ?? this.reasonFor(claim);
      if (kind && error.filters) {
        const { code, reason, message } = error;
        brief.set(kind, (error = { code, reason, message: message.replace(/\. Of \d+ hosts.*/s, '') }));
      }
      this.guests.push({ instance, host, error });
    }
  }

  private kindOf(claim: Claim): unknown {
    const candidates = this.trial.isMovable(claim) ? this.trial.candidates(claim) : undefined;
    return candidates?.only ? undefined : candidates?.compiled;
  }

  private reasonFor(claim: Claim): ErrorBody {
    const { trial } = this;
    try {
      trial.checkIsMovable(claim);
      if (trial.deadline.isLate()) return OUT_OF_TIME;
      if (trial.movesLeft < trial.gangOf(claim).length) return OUT_OF_MOVES;
      chooseOrRefuse(trial.scheduler, candidatesToLeave(trial.scheduler, claim));
      return OUT_OF_ORDER;
    } catch (error) {
      return failureOf(error, '').error;
    }
  }
}
