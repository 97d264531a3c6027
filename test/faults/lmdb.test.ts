// Real processes under load. Each test ends with the audit of `underLoad`.
import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { statSync } from 'node:fs';
import { join } from 'node:path';
import { describe, test } from 'node:test';
import { fileURLToPath } from 'node:url';
import { policy } from '../../native-free-bench/workload.js';
import { Client } from '../../src/client/index.js';
import { scratchFolder } from '../support/daemon.js';
import { Daemon } from './daemon.js';
import { kills } from './kills.js';
import { underLoad } from './load.js';

const SIZE = { hosts: 100, guests: 2000, batch: 32, seed: 1, workers: 0 };
const UNRULY = fileURLToPath(new URL('../pool/unruly-plugin.js', import.meta.url));

describe('no acknowledged claim is lost or doubled', () => {
  test('by SIGKILL', async () => {
    const { repeated, released, snapshots } = await kills(SIZE, 4);
    assert.ok(
      repeated >= 4 && released > 0 && snapshots > 0,
      JSON.stringify({ repeated, released, snapshots }),
    );
  });

  test('by a full disk, at which the daemon exits and says why', async () => {
    const data = scratchFolder();
    const daemon = new Daemon(data, SIZE);
    await underLoad([daemon], SIZE, (load) =>
      load.survive(async (struck) => {
        const room = statSync(join(data, 'billet.mdb')).size + 100_000;
        execFileSync('prlimit', [`--pid=${daemon.child.pid}`, `--fsize=${room}`]);
        await load.until('the daemon exits', () => !daemon.isRunning);
        struck();
        assert.equal(await daemon.exited, 1);
        assert.match(daemon.log.join('\n'), /"level":60.*cannot write to the store at /);
        await daemon.start();
      }),
    );
  });

  test('by a killed worker, which fails no call and is replaced', async () => {
    const enabled_filters = [...policy('spread').enabled_filters, 'Unruly'];
    const config = { plugins: [UNRULY], enabled_filters, pool_min_hosts: 0, plugin_timeout_ms: 60_000 };
    const daemon = new Daemon(scratchFolder(), { config, workers: 2 });
    // The plug-in reads the project, so nearly every request of this load waits for the pool.
    await underLoad([daemon], { ...SIZE, guests: 12, batch: 2 }, async (load) => {
      const client = await Client.connect(daemon.url);
      const ask = (project) => client.capacity({ request: { flavor: 'c.1', project } });
      assert.ok((await ask('filter ends its worker')).fits > 0);
      await load.until('the death is logged', () => daemon.logged('a filter worker failed') > 0);
      await load.churn(0);
      await load.finish();
      assert.ok((await ask('filter needs a worker')).fits > 0);
      await client.close();
    });
  });
});
