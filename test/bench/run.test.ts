// Each case checks its own answers and fails the run, so these need only see that they report.
import assert from 'node:assert/strict';
import { execFile } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, test } from 'node:test';
import { setTimeout as sleep } from 'node:timers/promises';
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';
import { Client } from '../../src/client/index.js';
import { scratchFolder, spawnDaemon } from '../support/daemon.js';

const RUN = fileURLToPath(new URL('../../native-free-bench/run.js', import.meta.url));
const BRIEF = ['--seconds', '0.01', '--rounds', '1'];
const TINY = ['--hosts', '300', '--per-host', '2', ...BRIEF];

const node = (...args) => promisify(execFile)(process.execPath, args, { timeout: 120_000 });

describe('the benchmarks', { concurrency: 2 }, () => {
  const svg = join(scratchFolder(), 'scale.svg');
  const suites = [
    { suite: 'engine', flags: ['--hosts', '1000'], rows: 14, figure: 'us' },
    { suite: 'pool', flags: ['--case', 'plug-in'], rows: 3, figure: 'us' },
    {
      suite: 'wire',
      flags: ['--case', 'spread', '--churn', '500', '--floor'],
      rows: 3,
      figure: 'churn_per_s',
    },
    { suite: 'interference', flags: ['--seconds', '0.05', '--rate', '200'], rows: 5, figure: 'p99_ms' },
    { suite: 'planner', flags: [], rows: 6, figure: 'seconds' },
    { suite: 'scale', flags: ['--svg', svg], rows: 4, figure: 'per_s' },
  ];
  for (const { suite, flags, rows, figure } of suites) {
    test(`${suite} runs at a tiny size with no native addon`, async () => {
      const { stdout } = await node(RUN, suite, '--json', ...TINY, ...flags);
      const measured = JSON.parse(stdout).suites[suite].rows.filter((row) => row[figure] > 0);
      assert.equal(measured.length, rows);
      if (suite === 'scale') assert.equal(readFileSync(svg, 'utf8').match(/<circle cx="\d/g).length, rows);
    });
  }

  const failures = [
    {
      name: 'a native addon in its process',
      args: ['--require', 'fs-native-extensions', RUN, '--case', 'spread', ...TINY],
      message: /a native addon was loaded: .*fs-native-extensions/,
    },
    {
      name: 'a fleet too full to place on',
      args: [RUN, '--hosts', '10', '--per-host', '200'],
      message: /requests were refused/,
    },
  ];
  for (const { name, args, message } of failures) {
    test(`${name} fails the run`, () => assert.rejects(node(...args), { code: 1, stderr: message }));
  }

  test('--url leaves a daemon with the guests that it had, also when interrupted', async (t) => {
    const inventory = { VCPU: { total: 1000 }, MEMORY_MB: { total: 1_000_000 } };
    const fleet = { hosts: [{ name: 'a', inventory }], flavors: [{ name: 'small', vcpus: 1, ram: 512 }] };
    const daemon = await spawnDaemon({ fleet });
    t.after(() => daemon.stop());
    const client = await Client.connect(daemon.url);
    await client.schedule({ requests: [{ instances: ['resident'], flavor: 'small' }] });
    const guests = async () => (await client.allocations()).allocations.map(({ instance }) => instance);
    const load = (...flags) => node(RUN, 'wire', '--url', daemon.url, '--churn', '200', ...flags);

    assert.match((await load(...BRIEF)).stdout, /churn_per_s/);
    assert.deepEqual(await guests(), ['resident']);

    const long = load('--seconds', '30', '--rate', '100');
    const interrupted = assert.rejects(long, { code: 130 });
    while (long.child.exitCode === null && (await guests()).length === 1) await sleep(20);
    long.child.kill('SIGINT');
    await interrupted;
    assert.deepEqual(await guests(), ['resident']);
  });
});
