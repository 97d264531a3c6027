/** What a token may do. Each op's descriptor lists the roles that may call it. */
export const ROLES = ['read', 'schedule', 'groups', 'adopt', 'sync', 'host', 'nova', 'admin'] as const;
export type Role = (typeof ROLES)[number];

/** Any other role would reach beyond the host, so the token would not be what it seems. */
export function bindingProblem(roles: readonly Role[]): string | undefined {
  const isAgent = roles.includes('host') && roles.every((role) => role === 'host' || role === 'sync');
  return isAgent
    ? undefined
    : 'a token that is bound to a host must have the role host and no other but sync';
}
