// Placement's API on two daemons that share a PostgreSQL database.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { uuid, writeOf } from '../placement/support.js';
import { ask, until } from '../server/support.js';
import { spawnDaemon } from '../support/daemon.js';
import { startPostgres } from '../support/postgres.js';

const HOST = uuid(1);
const headers = {
  'x-auth-token': 'admin',
  'openstack-api-version': 'placement latest',
  'content-type': 'application/json',
};
const send = ({ http }, method, path, body = undefined) =>
  ask(`${http}/placement${path}`, { method, headers, body });
const claim = (daemon, guest) =>
  send(daemon, 'PUT', `/allocations/${guest}`, writeOf({ [HOST]: { VCPU: 1 } }));
const comesToLead = ({ http }) =>
  until(async () => (await ask(`${http}/leaderz`, { method: 'GET' })).status === 200);

test('only the leader grants a claim, and a deposed one cannot grant the last vCPU again', async (t) => {
  const postgres = await startPostgres();
  const daemons = [];
  t.after(() => Promise.all(daemons.map((each) => each.stop('SIGKILL'))).then(postgres.close));
  const flags = ['--store', await postgres.database(), '--placement-auth', 'noauth2'];
  const inventory = { VCPU: { total: 2, allocation_ratio: 1 } };
  daemons.push(await spawnDaemon({ flags, fleet: { hosts: [{ name: 'a', uuid: HOST, inventory }] } }));
  await comesToLead(daemons[0]);
  daemons.push(await spawnDaemon({ flags }));
  const [old, next] = daemons;
  const [BEFORE, AFTER, REFUSED] = [2, 3, 4].map(uuid);

  assert.equal((await claim(next, REFUSED)).status, 503);
  assert.equal((await claim(old, BEFORE)).status, 204);
  old.child.kill('SIGSTOP');
  await comesToLead(next);
  assert.equal((await claim(next, AFTER)).status, 204);
  const late = claim(old, REFUSED);
  old.child.kill('SIGCONT');
  assert.equal((await late).status, 503);
  const { allocations } = await send(next, 'GET', `/resource_providers/${HOST}/allocations`);
  assert.deepEqual(Object.keys(allocations).sort(), [BEFORE, AFTER]);
});
