import { PROTOCOL_VERSION, type Op } from '../calls.js';
import { OP_ROLES } from '../roles.js';
import { Definitions, type JsonSchema } from './definitions.js';
import { BODIES, PARTS, titled } from './names.js';

/** `unwatch` needs a WebSocket. */
const SUMMARIES: Record<Exclude<Op, 'unwatch'>, string> = {
  hello: "The daemon's version, role and limits",
  apply: 'Add or replace hosts, aggregates, flavors, images, server groups and datasets',
  patch: 'Change some fields of one object',
  remove: 'Remove objects by name',
  list: 'A page of the objects of one kind, with their use',
  heartbeat: 'Report that hosts are alive, and what they have',
  schedule: 'Choose and claim hosts for a batch of requests',
  release: "Give up guests' claims",
  confirm: 'Keep holds, and end moves on their destination',
  revert: 'Drop holds, and end moves on their source',
  allocations: "A page of guests' claims",
  explain: "Each filter's count and each weigher's score for a request",
  capacity: 'How many more such guests fit',
  adopt: 'Record guests that already run',
  move: 'Claim a destination for a guest',
  retry: 'Move a guest that failed to build to another host',
  plan: 'The moves that would drain some hosts',
  start_plan: "Disable a plan's hosts and open its moves",
  watch: 'The changes after a revision, waiting for some if asked to',
};

/** The ops as HTTP serves them. */
export function openApi(): JsonSchema {
  const definitions = new Definitions({ ...PARTS, ...BODIES }, '#/components/schemas/');
  const json = (name: string) => ({ 'application/json': { schema: definitions.refer(name) } });
  const paths = Object.entries(SUMMARIES).map(([op, summary]) => {
    const responses = {
      200: {
        description: 'Done. The entries of a batch may have failed.',
        content: json(`${titled(op)}Reply`),
      },
      default: { $ref: '#/components/responses/Error' },
    };
    const requestBody = { required: true, content: json(`${titled(op)}Arguments`) };
    const description = `Roles that may call it: ${[...OP_ROLES[op as Op], 'admin'].join(', ')}.`;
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
