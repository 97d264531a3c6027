import assert from 'node:assert/strict';
import { execFile } from 'node:child_process';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { after, describe, test } from 'node:test';
import { promisify } from 'node:util';
import { Client } from '../../src/client/index.js';
import { ask, certificate, FLEET, guests, rawSocket, TRANSPORTS } from '../server/support.js';
import { eventually } from '../service/fixtures.js';
import { BILLET, runBillet, scratchFile, scratchFolder, spawnDaemon } from '../support/daemon.js';

async function daemonFor(t, options?) {
  const daemon = await spawnDaemon({ fleet: FLEET, ...options });
  t.after(() => daemon.stop('SIGKILL'));
  return daemon;
}

const logOf = (stderr) =>
  stderr
    .trim()
    .split('\n')
    .map((line) => JSON.parse(line));

describe('billet serve', { concurrency: 2 }, () => {
  for (const [at, transport] of TRANSPORTS.entries()) {
    const signal = ['SIGTERM', 'SIGINT'][at];

    test(`on ${transport}, ${signal} keeps every claim that was answered, and no other`, async (t) => {
      const daemon = await daemonFor(t, { flags: ['--transport', transport] });
      const client = await rawSocket(daemon.url);
      for (let id = 0; id < 16; id++) client.send({ id, op: 'schedule', ...guests(`vm-${id}`) });
      const first = await client.next();
      const { code, stdout, stderr } = await daemon.stop(signal);
      const replies = [first, ...(await client.rest())];

      assert.deepEqual([code, (await client.closed).code], [0, 1001]);
      assert.match(stdout, /^billet listening on ws:\/\/127\.0\.0\.1:[1-9]\d*\/v1\n$/);
      assert.match(
        logOf(stderr).find(({ msg }) => msg === 'listening').transport,
        transport === 'ws' ? /^ws$/ : /^uWeb/,
      );

      const restarted = await Client.connect((await daemonFor(t, { data: daemon.data })).url);
      const kept = (await restarted.allocations()).allocations.map(({ instance }) => instance);
      assert.deepEqual(
        kept.sort(),
        replies
          .filter(({ result }) => result)
          .map(({ id }) => `vm-${id}`)
          .sort(),
      );
    });

    test(`on ${transport}, a failed commit is answered, and then the exit code is 1`, async (t) => {
      // The shell's limit on a file's size stands for a full disk.
      const wrapper = ['sh', '-c', 'ulimit -f 2048 && exec "$@"', 'sh'];
      const daemon = await daemonFor(t, { wrapper, flags: ['--transport', transport] });
      const client = await Client.connect(daemon.url);
      const hosts = [{ name: 'c', labels: { note: 'x'.repeat(4_000_000) } }];
      const error = await client.apply({ fleet: { hosts } }).catch(({ body }) => body);
      assert.deepEqual([error.code, error.outcome_unknown], ['unavailable', true]);
      assert.notEqual(error.reason, 'connection_lost');
      assert.equal((await daemon.exited).code, 1);
    });
  }

  test('tokens are created, listed and revoked under a running daemon, and never logged', async (t) => {
    const file = join(scratchFolder(), 'tokens.yaml');
    const billetToken = async (...args) => (await runBillet('token', ...args, '--tokens', file)).stdout;
    const old = (await billetToken('create', 'old', '--role', 'admin')).trim();
    const { ca, cert, key } = await certificate();
    const flags = ['--tokens', file, '--tls-cert', cert, '--tls-key', key, '--log-level', 'debug'];
    const daemon = await daemonFor(t, { flags });
    const first = await Client.connect(daemon.url, { ca, token: old });
    await assert.rejects(Client.connect(daemon.url, { ca }));

    const token = (await billetToken('create', 'nova', '--role', 'Schedule,host', '--role', 'read')).trim();
    await billetToken('revoke', 'old');
    assert.equal(await billetToken('list'), 'NAME  ROLES\nnova  read, schedule, host\n');
    daemon.child.kill('SIGHUP');
    let second;
    await eventually(async () => (second = await Client.connect(daemon.url, { ca, token }).catch(() => {})));
    await assert.rejects(first.hello(), { message: /4401/ });
    assert.equal((await second.schedule(guests('vm')))[0].placements[0].host, 'a');

    writeFileSync(file, token);
    daemon.child.kill('SIGHUP');
    await daemon.logged(/the old ones stay/);
    const { code, stderr } = await daemon.stop();
    assert.equal(code, 0);
    assert.deepEqual(logOf(stderr).find(({ revoked }) => revoked).revoked, ['old']);
    for (const secret of [old, token]) assert.ok(!stderr.includes(secret.slice(4, 20)));
  });

  test('with no tokens, SIGHUP does no harm, --allow-host adds names, and the log hides passwords', async (t) => {
    const data = join(scratchFolder(), 'password=hunter2');
    const daemon = await daemonFor(t, { data, flags: ['--allow-host', 'a.test', '--allow-host', 'b.test'] });
    daemon.child.kill('SIGHUP');
    const statusAt = async (host) => (await ask(`${daemon.http}/v1/hello`, { headers: { host } })).status;
    assert.deepEqual(await Promise.all(['a.test', 'b.test', 'c.test'].map(statusAt)), [200, 200, 403]);
    const { code, stderr } = await daemon.stop();
    assert.equal(code, 0);
    assert.match(logOf(stderr).find(({ msg }) => msg === 'listening').store, /password=\*\*\*\/billet/);
  });

  for (const command of [['serve'], ['backup', 'unwritten.backup']]) {
    test(`${command[0]} hides a password of BILLET_STORE that the driver repeats`, async () => {
      const BILLET_STORE = `postgres://127.0.0.1/x?sslrootcert=${scratchFolder()}/ca.pem;password=hunter2`;
      const run = promisify(execFile)(process.execPath, [BILLET, ...command], { env: { BILLET_STORE } });
      await assert.rejects(run, { stderr: /ca\.pem;password=\*\*\*'\n$/ });
    });
  }

  test('a nova.conf sets the policy, with TLS, workers and no log', async (t) => {
    const { ca, cert, key } = await certificate();
    const packing = ['ram', 'cpu'].map((name) => `${name}_weight_multiplier = -1`).join('\n');
    const config = scratchFile('nova.conf', `[filter_scheduler]\n${packing}\n`);
    const flags = [
      '--config',
      config,
      '--tls-cert',
      cert,
      '--tls-key',
      key,
      '--workers',
      '1',
      '--log-level',
      'silent',
    ];
    const daemon = await daemonFor(t, { flags });
    assert.match(daemon.url, /^wss:/);
    const outcomes = await (await Client.connect(daemon.url, { ca })).schedule(guests('vm-1', 'vm-2'));
    assert.deepEqual(
      outcomes.map(({ placements }) => placements[0].host),
      ['a', 'a'],
    );
    const { code, stderr } = await daemon.stop();
    assert.deepEqual([code, stderr], [0, '']);
  });
});

describe('billet serve fails to start in one line', { concurrency: 2 }, async () => {
  const running = await spawnDaemon();
  after(() => running.stop());
  const [mine, other] = [await certificate(), await certificate()];
  const missing = join(scratchFolder(), 'missing');
  const fleet = (text) => ['--fleet', scratchFile('fleet.yaml', text)];
  const twoZones =
    'aggregates: [{name: x, availability_zone: x, hosts: [a]}, {name: y, availability_zone: y, hosts: [a]}]';

  const cases = [
    { name: 'a port alone', flags: ['--listen', '7878'], says: /Use HOST:PORT/ },
    { name: 'a port out of range', flags: ['--listen', '127.0.0.1:70000'], says: /at most 65535/ },
    { name: 'a fraction of a worker', flags: ['--workers', '1.5'], says: /--workers.*whole number/ },
    { name: 'an unknown transport', flags: ['--transport', 'tcp'], says: /auto, uws, ws/ },
    { name: 'an empty path', flags: ['--tls-cert', '', '--tls-key', ''], says: /may not be empty/ },
    { name: 'a certificate alone', flags: ['--tls-cert', mine.cert], says: /must be given together/ },
    {
      name: 'a missing key',
      flags: ['--tls-cert', mine.cert, '--tls-key', missing],
      says: /cannot read the TLS key/,
    },
    {
      name: 'a swapped TLS pair',
      flags: ['--tls-cert', mine.key, '--tls-key', mine.cert],
      says: /not a usable TLS certificate/,
    },
    {
      name: "another certificate's key",
      flags: ['--tls-cert', mine.cert, '--tls-key', other.key],
      says: /does not belong/,
    },
    {
      name: 'a token in place of its file',
      flags: ['--tokens', `blt_${'0f'.repeat(32)}`],
      says: /cannot read blt_\*\*\*: no such file/,
    },
    {
      name: 'a password under the wrong flag',
      flags: ['--workers=postgres://billet:hunter2@127.0.0.1/billet'],
      says: /'postgres:\/\/billet:\*\*\*@127.0.0.1\/billet' is invalid/,
    },
    { name: 'a missing configuration', flags: ['--config', missing], says: /cannot read .*missing/ },
    {
      name: 'a mistyped fleet',
      flags: fleet('hosts:\n  - {name: a, enabld: true}'),
      says: /fleet.yaml:2.*enabld/,
    },
    { name: 'a fleet at odds with itself', flags: fleet(`hosts: [{name: a}]\n${twoZones}`), says: /zone/ },
    { name: 'a file as the data folder', flags: ['--data', mine.cert], says: /cert\.pem/ },
    { name: 'a store in use', flags: ['--data', running.data], says: /in use|another/ },
    { name: 'a port in use', flags: ['--listen', new URL(running.url).host], says: /address already in use/ },
  ];

  for (const { name, flags, says } of cases) {
    test(name, async () => {
      const usual = ['--listen', '127.0.0.1:0', '--data', scratchFolder(), '--workers', '0'];
      const { code, stdout, stderr } = await runBillet('serve', ...usual, ...flags);
      assert.deepEqual([code, stdout], [1, '']);
      assert.match(stderr, /^error: .*\n$/);
      assert.match(stderr, says);
    });
  }
});
