import { PROTOCOL_VERSION } from '../ops.js';
import { Definitions, type JsonSchema } from './definitions.js';
import { FRAMES, PARTS } from './names.js';

/** Any frame of a WebSocket, with a definition for each of its parts. */
export function jsonSchema(): JsonSchema {
  const definitions = new Definitions({ ...PARTS, ...FRAMES }, '#/$defs/');
  for (const name of Object.keys(FRAMES)) definitions.refer(name);
  return {
    $schema: 'https://json-schema.org/draft/2020-12/schema',
    title: `billet protocol ${PROTOCOL_VERSION}`,
    description: 'One WebSocket frame, decoded from MessagePack.',
    anyOf: ['Call', 'Reply', 'Push'].map((name) => definitions.refer(name)),
    $defs: definitions.used,
  };
}
