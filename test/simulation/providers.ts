// The same daemons, store and faults, under a cloud with providers that both APIs write to. The plain twin knows no
// providers, so it is not asked which host was best: only that nothing is promised twice, and nothing answered is lost.
import { Api } from '../placement/support.js';
import { Auditor, fleetWithProviders, Operator } from '../properties/providers.js';
import { DURABLE, TRUTH } from './checks/promises.js';
import { Simulation } from './simulation.js';
import { KILL, UPGRADE } from './upgrade.js';

const BURSTS = 16;

export class ProviderSimulation extends Simulation {
  private readonly auditor = new Auditor();

  async run() {
    const { dice, loop, auditor, promises } = this;
    this.world.fleet = fleetWithProviders(dice);
    // Format 1 has no providers.
    for (const fault of [UPGRADE, KILL]) this.faults.delete(fault);
    const api = new Api((task, by) => this.toLeader((service) => service.perform(task, by)));
    const call = (op, args) => this.toLeader((service) => service.call(op, args));
    const operator = new Operator(dice, api, call, (what, project) => {
      this.count(what);
      if (project)
        promises.ok(DURABLE, auditor.projects.has(project), `the claim of ${project} is not on disk`);
    });

    for (const daemon of this.daemons) void daemon.start();
    await this.until('the fleet is stored', () => this.history.revision > 0);
    for (let burst = 0; burst < BURSTS; burst++) {
      for (let left = dice.between(2, 6); left > 0; left--)
        operator.step().catch((error) => loop.fail(error));
      await loop.run(dice.random() * 40);
      this.strike();
      await loop.run(dice.random() * dice.pick([30, 400]));
    }

    this.faults.clear();
    await loop.run(8000);
    for (const daemon of this.daemons) daemon.crash();
    await loop.run(1000);
    await this.until('a daemon leads', () => this.leader);
    let books;
    api.books().then(
      (read) => (books = read),
      (error) => loop.fail(error),
    );
    await this.until('the books are read', () => books);
    promises.keep(DURABLE, () => auditor.assertAgrees(books));
  }

  committed(entry) {
    this.record('disk', entry);
    this.history.append(entry, () => {});
    this.loop.guard(() => this.promises.keep(TRUTH, () => this.auditor.take(entry)));
  }

  // The callers of the other simulation connect, but ask nothing.
  answered() {}
  pushed() {}

  private get leader() {
    return this.dice.pick(this.daemons.filter(({ service }) => service?.role === 'leader'))?.service;
  }

  /** A deposed daemon may still think that it leads. A call to one that dies is never answered. */
  private async toLeader(ask) {
    const { leader } = this;
    return leader
      ? ask(leader)
      : { error: { code: 'unavailable', reason: 'not_leader', message: 'no daemon leads' } };
  }
}
