// The rights that depend on a call's arguments. These have not been validated yet, so they may be anything.
import type { Op } from '../model/ops.js';
import type { Role } from '../model/roles.js';

export type Fields = Readonly<Record<string, unknown>>;

interface Restriction {
  /** It has the op only in part. */
  readonly role: Role;
  /** Names the call if it goes beyond that part. */
  beyond(args: Fields): string | false;
}

const isGiven = (value: unknown) => value !== undefined && value !== null;
const isOfClaims = (kinds: unknown) => Array.isArray(kinds) && kinds.every((kind) => kind === 'allocations');
const hasOnlyGroups = (byKind: unknown) =>
  Object.entries(byKind ?? {}).every(([kind, list]) => kind === 'server_groups' || !isGiven(list));

const groupsOnly = (op: Op, isOfGroups: (args: Fields) => boolean): Restriction => ({
  role: 'groups',
  beyond: (args) => !isOfGroups(args) && `${op} of more than server_groups`,
});

export const RESTRICTIONS: Partial<Record<Op, Restriction>> = {
  apply: groupsOnly('apply', ({ fleet }) => hasOnlyGroups(fleet)),
  remove: groupsOnly('remove', hasOnlyGroups),
  patch: groupsOnly('patch', ({ kind }) => kind === 'server_groups'),
  list: groupsOnly('list', ({ kind }) => kind === 'server_groups'),
  heartbeat: { role: 'host', beyond: ({ register }) => register === true && 'registering any host' },
  allocations: { role: 'schedule', beyond: ({ host }) => isGiven(host) && 'allocations by host' },
  watch: {
    role: 'schedule',
    beyond({ host, kinds }) {
      if (isGiven(host)) return 'a watch by host';
      return !isOfClaims(kinds) && 'a watch of more than kinds: ["allocations"]';
    },
  },
};

interface BoundOp {
  /** Whether the call asks for nothing beyond the host. */
  keepsTo(host: string, args: Fields): boolean;
  /** The arguments that it has unless it gives them. */
  implied(host: string): Fields;
  /** The role that it takes, if `host` is not enough. */
  readonly role?: Role;
}

const ANY_CALL: BoundOp = { keepsTo: () => true, implied: () => ({}) };

/** All that a token may call if it is bound to a host. */
export const BOUND_OPS: Partial<Record<Op, BoundOp>> = {
  hello: ANY_CALL,
  unwatch: ANY_CALL,
  heartbeat: {
    // What has no name is left for validation to refuse.
    keepsTo: (host, { hosts }) =>
      !Array.isArray(hosts) || hosts.every((report: Fields | null) => (report?.name ?? host) === host),
    implied: () => ({ register: true }),
  },
  allocations: {
    keepsTo: (host, args) => (args.host ?? host) === host,
    implied: (host) => ({ host }),
  },
  sync: {
    keepsTo: (host, args) => (args.host ?? host) === host,
    implied: (host) => ({ host }),
    role: 'sync',
  },
  watch: {
    keepsTo: (host, args) => (args.host ?? host) === host && (!isGiven(args.kinds) || isOfClaims(args.kinds)),
    implied: (host) => ({ host, kinds: ['allocations'] }),
  },
};
