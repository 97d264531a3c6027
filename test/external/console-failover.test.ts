// The console while daemons come and go: a follower on PostgreSQL, a failover, and a broken connection.
import assert from 'node:assert/strict';
import { after, describe, test } from 'node:test';
import { call } from '../console/browser.js';
import { open } from '../console/page.js';
import { daemonFor } from '../server/in-process.js';
import { ask, FLEET, guests } from '../server/support.js';
import { spawnDaemon } from '../support/daemon.js';
import { freePort, startPostgres } from '../support/postgres.js';

const postgres = await startPostgres();
after(postgres.close);

async function place({ http }, id) {
  const { result } = await ask(`${http}/v1/schedule`, { body: guests(id) });
  return result[0].placements[0].host;
}

describe('the console through outages', { concurrency: 2 }, () => {
  test('follows a leader, sees it killed, and goes on as its follower takes over', async (t) => {
    const store = await postgres.database();
    const serve = async (...flags) => {
      const daemon = await spawnDaemon({ fleet: FLEET, data: store, flags });
      t.after(() => daemon.stop('SIGKILL'));
      return daemon;
    };
    // A port that uWebSockets.js picked itself cannot be taken again at once.
    const atFixedPort = ['--listen', `127.0.0.1:${await freePort()}`];
    const leader = await serve(...atFixedPort);
    const follower = await serve();
    const [onLeader, onFollower] = await Promise.all(
      [leader, follower].map((daemon) => open(t, daemon, { hash: '#host=a' })),
    );
    await onLeader.shows('#about', /^leader/);
    await onFollower.shows('#about', /^follower/);
    await onFollower.shows('#host', 'VCPU');

    assert.equal(await place(leader, 'vm-before'), 'a');
    await onFollower.comesToShow('#host', 'vm-before');
    await onFollower.shows('#flavor', 'small');
    await onFollower.explain();
    await onFollower.shows('#verdict', /b scores .* more than a .* There is room for 15 more/);
    await onFollower.search('vm-before');
    await onFollower.shows('tr[aria-current]', 'vm-before');

    await leader.stop('SIGKILL');
    await onLeader.comesToShow('#state', 'Away');
    await onLeader.explain();
    await onLeader.shows('#question-problem', 'The console will ask again');
    await onFollower.comesToShow('#about', /^leader/);
    assert.equal(await place(follower, 'vm-after'), 'b');
    await onFollower.search('vm-after');
    await onFollower.shows('tr[aria-current]', 'vm-after');
    await onFollower.comesToShow('#state', 'Live');

    // The old leader comes back as a follower, and its page catches up unasked.
    await serve(...atFixedPort);
    await onLeader.comesToShow('#about', /^follower/);
    await onLeader.comesToShow('#verdict', /2 hosts tie.* There is room for 14 more/);
    await onLeader.comesToShow('#host', 'vm-before');
    await onLeader.comesToShow('#state', 'Live');
    assert.equal(await onLeader.page.locator('.problem:visible').count(), 0);
  });

  test('makes up for all that was asked while the daemon could not be reached', async (t) => {
    const daemon = await daemonFor(t);
    await call(daemon, 'schedule', guests('vm'));
    const { page, shows, explain, search, comesToShow } = await open(t, daemon);
    await shows('#fleet-count', '2 hosts');
    await shows('#flavor', 'small');

    // The daemon's state is the same afterwards, so only the failures tell the page to read again.
    await page.context().setOffline(true);
    await search('b');
    await search('vm');
    await shows('#fleet-note', 'The guest could not be looked for');
    await explain();
    await shows('#question-problem', 'the daemon is not answering');
    await page.context().setOffline(false);

    await comesToShow('#host', /^\s*b\s*VCPU/);
    await comesToShow('#verdict', 'There is room for 15 more');
    await comesToShow('#fleet-note', 'The guest vm is on a.');
    assert.equal(await page.locator('.problem:visible').count(), 0);
  });
});
