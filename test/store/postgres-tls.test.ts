// The forms that psql does not know, or that billet takes more strictly. test/external has the rest.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { fileURLToPath } from 'node:url';
import { connectionAttempts } from '../../src/store/postgres-tls.js';

const FILE = encodeURIComponent(fileURLToPath(import.meta.url));
const kindOf = ({ ssl }) => (!ssl ? 'plain' : ssl.rejectUnauthorized ? 'verified' : 'encrypted');

const cases = [
  ['db/main', 'encrypted,plain'],
  ['db/main?ssl=true', 'verified'],
  ['db/main?ssl=0', 'plain'],
  ['db/main?sslmode=no-verify', 'encrypted'],
  ['db/main?sslmode=require&uselibpqcompat=true', 'encrypted'],
  ['db/main?sslmode=verify-ca', 'verified'],
  ['db/main?sslrootcert=system', 'verified'],
  ['db/main?sslnegotiation=direct', 'verified'],
  [`db/main?sslrootcert=${FILE}`, 'verified'],
  ['/main?host=/run/postgresql&sslmode=require', 'plain'],
];
for (const [place, expected] of cases) {
  test(`TLS: ${place.split('%')[0]} is ${expected}`, () => {
    const attempts = connectionAttempts(`postgres://billet@${place}`, { HOME: '/nowhere' });
    assert.equal(attempts.map(kindOf).join(), expected);
  });
}

test('the driver gets every other parameter as it was written', () => {
  const [{ connectionString }] = connectionAttempts(
    'postgres://db/main?options=-c%20a%3Db&sslmode=require&a=?',
    {},
  );
  assert.equal(connectionString, 'postgres://db/main?options=-c%20a%3Db&a=?');
});
