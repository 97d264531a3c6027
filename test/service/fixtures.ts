import assert from 'node:assert/strict';
import { setTimeout as sleep } from 'node:timers/promises';
import { pino } from 'pino';
import { DEFAULT_CONFIG } from '../../src/model/config.js';
import { performPlan } from '../../src/planner/task.js';
import { Service } from '../../src/service/index.js';
import { NODE_RUNTIME } from '../../src/service/runtime.js';
import { performSnapshot } from '../../src/store/pieces.js';
import { until } from '../store/fixtures.js';
import { MemoryStore } from '../store/memory-store.js';

const inventory = { VCPU: { total: 100_000 }, MEMORY_MB: { total: 100_000_000 } };

export const FLEET = {
  hosts: ['h1', 'h2', 'h3'].map((name) => ({ name, inventory })),
  flavors: [{ name: 'small', vcpus: 1, ram: 512 }],
};

/** A thread takes long to start, which only the tests of the threads need wait for. */
const FORKS_HERE = {
  async *snapshot(task) {
    yield* performSnapshot(task);
  },
  plan: async (task) => performPlan(task, { plugins: [] }),
};

/** A service on the real engine. Its seed is revision 1. */
export async function serve(
  t,
  { store = new MemoryStore(), config = {}, address = 'ws://here', seed = FLEET, ...options } = {},
) {
  const service = await Service.open({
    store,
    config: { ...DEFAULT_CONFIG, ...config },
    workers: 0,
    version: '1.2.3',
    log: pino({ enabled: false }),
    onFatal: assert.ifError,
    forkRunner: FORKS_HERE,
    ...options,
  });
  t.after(() => service.close());
  await service.serveAt(address);
  await service.seed(seed);
  return { service, store, connect: () => new Client(service) };
}

/** Waits, without spinning, for what a timer or another process brings about. */
export async function eventually(isDone) {
  for (const deadline = Date.now() + 30_000; !(await isDone()); await sleep(5)) {
    assert.ok(Date.now() < deadline, `never happened: ${isDone}`);
  }
}

/** A clock that moves a whole turn each time it is read, so that every step ends one. */
export function hurriedRuntime() {
  let now = 0;
  return { ...NODE_RUNTIME, now: () => now++ };
}

export const ids = (prefix, length) => Array.from({ length }, (_, at) => `${prefix}-${at}`);

export const placing = (...instances) => ({
  requests: instances.map((id) => ({ instances: [id], flavor: 'small' })),
});

export async function placed(service) {
  const { result } = await service.call('allocations', { limit: 10_000 });
  return result.allocations.map(({ instance }) => instance).sort();
}

/** Both ends of a connection: the peer that the service writes to, and a caller. */
class Client {
  messages = [];
  congested = false;
  closedWith;
  session;
  private lastId = 0;

  constructor(service) {
    this.session = service.connect(this);
  }

  send(message) {
    this.messages.push(message);
  }

  close(code) {
    this.closedWith = code;
  }

  get pushes() {
    return this.messages.filter((message) => 'watch' in message);
  }

  get events() {
    return this.pushes.flatMap(({ events = [] }) => events);
  }

  post(op, args = {}, bytes = 100) {
    const id = ++this.lastId;
    this.session.receive({ id, op, ...args }, bytes);
    return id;
  }

  async reply(id) {
    const find = () => this.messages.find((message) => message.id === id);
    await until(find);
    return find();
  }

  call(op, args = {}) {
    return this.reply(this.post(op, args));
  }

  drain() {
    this.congested = false;
    this.session.drained();
  }
}
