// What survives a crash: one daemon's own disk, or a database that several share. Each operation takes a while to
// get there and a while to come back, so a write may land after its writer has died or given it up.
import { verify } from '../../src/store/checksum.js';
import { entriesOf } from '../../src/store/record-reader.js';
import { StoreOutage } from '../../src/store/index.js';
import { SharedDatabase } from '../store/shared-store.js';
import { delayMs } from './loop.js';
import { Upgrade } from './upgrade.js';

export class Disk {
  /** When each claim of the lease won. */
  readonly takeovers = [];
  readonly upgrade;
  private readonly database;
  private readonly sessions = new Map();

  constructor(
    private readonly sim,
    readonly isShared,
  ) {
    this.database = new SharedDatabase(() => sim.loop.now);
    this.upgrade = new Upgrade(sim, this.database);
  }

  /** The `Store` of one process. */
  async open(process) {
    const { sim } = this;
    const session = this.database.connect();
    this.sessions.set(process, session);
    // An own disk is locked at opening, which no write of the process before can outlast.
    if (!this.isShared) await session.claim('');
    session.before = (op) =>
      new Promise((resolve) => sim.loop.after(delayMs(sim.dice, op === 'write' ? 4 : 0.2), resolve));

    const reply = (outcome) =>
      outcome.finally(() => new Promise((resolve) => process.after(delayMs(sim.dice, 1), resolve)));
    const ask = (outcome) => reply(this.isShared && sim.strikes('failed read') ? outage(outcome) : outcome);
    const claim = async (address) => {
      const standing = await session.claim(address);
      if (standing.won) this.takeovers.push((process.ledFrom = sim.loop.now));
      return standing;
    };
    return {
      name: 'the simulated store',
      read: (...range) => ask(session.read(...range)),
      keys: (...range) => ask(session.keys(...range)),
      write: (changes) => reply(this.write(process, session, changes)),
      close: () => session.close(),
      lease: this.isShared ? { claim: (at) => ask(claim(at)), resign: () => session.resign() } : undefined,
    };
  }

  /** The database learns that a process has died, unless its whole machine has. */
  abandon(process) {
    if (process.isWriting) this.sim.count('crash during a commit');
    if (!this.isShared || !this.sim.strikes('lost machine')) this.sessions.get(process).resign();
  }

  /** Nothing but time may rest on a lease, so one may end at any moment. */
  endLease() {
    this.database.holder = undefined;
  }

  private async write(process, session, changes) {
    const { sim } = this;
    if (sim.strikes('failed commit that did not land')) return outage();
    process.isWriting = changes.length > 0;
    if (process.isWriting) this.upgrade.writing(process);
    const landing = session
      .write(changes)
      .then(
        () => this.landed(process, changes),
        () => 'fenced',
      )
      .finally(() => (process.isWriting = false));
    // The writer may hear of the failure before the write lands.
    if (sim.strikes('failed commit that landed')) return outage(sim.dice.chance(0.5) ? landing : undefined);
    if ((await landing) !== 'fenced') return;
    if (this.isShared && process.isAlive) sim.count('deposed leader fenced off');
    return outage();
  }

  private landed(writer, changes) {
    const { sim } = this;
    for (const { table, key, bytes } of changes) {
      if (table === 'snapshot' && !bytes) sim.count('snapshot replaced');
      if (table !== 'journal' || !bytes) continue;
      for (const entry of entriesOf(verify('journal', { key, bytes }))) sim.committed(entry, writer);
    }
  }
}

async function outage(after?) {
  await after;
  throw new StoreOutage('the simulated store has failed');
}
