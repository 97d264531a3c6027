// Who may call what. docs/security.md gives the reasons.
import type { Op } from './calls.js';

export const ROLES = ['read', 'schedule', 'host', 'admin'] as const;
export type Role = (typeof ROLES)[number];

/** The roles that may call each op, beside `admin`, which may call all. */
export const OP_ROLES: Record<Op, readonly Exclude<Role, 'admin'>[]> = {
  hello: ['read', 'schedule', 'host'],

  list: ['read'],
  explain: ['read'],
  capacity: ['read'],
  plan: ['read'],

  allocations: ['read', 'schedule'],
  watch: ['read', 'schedule'],
  unwatch: ['read', 'schedule'],

  schedule: ['schedule'],
  release: ['schedule'],
  confirm: ['schedule'],
  revert: ['schedule'],
  move: ['schedule'],
  retry: ['schedule'],

  heartbeat: ['host'],

  apply: [],
  patch: [],
  remove: [],
  adopt: [],
  start_plan: [],
};
