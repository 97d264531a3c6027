import TinyQueue from 'tinyqueue';
import type { TraceGuest } from '../../../formats/trace.js';

/** Guests, by their place in the trace, that arrive or leave with nothing else in between. */
export interface Step {
  kind: 'arrive' | 'leave';
  guests: number[];
}

/** A trace that is sorted by arrival, as a series of calls of at most `most` guests. */
export function* timeline(trace: readonly TraceGuest[], most: number): Generator<Step> {
  let step: Step | undefined;
  for (const [kind, guest] of events(trace)) {
    if (step?.kind === kind && step.guests.length < most) {
      step.guests.push(guest);
    } else {
      if (step) yield step;
      step = { kind, guests: [guest] };
    }
  }
  if (step) yield step;
}

/** At equal times departures come first. Only a guest that has arrived can leave, however short its life. */
function* events(trace: readonly TraceGuest[]): Generator<[Step['kind'], number]> {
  const departureOf = (guest: number) => trace[guest]!.departure;
  const present = new TinyQueue<number>([], (a, b) => departureOf(a) - departureOf(b));
  for (const [guest, { arrival, departure }] of trace.entries()) {
    while (present.length > 0 && departureOf(present.peek()!) <= arrival) yield ['leave', present.pop()!];
    yield ['arrive', guest];
    if (departure < Infinity) present.push(guest);
  }
  while (present.length > 0) yield ['leave', present.pop()!];
}
