import assert from 'node:assert/strict';
import { once } from 'node:events';
import { createServer } from 'node:http';
import { test } from 'node:test';
import { Keystone, KEYSTONE_LIMITS } from '../../src/placement/keystone.js';
import { Access } from '../../src/server/access.js';
import { placementMount } from '../../src/server/placement-mount.js';
import { uuid, writeOf } from '../placement/support.js';
import { scratchFolder } from '../support/daemon.js';
import { daemonFor, daemonWithTokens } from './in-process.js';
import { ask, quiet, TRANSPORTS } from './support.js';

const send = ({ http }, method, path, token, body = undefined, headers = {}) =>
  ask(`${http}/placement${path}`, {
    method,
    body: body && JSON.stringify(body),
    headers: {
      'x-auth-token': token,
      'openstack-api-version': 'placement latest',
      'content-type': 'application/json',
      ...headers,
    },
  });

for (const transport of TRANSPORTS) {
  test(`${transport}: a claim is on disk when it is answered, and history has who made it`, async (t) => {
    const options = { transport, placement: { mode: 'noauth2' }, data: scratchFolder() };
    const first = await daemonFor(t, options);
    const [a] = (await send(first, 'GET', '/resource_providers?name=a', 'admin')).resource_providers;
    const claimed = await send(
      first,
      'PUT',
      `/allocations/${uuid(1)}`,
      'ann',
      writeOf({ [a.uuid]: { VCPU: 2 } }),
      { 'x-roles': 'admin' },
    );
    assert.deepEqual([claimed.status, first.service.durableRevision], [204, first.service.engine.revision]);
    const before = await send(first, 'GET', `/allocations/${uuid(1)}`, 'admin');
    const [{ op, by, type }] = (await first.service.call('history', { instance: uuid(1) })).result.events;
    assert.deepEqual([op, by, type], ['placement', 'ann', 'placed']);
    await first.close();
    const second = await daemonFor(t, options);
    assert.equal((await send(second, 'GET', `/allocations/${uuid(1)}`, 'admin')).body, before.body);
    assert.equal(
      (await send(second, 'GET', '/traits', 'admin', undefined, { host: 'rebound.example' })).status,
      403,
    );
  });
}

test('the API is off unless it is asked for', async (t) => {
  assert.equal((await send(await daemonFor(t), 'GET', '', 'admin')).status, 404);
});

test("billet's own tokens read with the role read, and write with admin", async (t) => {
  const daemon = await daemonWithTokens(t, { placement: { mode: 'token' } });
  const statuses = async (name) => [
    (await send(daemon, 'GET', '/traits', `secret-${name}`)).status,
    (await send(daemon, 'PUT', '/traits/CUSTOM_A', `secret-${name}`)).status,
  ];
  const found = await Promise.all(['admin', 'read', 'schedule', 'bound', 'nobody'].map(statuses));
  assert.deepEqual(found, [
    [200, 201],
    [200, 403],
    [403, 403],
    [403, 403],
    [401, 401],
  ]);
});

const badStarts = [
  ['noauth2 beyond loopback', { mode: 'noauth2' }, /only on loopback/],
  ['token with no tokens', { mode: 'token' }, /--tokens/],
  ['keystone with no address', { mode: 'keystone' }, /--keystone-url/],
  ['keystone with a bad address', { mode: 'keystone', keystoneUrl: 'keystone:5000' }, /http or https/],
];

for (const [name, auth, message] of badStarts) {
  test(`a daemon does not start with ${name}`, () => {
    const address = '192.0.2.1';
    const access = new Access({ host: address, address }, { allowAnonymous: true });
    assert.throws(() => placementMount(auth, { address, access, log: quiet }), message);
  });
}

/** A token is `ROLE` or `ROLE/SECONDS_LEFT`. */
async function fakeKeystone(t) {
  const asked = [];
  const server = createServer(({ headers }, response) => {
    const [role, seconds = 3600] = headers['x-subject-token'].split('/');
    asked.push(role);
    const expires_at = new Date(Date.now() + seconds * 1000).toISOString();
    const token = { expires_at, user: { id: 'u' }, project: { id: 'p' }, roles: [{ name: role }] };
    response.writeHead({ bad: 401, broken: 500 }[role] ?? 200).end(JSON.stringify({ token }));
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  t.after(() => server.close().closeAllConnections());
  return { asked, keystoneUrl: `http://127.0.0.1:${server.address().port}/v3/` };
}

test("Keystone's roles decide, and a Keystone that fails lets nobody in", async (t) => {
  const { keystoneUrl } = await fakeKeystone(t);
  const daemon = await daemonFor(t, { placement: { mode: 'keystone', keystoneUrl } });
  const calls = [
    ['admin', '/traits'],
    ['reader', '/traits'],
    ['reader', '/usages?project_id=p'],
    ['bad', '/traits'],
    ['broken', '/traits'],
  ];
  const answers = await Promise.all(
    calls.map(([token, path]) => send(daemon, 'GET', path, token, undefined, { 'x-roles': 'admin' })),
  );
  assert.deepEqual(
    answers.map(({ status }) => status),
    [200, 403, 200, 401, 503],
  );
  assert.match(answers[3].headers['www-authenticate'], /^Keystone uri=/);
});

test('a token is checked once, until it expires or is pushed out of the cache', async (t) => {
  const { asked, keystoneUrl } = await fakeKeystone(t);
  const keystone = new Keystone(keystoneUrl, assert.fail, { ...KEYSTONE_LIMITS, cachedTokens: 2 });
  await Promise.all(['a', 'a'].map((token) => keystone.callerOf(token)));
  for (const token of ['a', 'old/0', 'old/0', 'b', 'b', 'a']) await keystone.callerOf(token);
  assert.deepEqual(asked, ['a', 'old', 'old', 'b', 'a']);
});
