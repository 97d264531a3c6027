// Messages that are joined from pieces encoded earlier. Watchers are given the very same event objects, so each is
// encoded once. A long result is encoded in steps, before its reply is due.
import type { WatchEvent } from '../model/results.js';
import { encode } from '../wire/codec.js';
import { encodeInPieces, listHead } from '../wire/long-lists.js';

function remembering<T>(encoder: (event: WatchEvent) => T): (event: WatchEvent) => T {
  const known = new WeakMap<WatchEvent, T>();
  return (event) => {
    let encoded = known.get(event);
    if (encoded === undefined) known.set(event, (encoded = encoder(event)));
    return encoded;
  };
}

const packed = remembering(encode);
const inJson = remembering((event) => JSON.stringify(event));

const prepared = new WeakMap<object, Buffer[]>();

/** Does most of the work of `encodeFrame` for a reply with this result. */
export function* prepareResult(result: object): Generator<undefined, void, void> {
  prepared.set(result, yield* encodeInPieces(result));
}

/** Any message that a WebSocket carries. */
export function encodeFrame(message: { events?: WatchEvent[]; result?: object }): Buffer {
  const { events, result } = message;
  if (events) return joined(message, 'events', [listHead(events.length), ...events.map(packed)]);
  const pieces = result && prepared.get(result);
  return pieces ? joined(message, 'result', pieces) : encode(message);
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
