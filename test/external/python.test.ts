import assert from 'node:assert/strict';
import { spawn, spawnSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { after, test } from 'node:test';
import { runBillet, scratchFolder, spawnDaemon } from '../support/daemon.js';
import { startPostgres } from '../support/postgres.js';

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

test('it gives revisions, follows the leader, and resends only what is safe', async (t) => {
  const postgres = await startPostgres();
  const flags = ['--fleet', 'config/fleet.yaml', '--store', await postgres.database()];
  const daemons = [];
  t.after(() => Promise.all(daemons.map((each) => each.stop('SIGKILL'))).then(postgres.close));
  while (daemons.length < 3) daemons.push(await spawnDaemon({ flags }));
  const leaders = async () => {
    const probe = ({ http }) =>
      fetch(`${http}/leaderz`).then(
        ({ status }) => status,
        () => 0,
      );
    return Promise.all(daemons.map(probe));
  };
  assert.deepEqual(await leaders(), [200, 503, 503]);

  const program = `
import json, sys
from billet_client import BilletError, Client
billet = Client(sys.argv[1], timeout=2)
for line in sys.stdin:
    try:
        print(json.dumps(eval(line)), flush=True)
    except BilletError as error:
        print(json.dumps([error.reason, error.outcome_unknown]), flush=True)`;
  const addresses = daemons
    .map(({ http }) => http)
    .reverse()
    .join();
  const options = {
    cwd: 'docs/examples',
    env: { ...process.env, no_proxy: '*' },
    stdio: ['pipe', 'pipe', 'inherit'],
  };
  const child = spawn('python3', ['-B', '-c', program, addresses], options);
  t.after(() => child.kill());
  const lines = createInterface(child.stdout)[Symbol.asyncIterator]();
  const ask = async (expression) => {
    child.stdin.write(`${expression}\n`);
    return JSON.parse((await lines.next()).value);
  };

  const first = await ask('billet.place("a", flavor="m1.small")');
  assert.equal(first.revision, 2);
  await daemons[0].stop('SIGKILL');
  assert.deepEqual(await ask('billet.place("a", flavor="m1.small")'), first);

  // A release with no revision is not sent again, and one with a revision is.
  daemons[(await leaders()).indexOf(200)].child.kill('SIGSTOP');
  assert.deepEqual(await ask('billet.call("release", instances=["a"])'), ['connection_lost', true]);
  assert.deepEqual(await ask('billet.exchange("release", instances=["a"], up_to_revision=2)'), [
    { released: 1 },
    3,
  ]);
});
