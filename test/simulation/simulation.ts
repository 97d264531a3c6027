// One run: a random cloud, callers that use it, and faults that strike, all from one seed. Then a calm, in which
// every call must be answered, every hold must lapse and every silent host must go down.
import assert from 'node:assert/strict';
import { createHash } from 'node:crypto';
import { Dice } from '../properties/dice.js';
import { World } from '../properties/world.js';
import { Caller } from './caller.js';
import { checkEntry } from './checks/journal.js';
import { DEFAULTS, DURABLE, Promises, TIME } from './checks/promises.js';
import { checkPush, checkReply } from './checks/replies.js';
import { randomConfig } from './configs.js';
import { Daemon } from './daemon.js';
import { Disk } from './disk.js';
import { History } from './history.js';
import { Intents } from './intents.js';
import { Loop } from './loop.js';
import { KILL, UPGRADE } from './upgrade.js';
import { namedFlavors, Workload } from './workload.js';

const BURSTS = 12;
const DOWN_AFTER_S = 0.8;
const LONGEST_HOLD_MS = 3000;
const PATIENCE_MS = 60_000;

/** The chance of each fault wherever it can strike. A run has only some of them. */
export const FAULTS = {
  crash: 0.15,
  freeze: 0.05,
  'orderly restart': 0.04,
  'dropped connection': 0.2,
  'failed commit that landed': 0.015,
  'failed commit that did not land': 0.015,
  'dead worker': 0.15,
  'slow reader': 0.03,
  'failed read': 0.005,
  'lost machine': 0.3,
  'lease ended early': 0.2,
  [UPGRADE]: 0.07,
  [KILL]: 0.6,
};

/** Returns how often each thing happened, and a digest of all that was said and written. */
export async function simulate(seed, trace?, Kind = Simulation) {
  // Neighbouring seeds must not begin alike.
  const dice = new Dice(createHash('sha256').update(String(seed)).digest().readInt32LE() || 1);
  // The engine reads this clock to know when to pause, which is the only time that is not the runtime's.
  let busyMs = 0;
  const pace = dice.pick([0.01, 0.3, 2]);
  performance.now = () => (busyMs += dice.random() * pace);
  try {
    const simulation = new Kind(dice, trace);
    await simulation.run();
    return { counts: simulation.counts, digest: simulation.digest.digest('hex') };
  } finally {
    delete performance.now;
  }
}

export class Simulation {
  readonly counts = new Map();
  readonly count = (what) => void this.counts.set(what, (this.counts.get(what) ?? 0) + 1);
  readonly digest = createHash('sha256');
  readonly loop = new Loop();
  readonly history = new History();
  readonly intents = new Intents();
  readonly promises = new Promises(this.count);
  /** The highest revision that any reply has shown. */
  seenRevision = 0;

  constructor(
    readonly dice,
    private readonly trace,
  ) {
    // A few dozen hosts are searched through the index, and scanned in several tasks.
    const hosts = dice.chance(0.06) ? dice.between(33, 70) : dice.between(5, 9);
    const policy = { service_down_time: DOWN_AFTER_S };
    this.world = new World(dice, { hosts, policy, always: dice.share(['numa', 'groups'], 0.4) });
    // From here on, only its silence takes a host down.
    this.world.features.delete('outages');
    this.world.fleet.flavors = namedFlavors(this.world);
    Object.assign(this, randomConfig(this.world));
    this.faults = new Set(dice.share(Object.keys(FAULTS), 0.7));
    this.workload = new Workload(this);
    this.daemons = Array.from({ length: dice.pick([1, 1, 1, 2, 3]) }, () => new Daemon(this));
    this.disk = new Disk(this, this.daemons.length > 1);
    this.callers = [new Caller(this, 'named'), new Caller(this), new Caller(this)];
    this.reader = new Caller(this, undefined, 0);
  }

