// The list of a store's daemons. Each writes its row again and again, so the table need not survive a crash, and a
// write to it waits for no disk or standby.
import type { DaemonStatus } from '../model/results.js';
import type { PostgresSession } from './postgres-session.js';
import { LEASE_MS, type Roll } from './store.js';

const HAS_TABLE = `SELECT FROM pg_class WHERE oid = to_regclass('billet_daemons')`;

/** Daemons on different machines may all listen on 0.0.0.0, so the key has the machine too. */
const CREATE_TABLE = `
  SELECT pg_advisory_xact_lock(hashtext('billet_lease'));
  CREATE UNLOGGED TABLE IF NOT EXISTS billet_daemons (
    machine text, address text, status json NOT NULL, seen timestamptz NOT NULL, PRIMARY KEY (machine, address))`;

const MEET = `
  WITH self AS (
    INSERT INTO billet_daemons VALUES ($1, $2, $3, now())
    ON CONFLICT (machine, address) DO UPDATE SET status = excluded.status, seen = excluded.seen),
  long_gone AS (
    DELETE FROM billet_daemons WHERE seen < now() - interval '1 day' AND (machine, address) <> ($1, $2))
  SELECT status FROM billet_daemons
  WHERE seen > now() - interval '${LEASE_MS} ms' AND (machine, address) <> ($1, $2) ORDER BY address, machine`;

export class PostgresRoll implements Roll {
  private hasTable = false;
  /** A failure costs the session its connection, so a role that may not make the table tries only once. */
  private creation: Promise<unknown> | undefined;

  constructor(
    private readonly session: PostgresSession,
    private readonly machine: string,
  ) {}

  async meet(self: DaemonStatus): Promise<DaemonStatus[]> {
    const { session } = this;
    this.hasTable ||= (await session.query({ text: HAS_TABLE })).length > 0;
    if (!this.hasTable) await (this.creation ??= session.query({ text: CREATE_TABLE }));
    const values = [this.machine, self.address, JSON.stringify(self)];
    const rows = await session.query<{ status: DaemonStatus }>({ text: MEET, values });
    return rows.map(({ status }) => status);
  }
}
