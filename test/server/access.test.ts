// Who is let in. Host and Origin are only headers here: every request goes to the test's own daemon.
import assert from 'node:assert/strict';
import { rmSync, writeFileSync } from 'node:fs';
import { describe, test } from 'node:test';
import { pino } from 'pino';
import { digestOf } from '../../src/formats/tokens-file.js';
import { Access } from '../../src/server/access.js';
import { Tokens } from '../../src/server/tokens.js';
import { scratchFile } from '../support/daemon.js';
import { bearer, daemonFor, daemonWithTokens, entryFor } from './in-process.js';
import { ask, askUpgrade, guests, openRequest, quiet, rawSocket, TRANSPORTS, until } from './support.js';

const tokens = { find: () => undefined };
const at = (address, options = {}) => new Access({ host: address, address }, options);
const verdict = ({ status, error }) => [status, error?.reason].join(' ').trim();

describe('the address to listen on', () => {
  for (const address of ['127.0.0.1', '127.9.9.9', '::1', '::ffff:127.0.0.1']) {
    test(`${address} needs no tokens`, () => assert.deepEqual(at(address).warnings(false), []));
  }

  for (const address of ['0.0.0.0', '::', '192.0.2.1', '128.0.0.1', '2001:db8::1', '::ffff:192.0.2.1']) {
    test(`${address} needs tokens or the flag`, () => {
      assert.throws(() => at(address), { reason: 'needs_tokens', message: /--tokens.*--allow-anonymous/ });
      assert.match(at(address, { allowAnonymous: true }).warnings(true)[0], /anyone/);
      assert.match(at(address, { tokens }).warnings(false)[0], /in the clear/);
      assert.deepEqual(at(address, { tokens }).warnings(true), []);
    });
  }

  test('a name is judged by its address', () => {
    assert.throws(() => new Access({ host: 'localhost', address: '192.0.2.1' }, {}), {
      reason: 'needs_tokens',
    });
  });

  test('a daemon judges it before it opens its store', async (t) => {
    // No store opens on a file, so nothing is bound even if the rule is broken.
    const options = { listen: { host: '0.0.0.0', port: 0 }, data: scratchFile('no-folder', '') };
    await assert.rejects(daemonFor(t, options), { reason: 'needs_tokens' });
  });
});

describe('host names', () => {
  const allowedHosts = ['Billet.Test'];
  const daemons = {
    local: at('127.0.0.1', { allowedHosts }),
    open: new Access({ host: 'ctl.test', address: '192.0.2.1' }, { allowAnonymous: true, allowedHosts }),
    guarded: at('0.0.0.0', { tokens: { find: () => 'anyone' }, allowedHosts }),
  };
  const asks = {
    call: (access, host) => access.callerOf({ host, authorization: 'Bearer x' }),
    probe: (access, host) => access.checkPublic('GET', { host }),
    review: (access, host) => access.checkPublic('POST', { host }),
    script: (access, host) => access.checkPublic('GET', { host, origin: `http://${host}` }),
    page: (access, host) => access.checkPublic('POST', { host, origin: `http://${host}` }),
  };
  const all = Object.keys(asks);
  const own = ['localhost', 'LocalHost.:7878', 'app.localhost', '127.0.0.1:1', '[::1]:1', 'billet.test:443'];
  const foreign = [
    'rebound.test',
    'localhost.rebound.test',
    '127.0.0.1.rebound.test:1',
    'xbillet.test',
    'xlocalhost',
  ];
  const cases = [
    { daemon: 'local', hosts: own, refused: [] },
    { daemon: 'local', hosts: [...foreign, '192.0.2.1:1', '0.0.0.0'], refused: all },
    { daemon: 'open', hosts: [...own, 'ctl.test:1', '192.0.2.1:1', '[2001:db8::1]'], refused: [] },
    { daemon: 'open', hosts: foreign, refused: ['call', 'page'] },
    { daemon: 'guarded', hosts: [...own, '192.0.2.1:1'], refused: [] },
    { daemon: 'guarded', hosts: foreign, refused: ['page'] },
  ];
  const isRefused = (attempt) => {
    try {
      attempt();
      return false;
    } catch (error) {
      assert.equal(error.reason, 'foreign_host');
      return true;
    }
  };

  for (const { daemon, hosts, refused } of cases) {
    test(`the ${daemon} daemon refuses [${refused}] at ${hosts}`, () => {
      for (const host of hosts) {
        assert.deepEqual(
          all.filter((name) => isRefused(() => asks[name](daemons[daemon], host))),
          refused,
          host,
        );
      }
    });
  }
});

