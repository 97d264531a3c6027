// The most free memory in a block, its most free CPU and its most free disk are seldom on one host, so their sum is a
// loose bound. The reference column has that sum host by host, under the normalisers that requests usually have. Its
// summaries are tight, and only what a request's own normalisers differ by is left to the separate columns.
import { termAt, termCount } from './terms';
import { firstHost, highOf, put, slots, summarise } from './tree';

/** Moving by a fixed share towards each request's slope finds the median, which odd requests do not disturb. */
const STEP: f64 = 1 + 1.0 / 512;
const DRIFT: f64 = 1.0 / 128;
/** Rewriting the column costs a little for each slot, so it waits for a request for this many slots. */
const SLOTS_PER_REQUEST = 8;

export let reference: usize = 0;
let hostTerms: i32 = 0;
let requestsToWait: i32 = 0;

export function placeReference(column: usize, termsOfHosts: i32): void {
  reference = column;
  hostTerms = termsOfHosts;
}

function referenceAt(entry: i32): f64 {
  let sum: f64 = 0;
  for (let index = 0; index < hostTerms; index++) {
    const term = termAt(index);
    if (!term.isInReference) continue;
    const multiplier = term.multipliers == 0 ? term.multiplier : highOf(term.multipliers, entry);
    sum += multiplier * term.referenceSlope * highOf(term.values, entry);
  }
  return sum;
}

/** To be called when a host's values have changed. */
export function refreshReference(slot: i32): void {
  put(reference, slot, referenceAt(firstHost + slot));
}

/** To be called when a request's ranges are known. */
export function followRequest(): void {
  let hasDrifted = false;
  for (let index = 0; index < termCount; index++) {
    const term = termAt(index);
    if (!term.isInReference || term.range == 0) continue;
    const slope = 1 / term.range;
    // Steps would take too long to find a slope that is this far off.
    if (!(term.usualSlope > slope / 64 && term.usualSlope < slope * 64)) term.usualSlope = slope;
    else term.usualSlope *= slope > term.usualSlope ? STEP : 1 / STEP;
    hasDrifted = hasDrifted || abs(term.usualSlope - term.referenceSlope) > DRIFT * term.usualSlope;
  }
  if (requestsToWait > 0) requestsToWait--;
  else if (hasDrifted) {
    rewriteReference();
    requestsToWait = slots / SLOTS_PER_REQUEST;
  }
}

export function rewriteReference(): void {
  for (let index = 0; index < hostTerms; index++) termAt(index).referenceSlope = termAt(index).usualSlope;
  for (let entry = firstHost; entry < firstHost + slots; entry++) {
    store<f64>(reference + <usize>(entry << 3), referenceAt(entry));
  }
  summarise(reference, 0, slots);
}
