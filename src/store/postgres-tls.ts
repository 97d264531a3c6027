// libpq's TLS settings, as psql takes them. The driver gives `sslmode` other meanings, warns of that outside
// the log, and reads no certificate from the environment, so it is handed the outcome alone.
import { existsSync, readFileSync } from 'node:fs';
import { homedir } from 'node:os';
import { join } from 'node:path';
import { checkServerIdentity, type ConnectionOptions, type PeerCertificate } from 'node:tls';
import pg from 'pg';

/** For each mode, whether each attempt in turn uses TLS. `no-verify` is the driver's own. */
const ATTEMPTS = new Map([
  ['disable', [false]],
  ['allow', [false, true]],
  ['prefer', [true, false]],
  ...['require', 'no-verify', 'verify-ca', 'verify-full'].map((mode): [string, boolean[]] => [mode, [true]]),
]);
const TLS_PARAMETER = /^(ssl(mode|rootcert|cert|key|password|crl|negotiation)?|uselibpqcompat)=/;

/** The ways to connect to a URL, to be tried in order. Certificates are read anew, so they can be replaced. */
export function connectionAttempts(url: string, env = process.env): pg.ClientConfig[] {
  const [place, query = ''] = url.trim().split(/\?(.*)/s);
  const connectionString = `${place}?${query
    .split('&')
    .filter((each) => !TLS_PARAMETER.test(each))
    .join('&')}`;
  const given = new URLSearchParams(query);
  const setting = (name: string) => given.get(name) || env[`PG${name.toUpperCase()}`] || undefined;
  const mode = given.get('sslmode') || modeOf(given, setting);
  const attempts = ATTEMPTS.get(mode);
  if (!attempts) throw new Error('sslmode must be disable, allow, prefer, require, verify-ca or verify-full');
  const isSocket = new pg.Client({ connectionString, ssl: mode !== 'disable' }).host.startsWith('/');
  if (isSocket || mode === 'disable') return [{ connectionString, ssl: false }];

  const file = (name: string, usual: string) => {
    const path = setting(name) ?? join(env.HOME ?? homedir(), '.postgresql', usual);
    return setting(name) || existsSync(path) ? readFileSync(path) : undefined;
  };
  const trustsSystem = setting('sslrootcert') === 'system';
  const ca = trustsSystem ? undefined : file('sslrootcert', 'root.crt');
  const ssl: ConnectionOptions = {
    ca,
    crl: ca && file('sslcrl', 'root.crl'),
    cert: file('sslcert', 'postgresql.crt'),
    key: file('sslkey', 'postgresql.key'),
    passphrase: given.get('sslpassword') ?? undefined,
    rejectUnauthorized:
      mode !== 'no-verify' && (mode.startsWith('verify-') || trustsSystem || ca !== undefined),
    // Anyone can get a certificate from a public authority, so then its name is always checked.
    checkServerIdentity: mode === 'verify-full' || !ca ? checkName : () => undefined,
  };
  const negotiation = { sslnegotiation: setting('sslnegotiation') as pg.ClientConfig['sslnegotiation'] };
  return attempts.map((isTls) => ({ connectionString, ssl: isTls && ssl, ...(isTls && negotiation) }));
}

/** For a URL without `sslmode`. One that asks for TLS in another way never goes without it. */
function modeOf(given: URLSearchParams, setting: (name: string) => string | undefined): string {
  const ssl = given.get('ssl');
  if (ssl) return ssl === 'no-verify' ? ssl : ['0', 'false'].includes(ssl) ? 'disable' : 'verify-full';
  const asksForTls =
    ['sslrootcert', 'sslcert', 'sslkey'].some((name) => given.get(name)) ||
    setting('sslnegotiation') === 'direct' ||
    setting('sslrootcert') === 'system';
  return setting('sslmode') ?? (asksForTls ? 'verify-full' : 'prefer');
}

/** Unlike Node, libpq finds an address in the common name of a certificate that lists no addresses. */
function checkName(host: string, certificate: PeerCertificate): Error | undefined {
  const isNamed = !certificate.subjectaltname && certificate.subject?.CN === host;
  return isNamed ? undefined : checkServerIdentity(host, certificate);
}

/** What to write, if an error is about the server's certificate. */
export function tlsAdvice(error: unknown): string {
  const { code = '' } = error as { code?: string };
  if (code === 'ERR_TLS_CERT_ALTNAME_INVALID') return '; connect by that name, or use sslmode=verify-ca';
  return /SELF_SIGNED|^UNABLE_TO_/.test(code)
    ? "; give its authority's certificate in sslrootcert or PGSSLROOTCERT"
    : '';
}
