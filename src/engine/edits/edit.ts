import type { FleetObject, Kind } from '../../model/fleet.js';

/** A put or, without a value, a delete. `path` is where the call gave it. */
export interface Edit<K extends Kind = Kind> {
  readonly kind: K;
  readonly key: string;
  readonly value: FleetObject<K> | undefined;
  readonly path: string;
  /** It comes from the host's own heartbeat. */
  readonly isReport?: boolean;
  /** It says what is already so, and stands even if it breaks a promise to a guest. */
  readonly isFact?: boolean;
}

export type EditsOf<K extends Kind> = ReadonlyMap<string, Edit<K>>;
