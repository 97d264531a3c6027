// Watchers are given the very same event objects, so each is encoded once, and messages are joined from the pieces.
import type { WatchEvent } from '../model/results.js';
import { encode } from '../wire/codec.js';

const ARRAY_32 = 0xdd;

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

/** Any message that a WebSocket carries. */
export function encodeFrame(message: object): Buffer {
  if (!('events' in message)) return encode(message);
  const { events, ...rest } = message as { events: WatchEvent[] };
  // An empty list is one byte, and here the last.
  const head = encode({ ...rest, events: [] }).subarray(0, -1);
  const length = Buffer.of(ARRAY_32, 0, 0, 0, 0);
  length.writeUInt32BE(events.length, 1);
  return Buffer.concat([head, length, ...events.map(packed)]);
}

/** The body of a reply to `watch` over HTTP. */
export function watchReplyJson(
  revision: number,
  { events, next }: { events: WatchEvent[]; next: number },
): string {
  return `{"revision":${revision},"result":{"events":[${events.map(inJson).join(',')}],"next":${next}}}`;
}
