// The ops that are about a connection or the store, which the engine knows nothing of.
import { OP_NAMES, PROTOCOL_VERSION, SESSION_OPS, type CallId, type Result } from '../model/ops.js';
import { conflict, invalid, notFound, tooLarge } from '../model/errors.js';
import { LIMITS } from '../model/limits.js';
import { compact } from '../model/values.js';
import { validator } from '../model/validate.js';
import { Cursor } from './cursor.js';
import { history } from './history.js';
import type { Work } from '../scheduler/work.js';
import type { Hub, OpenConnection } from './hub.js';
import type { PendingCall } from './pending-call.js';
import { CLOSE_CODES } from './peer.js';
import { poll, Watch } from './watch.js';

type SessionOp = keyof typeof SESSION_OPS;

const validHello = validator(SESSION_OPS.hello.args);
const validStatus = validator(SESSION_OPS.status.args);
const validWatch = validator(SESSION_OPS.watch.args);
const validHistory = validator(SESSION_OPS.history.args);
const validUnwatch = validator(SESSION_OPS.unwatch.args);

export function isSessionOp(op: string): op is SessionOp {
  return Object.hasOwn(SESSION_OPS, op);
}

export function* startSessionOp(
  op: SessionOp,
  call: PendingCall,
  connection: OpenConnection,
  hub: Hub,
): Work<unknown> {
  switch (op) {
    case 'hello':
      return hello(call, connection, hub);
    case 'status':
      return status(call, hub);
    case 'unwatch':
      return unwatch(call, connection);
    case 'history': {
      const query = validHistory(call.args);
      return yield* history(
        hub,
        query,
        query.host === undefined ? undefined : yield* nodesOf(hub, query.host),
      );
    }
    case 'watch': {
      const { after = hub.engine.revision, kinds, host, wait_ms = 0 } = validWatch(call.args);
      const cursor = new Cursor(hub, after, {
        kinds,
        hosts: host === undefined ? host : yield* nodesOf(hub, host),
      });
      return connection.persists ? watch(call, connection, hub, cursor) : yield* poll(hub, cursor, wait_ms);
    }
  }
}

/** A host that is not there yet can be watched. A service's name stands for the nodes that it has now. */
function* nodesOf({ engine }: Hub, host: string): Work<Set<string>> {
  const { items } = yield* engine.start('list', { kind: 'hosts', names: [host], limit: LIMITS.page_items });
  return new Set([host, ...items.map(({ name }) => name)]);
}

function hello({ args }: PendingCall, connection: OpenConnection, hub: Hub): Result<'hello'> {
  const { client } = validHello(args);
  const name = JSON.stringify([connection.peer.gate?.identity, client]);
  if (client !== undefined && name !== connection.name) {
    if (!connection.persists) throw needsConnection('client', 'a client name');
    hub.named.get(name)?.close(CLOSE_CODES.replaced, 'another connection took this client name');
    if (connection.name !== undefined) hub.named.delete(connection.name);
    connection.name = name;
    hub.named.set(name, connection);
  }
  const leader = hub.election?.leader;
  const { default_schedule_zone, host_subset_size, shuffle_best_same_weighed_hosts } = hub.engine.policy;
  return {
    version: hub.version,
    protocol: PROTOCOL_VERSION,
    role: hub.leads ? 'leader' : 'follower',
    ...(leader !== undefined && { leader }),
    features: OP_NAMES,
    limits: { ...LIMITS, ...hub.limits },
    policy: compact({ default_schedule_zone, host_subset_size, shuffle_best_same_weighed_hosts }),
  };
}

function status({ args }: PendingCall, { self, engine, rollCall, reloadError }: Hub): Result<'status'> {
  validStatus(args);
  const others = rollCall ? rollCall.others : [];
  return compact({
    policy: engine.policy,
    policy_digest: self.policy_digest,
    reload_error: reloadError,
    daemons: others && [self, ...others],
    daemons_agree: others?.every(({ policy_digest }) => policy_digest === self.policy_digest),
  });
}

function watch(call: PendingCall, connection: OpenConnection, hub: Hub, cursor: Cursor): Result<'watch'> {
  const { watches } = connection;
  const id = call.id!;
  const key = keyOf(id);
  const most = hub.limits.watches_per_connection;
  if (watches.has(key)) throw conflict('watch_exists', `there is already a watch ${key}`, 'id');
  if (watches.size >= most) throw tooLarge('', `a connection may have at most ${most} watches`);
  const created = new Watch(id, cursor, connection, hub, () => watches.delete(key));
  watches.set(key, created);
  call.afterReply = () => (call.error ? created.end() : created.start());
  return { events: [], next: cursor.place };
}

function unwatch({ args }: PendingCall, connection: OpenConnection): Result<'unwatch'> {
  if (!connection.persists) throw needsConnection('op', 'unwatch');
  const { watch: id } = validUnwatch(args);
  const found = connection.watches.get(keyOf(id));
  if (!found) throw notFound('watch', 'watch', String(id));
  found.end();
  return {};
}

/** An integer is the same id in any width, and never the same as a text. */
const keyOf = (id: CallId) => (typeof id === 'string' ? JSON.stringify(id) : String(id));

function needsConnection(path: string, what: string) {
  return invalid(path, `${what} needs a WebSocket connection`, 'needs_connection');
}
