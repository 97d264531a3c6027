import { OP_NAMES, OPS, PROTOCOL_VERSION } from '../ops.js';
import { Definitions, type JsonSchema } from './definitions.js';
import { BODIES, PARTS, titled } from './names.js';

/** The ops as HTTP serves them. */
export function openApi(): JsonSchema {
  const definitions = new Definitions({ ...PARTS, ...BODIES }, '#/components/schemas/');
  const json = (name: string) => ({ 'application/json': { schema: definitions.refer(name) } });
  // `unwatch` needs a WebSocket.
  const paths = OP_NAMES.filter((op) => op !== 'unwatch').map((op) => {
    const { summary, roles } = OPS[op];
    const responses = {
      200: {
        description: 'Done. The entries of a batch may have failed.',
        content: json(`${titled(op)}Reply`),
      },
      default: { $ref: '#/components/responses/Error' },
    };
    const requestBody = { required: true, content: json(`${titled(op)}Arguments`) };
    const description = `Roles that may call it: ${[...roles, 'admin'].join(', ')}.`;
    return [`/v1/${op}`, { post: { operationId: op, summary, description, requestBody, responses } }];
  });
  const failure = { description: 'The call failed as a whole.', content: json('ErrorReply') };
  return {
    openapi: '3.1.0',
    info: {
      title: 'billet',
      version: String(PROTOCOL_VERSION),
      description: 'Places VMs and pods on hosts. Memory is in MiB, disk in GiB and page sizes in KiB.',
    },
    servers: [{ url: 'http://127.0.0.1:7878' }],
    // A daemon that was given no tokens asks for none.
    security: [{ token: [] }, {}],
    paths: Object.fromEntries(paths),
    components: {
      securitySchemes: { token: { type: 'http', scheme: 'bearer' } },
      responses: { Error: failure },
      schemas: definitions.used,
    },
  };
}
