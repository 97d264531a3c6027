// adopt, allocations, confirm, revert, retry, move, start-plan and watch.
import assert from 'node:assert/strict';
import { once } from 'node:events';
import { describe, test } from 'node:test';
import { scratchFile } from '../support/daemon.js';
import { assertFails, daemonWith, host, jsonFile, launchBillet, words } from './support.js';

const { billet, client, claims, url } = await daemonWith({
  hosts: [host('big', 64, 65_536), host('mid', 32, 32_768), host('low', 16, 16_384), host('old', 8, 8192)],
  flavors: [
    { name: 'tiny', vcpus: 1, ram: 512 },
    { name: 'double', vcpus: 2, ram: 1024 },
  ],
  images: [{ name: 'debian' }],
});
const run = (line) => billet(...words(line));
const place = (id, more = {}) =>
  client.schedule({ requests: [{ instances: [id], flavor: 'tiny', ...more }] });
const guestsFile = (...allocations) => jsonFile('guests.json', { allocations });

describe('billet adopt', () => {
  test('each guest fails alone, and like warnings are one line', async () => {
    const flavor = { vcpus: 1, ram: 1, extra_specs: { 'hw:numa_nodes': '1' } };
    const file = guestsFile(...['a1', 'a2'].map((instance) => ({ instance, host: 'mid', flavor })), {
      instance: 'a3',
      host: 'mdi',
      flavor: 'tiny',
    });
    const { code, stdout, stderr } = await billet('adopt', file);
    assert.deepEqual(
      [code, stdout, (await claims('a1', 'a2', 'a3')).length],
      [1, 'Adopted 2 of 3 guests.\n', 2],
    );
    assert.match(
      stderr,
      /^warning: a1 and a2: .*\nerror: a3: .*guests\.json: allocations\[2\]\.host: .*did you mean "mid"\?\n$/,
    );
  });

  const files = {
    'a field that is mistyped': ['allocations:\n  - {instance: x, host: big, flavour: tiny}', /g\.yaml:2: /],
    'a fleet in its place': ['hosts: []', /g\.yaml:1: .*allocations/],
    nothing: ['# no guests\n', /no list of allocations/],
  };
  for (const [name, [text, says]] of Object.entries(files)) {
    test(`bad input: ${name}`, async () =>
      assertFails(await billet('adopt', scratchFile('g.yaml', text)), 1, says));
  }
});

describe('holds and moves', () => {
  test('extend gives a hold more time, and a release can keep its id from being claimed', async () => {
    await place('slow', { hold_ms: 60_000 });
    assert.equal((await run('extend slow --hold 1h')).stdout, 'Extended the hold of 1 guest.\n');
    assert.ok((await claims('slow'))[0].expires_at > Date.now() + 60_000);
    assert.match((await run('confirm slow --up-to-revision 1')).stderr, /after the one that is meant/);
    await run('release slow --tombstone 1m');
    assert.equal((await place('slow'))[0].error.reason, 'released');
  });

  test('confirm keeps a hold, revert frees one, and allocations shows which are held', async () => {
    for (const id of ['kept', 'dropped']) await place(id, { hold_ms: 600_000, owner: 'me' });
    assert.match(
      (await run('allocations --owner me --state held')).stdout,
      /^INSTANCE .* HELD UNTIL\ndropped .*\nkept .*Z\n$/,
    );
    const { code, stdout, stderr } = await run('confirm kept none');
    assert.deepEqual([code, stdout], [1, 'Confirmed 1 of 2 guests.\n']);
    assert.match(stderr, /^error: none: /);
    assert.equal((await run('revert dropped')).stdout, 'Reverted 1 guest.\n');
    assert.deepEqual(
      (await claims('kept', 'dropped')).map(({ state }) => state),
      ['active'],
    );
    assert.equal((await run('allocations --owner me --state held')).stdout, 'No claims.\n');
  });

  test('retry takes the next host, once for each attempt', async () => {
    await place('failed');
    for (let times = 0; times < 2; times++)
      assert.match((await run('retry failed --attempt 1')).stdout, /^failed +mid /m);
  });

  const moves = [
    { flags: '--to low', kind: 'migrate', to: 'low' },
    { flags: '--to low --force --kind evacuate', kind: 'evacuate', to: 'low' },
    { flags: '--flavor double', kind: 'resize', to: 'big' },
    { flags: '--dry-run', to: 'mid' },
    { flags: '--image debian', to: 'big' },
  ];
  for (const [at, { flags, kind, to }] of moves.entries()) {
    test(`move ${flags}`, async () => {
      await place(`m${at}`);
      const { stdout } = await run(`move m${at} ${flags}`);
      assert.match(stdout, new RegExp(`^m${at} +${to} `, 'm'));
      assert.equal(stdout.startsWith('Dry run'), flags === '--dry-run');
      assert.equal((await claims(`m${at}`))[0].move?.kind, kind);
    });
  }

  test('a refused move to a mistyped host names the near one', async () => {
    await place('stays');
    const { code, stderr } = await run('move stays --to lwo');
    assert.equal(code, 2);
    assert.match(stderr, /^warning: there is no host "lwo"; did you mean "low"\?\nerror: .*no valid host/);
    assertFails(await run('move stays --force'), 1, /--force needs --to/);
  });

  test("start-plan takes plan's JSON, and exits with 2 if a guest landed since", async () => {
    await place('leaver', { among: ['old'] });
    const plan = scratchFile('plan.json', (await run('plan old --json')).stdout);
    await place('late', { among: ['old'] });
    const { code, stdout } = await billet('start-plan', plan, '--evacuate');
    assert.match(stdout, /^Disabled old, and opened 1 move\.\n.*\nleaver +big .*\nSTILL THERE\nlate\n$/s);
    assert.deepEqual([code, (await claims('leaver'))[0].move.kind], [2, 'evacuate']);
  });
});

test('watch prints a line for each change, and ends when its reader does', async () => {
  await client.hello();
  const { child, exited } = launchBillet([
    'watch',
    'allocations',
    'image',
    '--after',
    `${client.revision}`,
    '--url',
    url,
  ]);
  await place('seen');
  await client.move({ instance: 'seen', kind: 'migrate', among: ['low'] });
  await client.patch({ kind: 'hosts', name: 'low', cell: 'unwatched' });
  await client.release({ instances: ['seen'] });
  await client.remove({ images: ['debian'] });
  let text = '';
  child.stdout.on('data', (chunk) => (text += chunk));
  while (!text.includes('debian')) await once(child.stdout, 'data');
  assert.deepEqual(text.replace(/^\d+ {2}/gm, '').split('\n'), [
    'guest seen: active on big',
    'guest seen: moving from big to low',
    'guest seen: released',
    'image debian: removed',
    '',
  ]);
  child.stdout.destroy();
  await once(child.stdout, 'close');
  await place('unread');
  const { code, stderr } = await exited;
  assert.deepEqual([code, stderr], [0, '']);
});
