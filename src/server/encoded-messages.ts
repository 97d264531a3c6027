// Messages that are joined from pieces encoded earlier. Watchers are given the very same event objects, so each is
// encoded once. A batch's outcomes and a long result are encoded in steps as soon as they are known, while they
// are still in the cache. Only bytes then wait for the commit.
import type { Outcome, WatchEvent } from '../model/results.js';
import { encode } from '../wire/codec.js';
import { encodeInPieces, hasLongList, listHead } from '../wire/long-lists.js';
import { encodeOutcomes } from '../wire/outcome-writer.js';

function remembering<T>(encoder: (event: WatchEvent) => T): (event: WatchEvent) => T {
  const known = new WeakMap<WatchEvent, T>();
  return (event) => {
    let form = known.get(event);
    if (form === undefined) known.set(event, (form = encoder(event)));
    return form;
  };
}

const packed = remembering(encode);
const inJson = remembering((event) => JSON.stringify(event));

class EncodedResult {
  constructor(readonly pieces: Buffer[]) {}
}

/** Does most of the work of `encodeFrame`, if the result is a batch's or is long. */
export function prepareResult(
  op: string,
  result: unknown,
): Generator<undefined, EncodedResult, void> | undefined {
  if (op === 'schedule') return encoded(encodeOutcomes(result as Outcome[]));
  return hasLongList(result) ? encoded(encodeInPieces(result)) : undefined;
}

function* encoded(steps: Generator<undefined, Buffer[], void>): Generator<undefined, EncodedResult, void> {
  return new EncodedResult(yield* steps);
}

/** Any message that a WebSocket carries. */
export function encodeFrame(message: { events?: WatchEvent[]; result?: object }): Buffer {
  const { events, result } = message;
  if (events) return joined(message, 'events', [listHead(events.length), ...events.map(packed)]);
  return result instanceof EncodedResult ? joined(message, 'result', result.pieces) : encode(message);
}

/** A message in which `pieces` stand for the value of one field. */
function joined(message: object, field: string, pieces: Buffer[]): Buffer {
  const others = Object.entries(message).filter(([key]) => key !== field);
  // An empty list is one byte, and here the last.
  const head = encode(Object.fromEntries([...others, [field, []]])).subarray(0, -1);
  return Buffer.concat([head].concat(pieces));
}

/** The body of a reply to `watch` over HTTP. */
export function watchReplyJson(
  revision: number,
  { events, next }: { events: WatchEvent[]; next: number },
): string {
  return `{"revision":${revision},"result":{"events":[${events.map(inJson).join(',')}],"next":${next}}}`;
}
