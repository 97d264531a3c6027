// Who calls, and what Placement's default policy lets them do.
import type { IncomingHttpHeaders } from 'node:http';

export interface PlacementAuth {
  /** Whose tokens callers bring: Keystone's, billet's own, or any text at all. */
  readonly mode: 'keystone' | 'token' | 'noauth2';
  readonly keystoneUrl?: string;
}

export interface Caller {
  /** For history. */
  readonly name: string;
  readonly roles: readonly string[];
  /** Its roles hold for the whole system, and not for one project. */
  readonly isOfSystem: boolean;
  readonly project: string | undefined;
}

export interface Authenticator {
  /** The `www-authenticate` of a refusal. */
  readonly challenge?: string;
  /** Undefined for a token that is not good. It throws a BilletError if it cannot tell. */
  callerOf(token: string, headers: IncomingHttpHeaders): Caller | undefined | Promise<Caller | undefined>;
}

/** Takes a caller at its word: the token is `USER[:PROJECT]`, and headers may give the rest. */
export const NO_AUTH: Authenticator = {
  callerOf(token, headers) {
    const [name = '', project] = token.split(':');
    const header = (key: string) => headers[key] as string | undefined;
    const scope = header('openstack-system-scope');
    return {
      name: name.slice(0, 255),
      roles: header('x-roles')?.split(',') ?? (name === 'admin' ? ['admin'] : []),
      isOfSystem: scope === 'all',
      project: header('x-project-id') ?? (scope ? undefined : project || name),
    };
  },
};

/** `project` is the one that a read is about, if a project's own readers may make it. */
export function isAllowed(caller: Caller, isRead: boolean, project: string | undefined): boolean {
  const has = (role: string) => caller.roles.some((each) => each.trim().toLowerCase() === role);
  if (has('admin')) return true;
  return (
    isRead && has('reader') && (caller.isOfSystem || (project !== undefined && project === caller.project))
  );
}
