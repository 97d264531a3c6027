import { parentPort } from 'node:worker_threads';
import type { NumberedTexts } from '../fleet/claims/text-pool.js';
import type { Draft } from '../store/record-draft.js';
import { RecordEncoder } from '../store/record-encoder.js';

/** The texts come first. Only a message with a draft is answered. */
export interface RecordTask {
  readonly texts: NumberedTexts;
  readonly draft?: Draft;
  readonly key?: number;
}

const encoder = new RecordEncoder();
const port = parentPort!;

port.on('message', ({ texts, draft, key }: RecordTask) => {
  encoder.learn(texts);
  if (draft === undefined) return;
  const bytes = new Uint8Array(encoder.encode(draft, key!));
  port.postMessage(bytes, [bytes.buffer]);
});
port.postMessage('ready');