test('a hash that only begins like the right one is not taken', async () => {
  const right = digestOf('secret').toString('hex');
  const sha256 = right.slice(0, -1) + (right.endsWith('0') ? '1' : '0');
  const file = scratchFile('tokens.json', JSON.stringify({ tokens: [{ ...entryFor('admin'), sha256 }] }));
  assert.equal((await Tokens.open(file, quiet)).find('secret'), undefined);
});

const credentials = [
  { name: 'none', headers: {}, expected: '401 missing_token' },
  { name: 'another scheme', headers: { authorization: 'Basic secret-admin' }, expected: '401 missing_token' },
  { name: 'an empty token', headers: { authorization: 'Bearer' }, expected: '401 missing_token' },
  { name: 'a wrong token', headers: bearer('admin2'), expected: '401 bad_token' },
  {
    name: "a token's hash",
    headers: { authorization: `Bearer ${entryFor('admin').sha256}` },
    expected: '401 bad_token',
  },
  {
    name: 'a foreign page with a token',
    headers: { ...bearer('admin'), origin: 'http://other.test' },
    expected: '403 foreign_origin',
  },
  {
    name: 'a rebound page',
    headers: { host: 'rebound.test', origin: 'http://rebound.test' },
    expected: '401 missing_token',
  },
  { name: 'a token', headers: bearer('admin') },
  { name: 'the scheme in small letters', headers: { authorization: 'bearer  secret-admin' } },
  { name: 'a token, by any name', headers: { ...bearer('admin'), host: 'billet.test' } },
];

const REVIEW = {
  apiVersion: 'admission.k8s.io/v1',
  kind: 'AdmissionReview',
  request: { uid: 'u', operation: 'DELETE', resource: { group: '', version: 'v1', resource: 'pods' } },
};

