// The short forms of the soak runs that faults.test.ts does not cover. Their targets depend on the machine and on
// a long run, so only the figures are looked for, and that the exit code follows the verdicts.
import assert from 'node:assert/strict';
import { spawnSync } from 'node:child_process';
import { test } from 'node:test';
import { fileURLToPath } from 'node:url';

const SOAK = fileURLToPath(new URL('../soak/main.ts', import.meta.url));
const SMALL = '--hosts 100 --guests 1000 --batch 32 --workers 0 --count 1 --churn 2000 --seconds 1';

test('the soak prints its figures, and fails if and only if one misses its target', () => {
  const args = ['--import', 'tsx', SOAK, 'rate', 'steady', ...SMALL.split(' ')];
  const { stdout, stderr, status } = spawnSync(process.execPath, args, {
    encoding: 'utf8',
    timeout: 120_000,
  });
  assert.equal(stderr, '');
  assert.match(stdout, /PostgreSQL \/ lmdb +\| +[\d.]+ \| at least 0.5 +\| (yes|NO)/);
  assert.match(stdout, /resident memory: peak MiB in the last third +\| +[1-9]/);
  assert.match(stdout, /none lost or doubled +\| +1,\d{3} /);
  assert.equal(status, stdout.includes('| NO') ? 1 : 0);
});
