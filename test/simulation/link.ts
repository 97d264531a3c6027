// One connection. Frames keep their order, and each end learns in its own time that the connection is gone.
import { delayMs } from './loop.js';

export const asSent = (value) => JSON.parse(JSON.stringify(value));

export class Link {
  congested = false;
  /** No call of this connection can be decided before this moment of the history. */
  moment = 0;
  private isDropped = false;
  readonly process;
  private readonly session;
  private readonly up = [];
  private readonly down = [];
  /** The calls that the service has and has not answered, in order. */
  private readonly received = [];
  private readonly watches = new Map();

  constructor(
    private readonly sim,
    daemon,
    private readonly caller,
  ) {
    this.process = daemon.process;
    this.session = daemon.service.connect(this);
    daemon.links.add(this);
  }

  post(id, op, args) {
    const { sim } = this;
    const call = { id, op, args, link: this, sentAt: sim.loop.now, seenRevision: sim.seenRevision };
    sim.intents.note(call);
    this.toService(() => {
      // A leader's memory is never behind its disk.
      this.received.push({ ...call, firstMoment: sim.history.moments.length - 1 });
      this.session.receive(asSent({ id, op, ...args }), 100);
    });
  }

  /** What the service says is judged at once, whether or not it arrives. */
  send(said) {
    const { sim } = this;
    const message = asSent(said);
    sim.loop.guard(() => {
      if ('watch' in message) return sim.pushed(this.watches.get(message.watch), message);
      const call = this.received.shift();
      if (call.op === 'watch') this.watches.set(call.id, { revision: message.result?.next });
      sim.answered(call, message);
    });
    this.down.push(message);
    sim.loop.after(delayMs(sim.dice, 1), () => {
      if (!this.isDropped) this.caller.receive(this.down.shift());
    });
    if (!this.congested && sim.strikes('slow reader')) this.congest();
  }

  close() {
    this.drop();
  }

  /** What the caller had sent may still arrive, even after calls on its next connection. */
  drop() {
    if (this.isDropped) return;
    this.isDropped = true;
    this.process.after(delayMs(this.sim.dice, 20), () => this.session.closed());
    this.caller.lost();
  }

  private toService(step) {
    this.up.push(step);
    this.process.after(delayMs(this.sim.dice, 1), () => this.up.shift()());
  }

  private congest() {
    this.congested = true;
    this.process.after(delayMs(this.sim.dice, 20), () => {
      this.congested = false;
      this.session.drained();
    });
  }
}
