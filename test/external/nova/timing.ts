// How long Nova's `select_destinations` takes, stock and through billet, among hosts that are only rows:
//
//   npm run build && node --import tsx test/external/nova/timing.ts [HOSTS...]
import assert from 'node:assert/strict';
import { execFile } from 'node:child_process';
import { delimiter, join } from 'node:path';
import { promisify } from 'node:util';
import { spawnDaemon } from '../../support/daemon.js';
import { startCloud } from '../openstack/cloud.js';

const folder = (path) => join(import.meta.dirname, path);

/** Medians in milliseconds, for each size and way. It leaves the rows in the cloud. */
export async function timeSchedulers(cloud, sizes: number[], rounds: number) {
  const daemon = await spawnDaemon({
    flags: ['--config', join(cloud.dir, 'etc/nova/1-defaults.conf')],
    lifeMs: 0,
  });
  try {
    const env = {
      PYTHONPATH: [folder('../openstack'), folder('../../../config/openstack')].join(delimiter),
      JOB: JSON.stringify({ billet: daemon.http, pid: daemon.child.pid, sizes, rounds }),
    };
    const { stdout } = await promisify(execFile)('/usr/bin/python3', ['-B', folder('timing.py'), cloud.dir], {
      env,
    });
    const { decisions } = await (await fetch(`${daemon.http}/nova/status`)).json();
    assert.equal(decisions, sizes.length * (rounds + 1), 'some requests fell back');
    return stdout
      .trim()
      .split('\n')
      .map((line) => JSON.parse(line));
  } finally {
    await daemon.stop();
  }
}

if (process.argv[1] === import.meta.filename) {
  const sizes = process.argv.length > 2 ? process.argv.slice(2).map(Number) : [300, 3000];
  const cloud = await startCloud({ hosts: 4, numaHosts: 0 });
  console.table(await timeSchedulers(cloud, sizes, 9).finally(cloud.stop));
}
