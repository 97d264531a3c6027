import assert from 'node:assert/strict';
import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { inspect } from 'node:util';
import { setTimeout as sleep } from 'node:timers/promises';
import { test } from 'node:test';
import { readAggregates } from '../../src/openstack/catalog.js';
import { Cloud } from '../../src/openstack/cloud.js';
import { scratchFolder } from '../support/daemon.js';
import { MockCloud, PASSWORD } from './mock-cloud.js';

/** The files are the user's own, in ~/.config/openstack. URL stands for the mock's. */
async function open(t, { name = 'c', clouds = '', secure = 'clouds: {}', env = {} }) {
  const mock = await new MockCloud().listen();
  t.after(() => mock.close());
  const HOME = scratchFolder();
  const folder = join(HOME, '.config/openstack');
  mkdirSync(folder, { recursive: true });
  writeFileSync(join(folder, 'clouds.yaml'), clouds.replace('URL', mock.url));
  writeFileSync(join(folder, 'secure.yaml'), secure);
  const sent = [];
  mock.intercept = (_, body) => void (body && sent.push(body.auth));
  const cloud = await Cloud.open(name, {
    env: { HOME, OS_AUTH_URL: `${mock.url}/v3/`, ...env },
    backoffMs: [],
  });
  t.after(() => cloud.close());
  return { mock, cloud, sent };
}

const cloudOf = (auth, more = '') => `clouds:\n  c:\n    ${more}\n    auth: {auth_url: URL, ${auth}}\n`;
const LOGIN = 'username: me, project_name: p';
const domain = { id: 'default' };
const byPassword = {
  identity: { methods: ['password'], password: { user: { name: 'me', domain, password: PASSWORD } } },
  scope: { project: { name: 'p', domain } },
};
const byCredential = {
  identity: { methods: ['application_credential'], application_credential: { id: '0123', secret: PASSWORD } },
};

const good = [
  { what: 'a password', clouds: cloudOf(`${LOGIN}, password: ${PASSWORD}`) },
  {
    what: 'a file from Windows',
    clouds: `\ufeff${cloudOf(`${LOGIN}, password: ${PASSWORD}`).replaceAll('\n', '\r\n')}`,
  },
  {
    what: 'a password in secure.yaml',
    clouds: cloudOf(LOGIN),
    secure: `clouds: {c: {auth: {password: ${PASSWORD}}}}`,
  },
  {
    what: 'a password in a variable',
    clouds: cloudOf(LOGIN),
    env: { OS_PASSWORD: PASSWORD, OS_USERNAME: 'other' },
  },
  {
    what: 'settings that are null',
    clouds: cloudOf(`${LOGIN}, password: ${PASSWORD}, user_id: ~`, 'cacert: null'),
  },
  { what: 'merged maps', clouds: `base: &b {${LOGIN}}\n${cloudOf(`<<: *b, password: ${PASSWORD}`)}` },
  {
    what: 'variables alone',
    name: 'envvars',
    env: { OS_USERNAME: 'me', OS_PASSWORD: PASSWORD, OS_TENANT_NAME: 'p' },
  },
  {
    what: 'an application credential',
    clouds: cloudOf(
      `application_credential_id: 0123, application_credential_secret: ${PASSWORD}`,
      'auth_type: v3applicationcredential',
    ),
    auth: byCredential,
  },
];
for (const { what, auth = byPassword, ...given } of good) {
  test(`clouds: signs in with ${what}`, async (t) => {
    const { cloud, sent } = await open(t, given);
    assert.deepEqual([await readAggregates(cloud), sent], [[], [auth]]);
    assert.ok(!inspect(cloud, { depth: 9 }).includes(PASSWORD));
  });
}

const SECRET = 'hunter2';
const bad = [
  { what: 'an unknown cloud', name: 'd', clouds: cloudOf(LOGIN), says: /has no cloud "d"; it has "c"$/ },
  { what: 'no password', clouds: cloudOf(LOGIN), says: /the cloud has no password/ },
  {
    what: 'a wrong password',
    clouds: cloudOf(`${LOGIN}, password: ${SECRET}`),
    says: /answered 401; check the credential/,
  },
  { what: 'broken YAML', clouds: cloudOf(`password: "${SECRET}`), says: /clouds.yaml:\d: not valid YAML/ },
  { what: 'a password like an alias', clouds: cloudOf(`password: *${SECRET}`), says: /not valid YAML/ },
  { what: 'another kind of file', clouds: `export OS_PASSWORD=${SECRET}`, says: /no map called clouds/ },
  {
    what: 'another way to sign in',
    clouds: cloudOf(LOGIN, 'auth_type: v3oidcpassword'),
    says: /is not supported/,
  },
  {
    what: 'an unknown region',
    clouds: cloudOf(`${LOGIN}, password: ${PASSWORD}`, 'region_name: two'),
    says: /no compute endpoint/,
  },
];
for (const { what, says, ...given } of bad) {
  test(`clouds: ${what} is named, and no secret is`, (t) =>
    assert.rejects(
      open(t, given).then(({ cloud }) => readAggregates(cloud)),
      (error) => (assert.match(error.message, says), !inspect(error).includes(SECRET)),
    ));
}

test('clouds: a token is renewed before it expires, and an old Nova is refused', async (t) => {
  const { mock, cloud, sent } = await open(t, good[0]);
  Object.assign(mock, { tokenLifeMs: 20, version: '2.60' });
  await assert.rejects(readAggregates(cloud), /offers microversion 2.60, and billet needs 2.78/);
  Object.assign(mock, { tokenLifeMs: 60_000, version: '2.93' });
  await sleep(25);
  sent.length = 0;
  await Promise.all([readAggregates(cloud), readAggregates(cloud)]);
  assert.equal(sent.length, 1);
});
