import assert from 'node:assert/strict';
import { once } from 'node:events';
import { readdirSync } from 'node:fs';
import { describe, test } from 'node:test';
import { scratchFolder } from '../support/daemon.js';
import { launchBillet } from './support.js';

function launchDemo() {
  const folder = scratchFolder();
  return { folder, ...launchBillet(['demo'], { cwd: folder, env: { TMPDIR: folder } }) };
}

describe('billet demo', { concurrency: 2 }, () => {
  test('shows pins, a refusal and a burst from any folder, and leaves nothing', async () => {
    const { folder, exited } = launchDemo();
    const { code, stdout, stderr } = await exited;
    assert.deepEqual([code, stderr, readdirSync(folder)], [0, '', []]);
    assert.match(stdout, /db-1 +0 +pinned-a1 +0 +8 GiB +0→1 1→17 /);
    assert.match(stdout, /train-2 +gpu-b2 .* 0000:af:00\.0/);
    assert.match(stdout, /Why train-3 was refused:.*PciPassthroughFilter +4 +0\n/s);
    assert.match(stdout, /Room for such guests goes from 0 to 1 with \d moves?\./);
    assert.match(stdout, /Placed 50,000 in [\d.]+ s: [\d,]+ a second/);
  });

  // The daemon shares the command's standard error, so `exited` waits for both.
  for (const [signal, expected] of [
    ['SIGINT', 130],
    ['SIGKILL', null],
  ] as const) {
    test(`after ${signal}, the daemon stops and its store is removed`, async () => {
      const { folder, child, exited } = launchDemo();
      await once(child.stdout, 'data');
      assert.equal(readdirSync(folder).length, 1);
      child.kill(signal);
      const { code, stdout, stderr } = await exited;
      assert.deepEqual([code, stderr, readdirSync(folder)], [expected, '', []]);
      assert.doesNotMatch(stdout, /Placed/);
    });
  }
});
