// The agent of docs/guides/write-a-client.md, on the JavaScript client. It knows only its host and its token.
import { Client } from '../../src/client/index.js';

const HEARTBEAT_MS = 10_000;

export class HostAgent {
  /** By instance: 'running', 'leaving' or 'arriving'. */
  readonly guests = new Map();
  private timer;
  private following;

  /** `machine` is what the host reports of itself. */
  static async start(url, token, machine) {
    const agent = new HostAgent(await Client.connect(url, { token }), machine.name);
    await agent.report(machine);
    agent.timer = setInterval(() => void agent.report({ name: machine.name }), HEARTBEAT_MS);
    agent.following = agent.follow(await agent.list());
    return agent;
  }

  private constructor(
    private readonly client,
    private readonly host,
  ) {}

  async stop() {
    clearInterval(this.timer);
    await this.client.close();
    await this.following;
  }

  private async report(host) {
    const [{ error }] = await this.client.heartbeat({ hosts: [host] });
    if (error) throw new Error(error.message);
  }

  /** Returns the revision to watch from. */
  private async list() {
    this.guests.clear();
    let first, after;
    do {
      const { revision, result } = await this.client.exchange('allocations', { after, limit: 2 });
      for (const allocation of result.allocations) this.note(allocation);
      first ??= revision;
      after = result.next;
    } while (after);
    return first;
  }

  private async follow(after) {
    try {
      for await (const { events } of this.client.watch({ after })) {
        for (const { type, name, object } of events) {
          if (type === 'put') this.note(object);
          else this.guests.delete(name);
        }
      }
    } catch (error) {
      if (error.reason !== 'revision_trimmed') throw error;
      await this.follow(await this.list());
    }
  }

  private note({ instance, host, move }) {
    const isLeaving = move && move.placement.host !== this.host;
    this.guests.set(instance, host !== this.host ? 'arriving' : isLeaving ? 'leaving' : 'running');
  }
}
