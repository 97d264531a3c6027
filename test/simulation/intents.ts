/** All that callers have asked for, answered or not. Nothing else may turn up in the journal. */
export class Intents {
  /** By instance: each `{ request, sentAt }` that could have placed it. */
  readonly requests = new Map();
  readonly adoptions = new Map();
  readonly ended = new Set();
  /** By host: `{ sentAt, revision }` of each heartbeat that was acknowledged. */
  readonly heartbeats = new Map();

  note({ op, args, sentAt }) {
    if (op === 'release' || op === 'revert') for (const id of args.instances) this.ended.add(id);
    if (op === 'adopt') for (const each of args.allocations) this.adoptions.set(each.instance, each);
    if (op !== 'schedule') return;
    for (const request of args.requests.filter(({ dry_run }) => !dry_run)) {
      for (const id of request.instances) append(this.requests, id, { request, sentAt });
    }
  }

  heard(host, sentAt, revision) {
    append(this.heartbeats, host, { sentAt, revision });
  }
}

function append(lists, key, item) {
  lists.set(key, [...(lists.get(key) ?? []), item]);
}
