// The statements of the PostgreSQL store. service/election.ts argues why they are enough.
import { LEASE_MS, RENEW_MS } from './store.js';

export const HAS_TABLES = `SELECT to_regclass('billet_lease') IS NOT NULL AS found`;

/** One transaction. The lock is there because IF NOT EXISTS does not hold against a concurrent CREATE. */
export const CREATE_TABLES = `
  SELECT pg_advisory_xact_lock(hashtext('billet_lease'));
  CREATE TABLE IF NOT EXISTS billet_records (
    shelf smallint, key bigint, bytes bytea NOT NULL, PRIMARY KEY (shelf, key));
  CREATE TABLE IF NOT EXISTS billet_lease (
    epoch bigint NOT NULL, session bigint NOT NULL, address text NOT NULL, expires timestamptz NOT NULL);
  -- Compressing a record would hold up its commit, and it is soon deleted.
  ALTER TABLE billet_records ALTER bytes SET STORAGE EXTERNAL;
  INSERT INTO billet_lease SELECT 0, 0, '', '-infinity' WHERE NOT EXISTS (SELECT FROM billet_lease)`;

/** Settings that billet relies on, whatever the server's defaults are or become. */
export const SETTINGS = `
  SELECT pg_is_in_recovery() AS standby,
    -- A plan that was made while the table was small would go on scanning all of it for each commit.
    set_config('enable_seqscan', 'off', false),
    set_config('jit', 'off', false),
    set_config('default_transaction_isolation', 'read committed', false),
    set_config('synchronous_commit', replace(current_setting('synchronous_commit'), 'off', 'on'), false)`;

/** A session holds this lock until it ends, which is how others tell at once that a leader has died. */
export const MARK_SESSION = `SELECT pg_advisory_lock($1)`;

const IS_HELD = `expires > clock_timestamp() AND NOT pg_try_advisory_xact_lock_shared(session)`;
const NEW_EXPIRY = `clock_timestamp() + interval '${LEASE_MS} ms'`;

export const HOLDER = `SELECT address FROM billet_lease WHERE ${IS_HELD}`;

/**
 * A client that froze between a statement and its commit would keep the lease's row locked for ever. The two views
 * are read one after the other, so without the age, one that has only just committed could be taken for frozen.
 */
export const END_STALLED_SESSIONS = `
  SELECT pg_terminate_backend(pid) FROM pg_locks JOIN pg_stat_activity USING (pid)
  WHERE relation = 'billet_lease'::regclass AND datname = current_database() AND usename = session_user
    AND mode IN ('RowShareLock', 'RowExclusiveLock') AND wait_event = 'ClientRead'
    AND xact_start < clock_timestamp() - interval '${RENEW_MS} ms'`;

export const TAKE_LEASE = `
  UPDATE billet_lease SET epoch = epoch + 1, session = $1, address = $2, expires = ${NEW_EXPIRY}
  WHERE epoch = (SELECT epoch FROM billet_lease WHERE NOT (${IS_HELD}) FOR UPDATE SKIP LOCKED)
  RETURNING epoch`;

/** Gives a row if the epoch is still $1. It locks nothing, so it waits for no disk. */
export const CHECK = `SELECT FROM billet_lease WHERE epoch = $1`;

// The values come as one binary parameter, since the driver sends an array of them as hexadecimal text. Rows to
// delete are looked up one by one, since a join might be planned to read them all.
const writeIf = (fence: string) => `
  WITH fence AS (${fence}),
  changes AS (
    SELECT change.* FROM fence,
      unnest($2::smallint[], $3::bigint[], $4::int[], $5::int[]) AS change (shelf, key, start, size)),
  puts AS (
    INSERT INTO billet_records
    SELECT shelf, key, substring($6::bytea FROM start + 1 FOR size) FROM changes WHERE size IS NOT NULL
    ON CONFLICT (shelf, key) DO UPDATE SET bytes = excluded.bytes),
  deletes AS (
    DELETE FROM billet_records WHERE ctid = ANY (ARRAY(
      SELECT (SELECT ctid FROM billet_records WHERE shelf = changes.shelf AND key = changes.key)
      FROM changes WHERE size IS NULL)))
  SELECT FROM fence`;

/** Each gives a row, and makes its changes, if the epoch is still $1. A takeover cannot pass its lock. */
export const WRITE = writeIf(`${CHECK} FOR SHARE`);
export const WRITE_AND_RENEW = writeIf(
  `UPDATE billet_lease SET expires = ${NEW_EXPIRY} WHERE epoch = $1 RETURNING epoch`,
);

const firstRow = (from: string) =>
  `SELECT key, bytes FROM billet_records WHERE shelf = $1 AND key >= ${from} ORDER BY key LIMIT 1`;

export const READ = `
  WITH RECURSIVE page AS (
    SELECT key, bytes, length(bytes)::float8 AS total FROM (${firstRow('$2')}) AS head
    UNION ALL
    SELECT later.key, later.bytes, total + length(later.bytes)
    FROM page, LATERAL (${firstRow('page.key + 1')}) AS later WHERE total < $3)
  SELECT key, bytes FROM page ORDER BY key`;

export const KEYS = `SELECT key FROM billet_records WHERE shelf = $1 AND key >= $2 ORDER BY key LIMIT $3`;
