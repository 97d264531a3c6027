import { encodeFrame, prepareResult } from '../../src/server/encoded-messages.js';

/** A reply as a socket sends it, and how often its encoding paused. */
export function preparedFrame(op, reply) {
  const work = prepareResult(op, reply.result);
  for (let steps = 0; ; steps++) {
    const { done, value } = work.next();
    if (done) return { frame: encodeFrame({ ...reply, result: value }), steps };
  }
}
