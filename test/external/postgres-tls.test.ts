// TLS settings mean what they mean to psql, which is asked too.
import assert from 'node:assert/strict';
import { execFile, execFileSync } from 'node:child_process';
import { chownSync, copyFileSync, mkdirSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { after, test } from 'node:test';
import { promisify } from 'node:util';
import { PostgresSession } from '../../src/store/postgres-session.js';
import { directory } from '../formats/support.js';
import { query, startPostgres } from '../support/postgres.js';

const postgres = await startPostgres();
after(postgres.close);

function selfSigned(folder, name, commonName) {
  const [cert, key] = ['crt', 'key'].map((ending) => join(folder, `${name}.${ending}`));
  const request = 'req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 1'.split(' ');
  execFileSync('openssl', [...request, '-subj', `/CN=${commonName}`, '-out', cert, '-keyout', key], {
    stdio: 'pipe',
  });
  chownSync(key, statSync(folder).uid, statSync(folder).gid);
  return { cert, key };
}
const { cert: ROOT } = selfSigned(postgres.folder, 'server', '127.0.0.1');
const { cert: OTHER } = selfSigned(directory, 'other', 'other');
const client = selfSigned(directory, 'client', 'billet');
copyFileSync(client.cert, join(postgres.folder, 'clients.crt'));
const HOME = join(directory, 'home');
mkdirSync(join(HOME, '.postgresql'), { recursive: true });
copyFileSync(ROOT, join(HOME, '.postgresql/root.crt'));

const [ANY, TLS, PLAIN, CERT] = [
  await postgres.database(),
  await postgres.database(),
  await postgres.database(),
  await postgres.database(),
];
const SQL = 'SELECT ssl FROM pg_stat_ssl WHERE pid = pg_backend_pid()';

/** Whether billet's connection is encrypted, or why there is none. */
async function connecting(url, env = {}) {
  const before = process.env;
  process.env = { HOME: directory, ...env };
  const session = new PostgresSession(url, { reconnects: false });
  const outcome = await session.query({ text: SQL }).then(
    ([{ ssl }]) => ssl,
    ({ message }) => message,
  );
  session.close();
  process.env = before;
  return outcome;
}
const withoutTls = [await connecting(ANY), await connecting(`${ANY}?sslmode=require`)];

for (const setting of ['ssl = on', "ssl_ca_file = 'clients.crt'"])
  await query(ANY, `ALTER SYSTEM SET ${setting}`);
const rules = [
  ['host', ANY, 'trust'],
  ['hostssl', TLS, 'trust'],
  ['hostnossl', PLAIN, 'trust'],
  ['hostssl', CERT, 'cert'],
];
writeFileSync(
  join(postgres.folder, 'pg_hba.conf'),
  rules
    .map(([kind, url, method]) => `${kind} ${url.split('/').at(-1)} all 127.0.0.1/32 ${method}\n`)
    .join(''),
);
await postgres.restart();

test('a server without TLS is used, unless TLS is required', () => {
  assert.equal(withoutTls[0], false);
  assert.match(withoutTls[1], /does not support SSL/);
});

const byName = ANY.replace('127.0.0.1', 'localhost');
const cases = [
  ['no setting', ANY, {}, true],
  ['no setting, where TLS is barred', PLAIN, {}, false],
  ['disable', `${TLS}?sslmode=disable`, {}, /no pg_hba.conf entry/],
  ['allow', `${ANY}?sslmode=allow`, {}, false],
  ['allow, where TLS is needed', `${TLS}?sslmode=allow`, {}, true],
  ['require', `${ANY}?application_name=a&sslmode=require`, {}, true],
  ['require, by a variable', ANY, { PGSSLMODE: 'require' }, true],
  ['require, where TLS is barred', `${PLAIN}?sslmode=require`, {}, /no pg_hba.conf entry/],
  ['require, with the wrong root', `${ANY}?sslmode=require`, { PGSSLROOTCERT: OTHER }, /self.signed/],
  ['verify-ca, under another name', `${byName}?sslmode=verify-ca&sslrootcert=${ROOT}`, {}, true],
  [
    'verify-full, under another name',
    `${byName}?sslmode=verify-full&sslrootcert=${ROOT}`,
    {},
    /sslmode=verify-ca/,
  ],
  ['verify-full, by variables', ANY, { PGSSLMODE: 'verify-full', PGSSLROOTCERT: ROOT }, true],
  ['verify-full, with the root in its usual place', `${ANY}?sslmode=verify-full`, { HOME }, true],
  ['verify-full, with no root', `${ANY}?sslmode=verify-full`, {}, /in sslrootcert or PGSSLROOTCERT/],
  ['a URL over a variable', `${ANY}?sslmode=disable`, { PGSSLMODE: 'require' }, false],
  ["a client's certificate", CERT, { PGSSLCERT: client.cert, PGSSLKEY: client.key }, true],
  ["no client's certificate", `${CERT}?sslmode=require`, {}, /valid client certificate/],
  ['a misspelt mode', `${ANY}?sslmode=required`, {}, /sslmode must be/],
];
for (const [name, url, env, expected] of cases) {
  test(`as psql: ${name}`, async (t) => {
    const onWarning = t.mock.fn();
    process.on('warning', onWarning);
    t.after(() => process.off('warning', onWarning));
    const outcome = await connecting(url, env);
    const options = { env: { PATH: process.env.PATH, HOME: directory, ...env } };
    const ofPsql = await promisify(execFile)('psql', ['-XAtw', '-c', SQL, url], options).then(
      ({ stdout }) => stdout.trim() === 't',
      () => 'refused',
    );
    if (expected instanceof RegExp) assert.match(outcome, expected);
    else assert.equal(outcome, expected);
    assert.equal(ofPsql, expected instanceof RegExp ? 'refused' : expected);
    // Node would print one amid the JSON lines of the log.
    assert.equal(onWarning.mock.callCount(), 0);
  });
}

test('a root certificate that is named but missing is an error, where psql would trust any server', async () => {
  assert.match(
    await connecting(`${ANY}?sslmode=require&sslrootcert=/no/such.crt`),
    /no such file.*such\.crt/,
  );
});
