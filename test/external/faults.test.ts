// Real daemons on a real PostgreSQL, under load. Each test ends with the audit of `underLoad`.
import assert from 'node:assert/strict';
import { after, describe, test } from 'node:test';
import { withCluster } from '../faults/cluster.js';
import { EAGER_SNAPSHOTS } from '../faults/kills.js';
import { startPostgres } from '../support/postgres.js';

const SIZE = { hosts: 100, guests: 2000, batch: 32, seed: 1, workers: 0 };

const postgres = await startPostgres();
after(() => postgres.close());

const cases = [
  { name: 'a killed leader, and then its successor', faults: ['killLeader', 'killLeader'] },
  { name: 'a leader that is stopped and resumed', faults: ['freezeLeader'] },
  { name: 'a database that crashes and restarts', faults: ['restartDatabase', 'restartDatabase'] },
];

describe('no acknowledged claim is lost or doubled', () => {
  for (const { name, faults } of cases) {
    test(`by ${name}`, async () => {
      const { repeated, released } = await withCluster(postgres, SIZE, EAGER_SNAPSHOTS, async (cluster) => {
        for (const fault of faults) await cluster[fault]();
      });
      assert.ok(repeated >= faults.length && released > 0);
    });
  }
});
