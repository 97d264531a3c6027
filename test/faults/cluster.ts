// Faults for two daemons that share a PostgreSQL database. Each resolves to how long writes were out, once both
// daemons are fit for the next.
import assert from 'node:assert/strict';
import { Client } from '../../src/client/index.js';
import { Daemon } from './daemon.js';
import { underLoad } from './load.js';

/** One call to one daemon. Undefined if that is unavailable. */
async function ask({ url }, op, args) {
  let client;
  try {
    client = await Client.connect(url);
    return await client.exchange(op, args);
  } catch (error) {
    if (error.code !== 'unavailable') throw error;
  } finally {
    await client?.close();
  }
}

class Cluster {
  constructor(
    private readonly postgres,
    private readonly daemons,
    private readonly load,
  ) {}

  async killLeader() {
    const leader = await this.leader();
    const outageMs = await this.load.survive((struck) => {
      struck();
      return leader.kill();
    });
    await leader.start();
    await this.settle();
    return outageMs;
  }

  /** When it wakes, it still believes that it leads, and has calls waiting that it must not answer. */
  async freezeLeader() {
    const leader = await this.leader();
    const [writer, reader] = await Promise.all([Client.connect(leader.url), Client.connect(leader.url)]);
    const outageMs = await this.load.survive((struck) => {
      struck();
      leader.child.kill('SIGSTOP');
    });
    const answers = Promise.allSettled([
      reader.allocations({ limit: 1 }),
      writer.schedule({ requests: [{ instances: ['placed by a deposed leader'], flavor: 'c.1' }] }),
    ]);
    leader.child.kill('SIGCONT');
    const codes = (await answers).map(({ reason }) => reason?.code ?? 'answered');
    assert.deepEqual(codes, ['unavailable', 'unavailable'], `a deposed leader's read and write: ${codes}`);
    await Promise.all([writer.close(), reader.close()]);
    await this.settle();
    return outageMs;
  }

  /** As a crash: the database recovers from its log. The daemons must outlive it. */
  async restartDatabase() {
    const outageMs = await this.load.survive(async (struck) => {
      await this.postgres.stop('immediate');
      struck();
      await this.postgres.start();
    });
    await this.settle();
    return outageMs;
  }

  /** Waits until every daemon has all that had been acknowledged. */
  async settle() {
    const { load } = this;
    const { revision } = load;
    for (const daemon of this.daemons) {
      await load.until('a daemon catches up', async () => {
        assert.ok(daemon.isRunning, `a daemon exited:\n${daemon.log.join('\n')}`);
        return (await ask(daemon, 'list', { kind: 'images', stale: true }))?.revision >= revision;
      });
    }
    await load.churn(300);
  }

  private async leader() {
    const hellos = await Promise.all(this.daemons.map((daemon) => ask(daemon, 'hello', {})));
    const leaders = this.daemons.filter((_, at) => hellos[at]?.result.role === 'leader');
    assert.equal(leaders.length, 1, `${leaders.length} daemons lead`);
    return leaders[0];
  }
}

/** As `underLoad`, on a new database. */
export async function withCluster(postgres, size, config, use) {
  const store = await postgres.database();
  const daemons = [0, 1].map(() => new Daemon(store, { config, workers: size.workers }));
  return underLoad(daemons, size, async (load) => {
    const cluster = new Cluster(postgres, daemons, load);
    await cluster.settle();
    return use(cluster);
  });
}