for (const transport of TRANSPORTS) {
  describe(`access on ${transport}`, () => {
    test('calls, sockets and metrics take a token', async (t) => {
      const { url, http, service } = await daemonWithTokens(t, { transport });
      for (const { name, headers, expected } of credentials) {
        const before = service.engine.revision;
        const answers = [
          await ask(`${http}/v1/schedule`, { headers, body: guests(name) }),
          await ask(`${http}/metrics`, { headers, method: 'GET' }),
          await askUpgrade(url, headers),
        ];
        assert.deepEqual(
          answers.map(verdict),
          expected ? Array(3).fill(expected) : ['200', '200', '101'],
          name,
        );
        assert.equal(service.engine.revision > before, !expected, name);
        for (const answer of answers.filter(({ status }) => status === 401)) {
          assert.match(answer.headers['www-authenticate'], /^Bearer /);
          assert.doesNotMatch(answer.body, /secret/);
        }
      }
    });

    test('metrics take read, and the probes and the webhook take nothing', async (t) => {
      const { http } = await daemonWithTokens(t, { transport });
      const get = async (path, headers) => verdict(await ask(http + path, { method: 'GET', headers }));
      assert.equal(await get('/metrics', bearer('read')), '200');
      for (const role of ['schedule', 'host'])
        assert.equal(await get('/metrics', bearer(role)), '403 wrong_role');

      const host = 'billet.billet-system.svc';
      for (const path of ['/healthz', '/readyz']) assert.equal(await get(path, { host }), '200');
      const review = async (headers) =>
        verdict(await ask(`${http}/kubernetes/mutate`, { headers, body: REVIEW }));
      assert.equal(await review({ host }), '200');
      assert.equal(await review({ host, origin: `http://${host}` }), '403 foreign_host');
      assert.equal(await review({ origin: 'http://other.test' }), '403 foreign_origin');
    });

    test('with no tokens, a page that has rebound its name reaches nothing', async (t) => {
      const { url, http, service } = await daemonFor(t, { transport });
      const headers = { host: 'rebound.test:7878', origin: 'http://rebound.test:7878' };
      const answers = [
        await ask(`${http}/v1/schedule`, { headers, body: guests('vm') }),
        await ask(`${http}/metrics`, { headers: { host: headers.host }, method: 'GET' }),
        await ask(`${http}/kubernetes/mutate`, { headers, body: REVIEW }),
        await askUpgrade(url, headers),
      ];
      assert.deepEqual(answers.map(verdict), Array(4).fill('403 foreign_host'));
      assert.equal(service.engine.revision, 1);
    });

    test('a request is refused by its head, before its body has come', async (t) => {
      const { http } = await daemonWithTokens(t, { transport });
      for (const [headers, expected] of [
        [{}, '401 missing_token'],
        [bearer('host'), '403 wrong_role'],
      ]) {
        const { outgoing, answer } = openRequest(`${http}/v1/apply`, { headers });
        outgoing.write('{"fleet": ');
        assert.equal(verdict(await answer), expected);
        outgoing.destroy();
      }
    });

    test('a client that closes after one request may send all of it, and still reads the refusal', async (t) => {
      const { http } = await daemonWithTokens(t, { transport });
      const { outgoing, answer } = openRequest(`${http}/v1/apply`, { headers: { connection: 'close' } });
      const sent = new Promise((resolve) => outgoing.write(Buffer.alloc(12_000_000, ' '), resolve));
      assert.ifError(await Promise.race([sent, answer.then(() => new Error('answered early'))]));
      outgoing.end();
      assert.equal(verdict(await answer), '401 missing_token');
    });

    test('a reload closes the connections of tokens that are gone or changed, and no other', async (t) => {
      const { url, http, service, tokens, file } = await daemonWithTokens(t, { transport });
      const [gone, demoted, renewed, kept] = await Promise.all(
        ['read', 'admin', 'host', 'schedule'].map((role) => rawSocket(url, { headers: bearer(role) })),
      );
      const poll = ask(`${http}/v1/watch`, { headers: bearer('read'), body: { wait_ms: 60_000 } });
      const late = openRequest(`${http}/v1/remove`, {
        headers: { ...bearer('admin'), expect: '100-continue' },
      });
      await new Promise((resolve) => late.outgoing.once('continue', resolve).flushHeaders());
      await until(() => service.queueDepth === 1);

      const entries = [
        entryFor('admin', ['read']),
        { ...entryFor('new', ['host']), name: 'host' },
        entryFor('schedule'),
      ];
      writeFileSync(file, JSON.stringify({ tokens: entries }));
      await tokens.reload();

      for (const client of [gone, demoted, renewed]) {
        assert.deepEqual(await client.closed, { code: 4401, reason: 'the token was revoked or changed' });
      }
      assert.equal((await kept.call('schedule', guests('vm'))).result[0].placements.length, 1);
      assert.equal(verdict(await poll), '401 bad_token');
      late.outgoing.end('{"hosts": ["b"]}');
      assert.equal(verdict(await late.answer), '401 bad_token');
      const hello = async (name) => (await ask(`${http}/v1/hello`, { headers: bearer(name) })).status;
      assert.deepEqual(await Promise.all(['read', 'host', 'new', 'admin'].map(hello)), [401, 401, 200, 200]);
    });
  });
}

test('a bad file keeps the old tokens, and the log says why without quoting a token', async (t) => {
  const lines = [];
  const log = pino({}, { write: (line) => lines.push(line) });
  const { url, http, tokens, file } = await daemonWithTokens(t, { log });
  const client = await rawSocket(url, { headers: bearer('read') });
  const pasted = 'a-token-that-someone-pasted-here';
  const faults = [
    { spoil: () => writeFileSync(file, ''), says: /it is empty/ },
    { spoil: () => writeFileSync(file, '{"tokens": ['), says: /tokens.json:1: not valid JSON/ },
    { spoil: () => writeFileSync(file, `{"tokens": ["${pasted}"]}`), says: /must be a map/ },
    { spoil: () => rmSync(file), says: /no such file/ },
  ];
  for (const { spoil, says } of faults) {
    spoil();
    await tokens.reload();
    assert.match(lines.at(-1), /the old ones stay/);
    assert.match(lines.at(-1), says);
    assert.equal((await ask(`${http}/v1/hello`, { headers: bearer('read') })).status, 200);
  }
  assert.ok((await client.call('hello')).result);
  assert.doesNotMatch(lines.join(''), /secret-|pasted/);
});
