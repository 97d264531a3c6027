// How billet has fared as Nova's scheduler: what `GET /nova/status` gives, and the metrics count.

/** Why Nova decided alone. Under `no_valid_host` it found no host either. */
export const FALLBACK_REASONS = [
  'unreachable',
  'timeout',
  'error',
  'refused',
  'rejected',
  'no_valid_host',
] as const;
export type FallbackReason = (typeof FALLBACK_REASONS)[number];

/** How billet's answer compared with Nova's, in shadow mode. */
export const VERDICTS = [
  'agreed',
  'outweighed',
  'not_candidate',
  'billet_refused',
  'nova_refused',
  'error',
] as const;
export type Verdict = (typeof VERDICTS)[number];

/** A disagreement or a fallback. */
export interface NovaIncident {
  at: number;
  kind: Verdict | FallbackReason;
  instance: string;
  flavor?: string;
  /** The host that each chose, if it chose one. */
  nova?: string;
  billet?: string;
  why: string;
}

export interface NovaStatus {
  /** That of the last report. */
  mode?: 'shadow' | 'decide';
  /** Requests that Nova placed on billet's hosts. */
  decisions: number;
  fallbacks: Record<FallbackReason, number>;
  comparisons: Record<Verdict, number>;
  /** Newest first. */
  recent: NovaIncident[];
}
