/** What a token may do. Each op's descriptor lists the roles that may call it. */
export const ROLES = ['read', 'schedule', 'host', 'admin'] as const;
export type Role = (typeof ROLES)[number];