  async run() {
    const { dice, loop } = this;
    this.promises.equal(DEFAULTS, this.config.policy, this.policy);
    for (const daemon of this.daemons) void daemon.start();
    await this.until('the fleet is stored', () => this.history.revision > 0);
    for (let burst = 0; burst < BURSTS; burst++) {
      for (let left = dice.between(1, 5); left > 0; left--) {
        dice.pick(this.callers).call(...this.workload.next());
        await loop.run(dice.random() * 3);
      }
      if (dice.chance(0.15)) {
        const [op, args] = this.workload.question();
        this.reader.call(op, { ...args, stale: true });
      }
      await loop.run(dice.random() * 12);
      this.strike();
      await loop.run(dice.random() * dice.pick([30, 400]));
    }
    await this.calm();
  }

  strikes(fault) {
    if (!this.faults.has(fault) || !this.dice.chance(FAULTS[fault])) return false;
    this.count(fault);
    this.record('fault', fault);
    return true;
  }

  committed(entry, writer) {
    this.record('disk', entry);
    this.loop.guard(() => checkEntry(this, entry, writer));
  }

  answered(call, reply) {
    this.record(call.op, { args: this.trace && call.args, reply });
    checkReply(this, call, reply);
    if (call.op !== 'hello') this.seenRevision = Math.max(this.seenRevision, reply.revision ?? 0);
  }

  pushed(watch, push) {
    this.record('push', push.revision);
    checkPush(this, watch, push);
  }

  protected strike() {
    const { dice } = this;
    this.disk.upgrade.mayStrike();
    const leader = this.daemons.find(({ service }) => service?.role === 'leader');
    const daemon = leader && dice.chance(0.7) ? leader : dice.pick(this.daemons);
    if (this.strikes('crash')) daemon.crash();
    else if (this.strikes('orderly restart')) void daemon.stop();
    else if (this.strikes('freeze')) daemon.process.freeze(dice.between(1, dice.pick([1000, 7000])));
    if (this.disk.isShared && this.strikes('lease ended early')) this.disk.endLease();
    if (this.strikes('dropped connection')) dice.pick([...this.callers, this.reader]).link?.drop();
  }

  private async calm() {
    const { promises, history, reader } = this;
    this.faults.clear();
    await this.audit();
    const overdue = () => [
      ...[...history.last.objects.hosts.values()].filter(({ reporting, value }) => reporting && value.up),
      ...history.last.allocations.filter(({ state }) => state === 'held'),
    ];
    await this.loop.run(LONGEST_HOLD_MS + 2000, () => overdue().length === 0);
    promises.equal(TIME, overdue(), []);

    for (const daemon of this.daemons) daemon.crash();
    await this.audit();
    const unseen = () => history.eventsBetween(reader.watched, history.revision);
    await this.until('the watcher has every change', () => unseen().length === 0);
    await this.auditEvents();
  }

  /** The `history` op must tell of each change to a claim once, whichever daemons made and archived it. */
  private async auditEvents() {
    const { service } = this.daemons.find((daemon) => daemon.service?.role === 'leader');
    let reply;
    void service.call('history', { limit: 10_000 }).then((answer) => (reply = answer));
    await this.until('history is answered', () => reply);
    const told = reply.result.events.filter(({ instance, error }) => instance && !error);
    const made = this.history.entries
      .slice(this.disk.upgrade.revision)
      .flatMap(({ revision, released, lapsed, claims }) =>
        [...released, ...lapsed, ...claims.map(({ instance }) => instance)].map((id) => [revision, id]),
      );
    this.promises.equal(
      DURABLE,
      told.map(({ revision, instance }) => [revision, instance]),
      made,
    );
  }

  /** Reads everything back, which the checks of replies then compare with the history. */
  private async audit() {
    const [caller] = this.callers;
    caller.call('allocations', {});
    caller.call('list', { kind: 'hosts' });
    await this.until('every call is answered', () =>
      this.callers.every((each) => each.unanswered.size === 0),
    );
  }

  protected async until(what, isDone) {
    assert.ok(await this.loop.run(PATIENCE_MS, isDone), `it never came about that ${what}`);
  }

  protected record(what, value) {
    const line = `${this.loop.now.toFixed(3)} ${what} ${JSON.stringify(value)}`;
    this.digest.update(line);
    this.trace?.(line);
  }
}
