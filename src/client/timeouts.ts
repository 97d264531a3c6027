import { BilletError } from '../model/errors.js';

export const TIMEOUT_MS = 300_000;
export const SILENCE_MS = 30_000;
/** Node runs a timer that is set for longer than this at once. */
const LONGEST_TIMER_MS = 2 ** 31 - 1;
const PINGS = 10;

const isLimit = (ms: number | undefined): ms is number =>
  ms !== undefined && ms > 0 && ms <= LONGEST_TIMER_MS;

/** No time, 0 and Infinity all mean never. */
export function after(ms: number | undefined, expire: () => void): NodeJS.Timeout | undefined {
  return isLimit(ms) ? setTimeout(expire, ms) : undefined;
}

export function timedOut(op: string, mayHaveTakenEffect: boolean): BilletError {
  const message = `${op} was not answered within its timeout`;
  const doubt = mayHaveTakenEffect && { outcome_unknown: true };
  return new BilletError({ code: 'unavailable', reason: 'timed_out', message, ...doubt });
}

/** Tells a frozen daemon from a busy one, which still answers pings. */
export class Silence {
  /** Counted in pings, so that a pause of this process is not held against the daemon. */
  #unanswered = 0;
  readonly #timer: NodeJS.Timeout | undefined;

  constructor(limitMs: number, link: { isWaiting(): boolean; ping(): void; giveUp(): void }) {
    const check = () => {
      if (!link.isWaiting()) this.broken();
      else if (this.#unanswered++ === PINGS) link.giveUp();
      else link.ping();
    };
    if (isLimit(limitMs)) this.#timer = setInterval(check, limitMs / PINGS).unref();
  }

  broken(): void {
    this.#unanswered = 0;
  }

  stop(): void {
    clearInterval(this.#timer);
  }
}
