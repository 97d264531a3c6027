// The flags that reach a daemon: tokens, authorities, several addresses and followers.
import assert from 'node:assert/strict';
import { join } from 'node:path';
import { after, test } from 'node:test';
import { cluster } from '../client/cluster.js';
import { certificate } from '../server/support.js';
import { scratchFile, scratchFolder, spawnDaemon } from '../support/daemon.js';
import { runInProcess } from './in-process.js';
import { assertFails, host, words } from './support.js';

const tokens = join(scratchFolder(), 'tokens');
const create = async (role) =>
  (await runInProcess('token', 'create', role, '--role', role, '--tokens', tokens)).stdout.trim();
const [reader, scheduler] = [await create('read'), await create('schedule')];
const files = await certificate();
const daemon = await spawnDaemon({
  fleet: { hosts: [host('only', 1, 1024)], flavors: [{ name: 'secret', vcpus: 1, ram: 1 }] },
  flags: ['--tokens', tokens, '--tls-cert', files.cert, '--tls-key', files.key],
});
after(() => daemon.stop());

function billet(line, { token = '', tokenText = undefined, ca = files.cert } = {}) {
  process.env.BILLET_TOKEN = token;
  const tokenFile = tokenText === undefined ? [] : ['--token-file', scratchFile('token', tokenText)];
  return runInProcess(...words(line), '--url', daemon.url, ...tokenFile, ...(ca ? ['--ca', ca] : []));
}

const ways = {
  BILLET_TOKEN: { token: reader },
  'a file as Windows saves it': { tokenText: `\uFEFF${reader}\r\n` },
  'a file, over BILLET_TOKEN': { tokenText: reader, token: scheduler },
};
for (const [name, given] of Object.entries(ways)) {
  test(`a token from ${name}`, async () =>
    assert.match((await billet('host list', given)).stdout, /^only /m));
}

const faults = [
  { name: 'no token', given: {}, code: 1, says: /token/ },
  { name: 'a token of another role', given: { token: scheduler }, code: 1, says: /role/ },
  { name: 'an empty file', given: { tokenText: '\n', token: reader }, code: 1, says: /must hold one token/ },
  {
    name: 'two tokens',
    given: { tokenText: `${reader}\n${scheduler}` },
    code: 1,
    says: /^error: \S+ must hold one token and nothing else\n$/,
  },
  { name: 'an unknown authority', given: { token: reader, ca: '' }, code: 3, says: /certificate/ },
  { name: 'a key for --ca', given: { token: reader, ca: files.key }, code: 1, says: /no PEM certificate/ },
];
for (const { name, given, code, says } of faults) {
  test(`refused: ${name}`, async () => assertFails(await billet('host list', given), code, says));
}

test('a token that may not read gets its error, and no suggestion', async () => {
  assertFails(await billet('schedule x --flavor secrt', { token: scheduler }), 1, /no flavor "secrt"\n$/);
  assertFails(
    await billet('schedule x --flavor secret --zone nowa', { token: scheduler }),
    2,
    /no valid host/,
  );
});

test('several addresses reach the leader, and a follower answers only with --stale', async (t) => {
  const { first: leader, second: follower } = await cluster(t);
  const both = `${follower.url},${leader.url}`;
  assert.equal((await runInProcess('aggregate', 'create', 'new', '--url', both)).code, 0);

  const ask = (...args) => runInProcess(...args, '--url', follower.url);
  assert.match(
    (await ask('status')).stdout,
    /: a follower, at revision \d+\.\nThe leader is at ws:\/\/first\.\nPolicy \w+: billet's defaults\.\n$/,
  );
  assertFails(await ask('list', 'zones'), 3, /follows ws:/);
  const { code, stdout } = await ask('list', 'zones', '--stale', '--json');
  assert.deepEqual([code, Object.keys(JSON.parse(stdout))], [0, ['items']]);
});
