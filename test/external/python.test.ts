import assert from 'node:assert/strict';
import { spawnSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { after, test } from 'node:test';
import { runBillet, scratchFolder, spawnDaemon } from '../support/daemon.js';

const tokens = join(scratchFolder(), 'tokens');
const token = (await runBillet('token', 'create', 'py', '--role', 'admin', '--tokens', tokens)).stdout.trim();
const daemon = await spawnDaemon({ flags: ['--fleet', 'config/fleet.yaml', '--tokens', tokens] });
const address = new URL(daemon.http).host;
after(() => daemon.stop());

function python(args, BILLET_TOKEN = token) {
  const env = { ...process.env, BILLET_URL: address, BILLET_TOKEN, no_proxy: '*' };
  const options = { cwd: 'docs/examples', env, encoding: 'utf8', timeout: 60_000 };
  const { error, status, stdout, stderr } = spawnSync('python3', ['-B', ...args], options);
  assert.ifError(error);
  return { status, stdout, stderr };
}

test('the Python example places, confirms and releases a guest, and reads a refusal', () => {
  const { status, stdout, stderr } = python(['billet_client.py']);
  assert.deepEqual([status, stderr], [0, '']);
  assert.match(stdout, /^example-1 goes on pinned-a1 pinned \[\[0, \d+\], .*\[7, \d+\]\]\n/);
  assert.match(stdout, /\nexample-2 is refused: never_fits\nreleased 1\n$/);
});

test("the manual's use of it as a module runs", () => {
  const [, code] = /```python\n(.*?)```/s.exec(readFileSync('docs/guides/write-a-client.md', 'utf8'));
  const { stdout, stderr } = python([
    '-c',
    code.replace('127.0.0.1:7878', address).replace('None', `"${token}"`),
  ]);
  assert.match(stdout, /^shared-a1\n[1-9]\d*\n$/, stderr);
});

test("a wrong token ends it with the daemon's message", () => {
  const { status, stderr } = python(['billet_client.py'], 'wrong');
  assert.equal(status, 1);
  assert.match(stderr, /^error: .*token.*\n$/);
});
