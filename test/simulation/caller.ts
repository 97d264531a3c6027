import { Link } from './link.js';

const [LEAST_WAIT_MS, MOST_WAIT_MS] = [40, 2000];

/** A client that pipelines its calls, and sends again whatever was not answered or was `unavailable`. */
export class Caller {
  link;
  /** By the id that each was last sent under. */
  readonly unanswered = new Map();
  private lastId = 0;
  private leader;
  private waitMs = LEAST_WAIT_MS;

  /** One with a `name` says `hello`. One that has `watched` up to a revision resumes from there, on any daemon. */
  constructor(
    private readonly sim,
    private readonly name?,
    public watched?,
  ) {
    this.lost();
  }

  call(op, args) {
    this.unanswered.set(++this.lastId, [op, args]);
    this.link?.post(this.lastId, op, args);
  }

  receive({ id, watch, revision, error, result }) {
    this.leader = this.sim.daemons[error?.leader];
    if (error?.code === 'unavailable' || error?.reason === 'future_revision') return this.link.drop();
    if (error?.reason === 'revision_trimmed') {
      this.watched = this.sim.history.revision;
      return this.link.drop();
    }
    if (watch !== undefined) this.watched = revision;
    if (this.unanswered.get(id)?.[0] === 'plan' && result) this.sim.workload.planned(result);
    if (this.unanswered.delete(id) || watch !== undefined) this.waitMs = LEAST_WAIT_MS;
  }

  lost() {
    this.link = undefined;
    this.sim.loop.after(this.sim.dice.random() * this.waitMs, () => this.connect());
    this.waitMs = Math.min(MOST_WAIT_MS, this.waitMs * 1.5);
  }

  private connect() {
    const { sim } = this;
    const daemon = this.leader ?? sim.dice.pick(sim.daemons);
    this.leader = undefined;
    if (!daemon.service) return this.lost();
    this.link = new Link(sim, daemon, this);
    if (this.name) this.link.post(++this.lastId, 'hello', { client: this.name });
    if (this.watched !== undefined)
      this.link.post(++this.lastId, 'watch', { after: this.watched, stale: true });
    const calls = [...this.unanswered.values()];
    this.unanswered.clear();
    for (const [op, args] of calls) {
      sim.count('call resent after a loss');
      this.call(op, args);
    }
  }
}
