// What people do to a cloud behind billet's back.
import assert from 'node:assert/strict';
import { setTimeout as sleep } from 'node:timers/promises';
import { Dice } from '../../properties/dice.js';

const PLAIN = ['m1.small', 'm1.medium', 'm1.large', 'm1.ssd'];
const PINNED = ['p1.pinned', 'p1.huge'];
const MOST_SERVERS = 30;
const LONGEST_WAIT_MS = 120_000;

export async function eventually(what: string, find) {
  for (const end = Date.now() + LONGEST_WAIT_MS; Date.now() < end; await sleep(200)) {
    const found = await find();
    if (found) return found;
  }
  assert.fail(`never: ${what}`);
}

export class Tenants {
  /** By id, each as it was last seen. */
  servers = new Map();
  /** How many operations of each kind took effect. */
  done = {};
  #dice;
  #flavors;
  #image;
  /** More than fit on a page. */
  groups = [];

  constructor(
    private cloud,
    seed: number,
  ) {
    this.#dice = new Dice(Math.imul(seed, 0x9e3779b1));
  }

  nova = (method, path, body?) => this.cloud.call('compute', method, path, body);

  async prepare() {
    this.#flavors = {};
    for (let marker = ''; ;) {
      const { flavors } = await this.nova('GET', `/flavors?${marker}`);
      if (flavors.length === 0) break;
      for (const { name, id } of flavors) this.#flavors[name] = id;
      marker = `marker=${flavors.at(-1).id}`;
    }
    this.#image = (await this.cloud.call('image', 'GET', '/v2/images?name=cirros')).images[0].id;
    const server_group = { name: 'web', policy: 'soft-anti-affinity' };
    while (this.groups.length < 5)
      this.groups.push((await this.nova('POST', '/os-server-groups', { server_group })).server_group.id);
    return this;
  }

  /** Undefined once it is deleted. */
  async look(id) {
    const { server } = await this.nova('GET', `/servers/${id}`).catch((error) => {
      if (error.status !== 404) throw error;
      return {};
    });
    if (!server) return void this.servers.delete(id);
    const { status, 'OS-EXT-STS:task_state': task, 'OS-EXT-SRV-ATTR:hypervisor_hostname': node } = server;
    return this.servers.set(id, { id, status, task, node, flavor: server.flavor.original_name }).get(id);
  }

  async settled(id, isBusy = ({ status }) => status === 'BUILD') {
    await eventually(`${id} settles`, async () => {
      const seen = await this.look(id);
      return !seen || !(seen.task || isBusy(seen));
    });
    return this.servers.get(id);
  }

  async boot(flavor, more = {}, hints = {}) {
    const server = {
      name: 'vm',
      flavorRef: this.#flavors[flavor],
      imageRef: this.#image,
      networks: 'none',
      ...more,
    };
    const { id } = (await this.nova('POST', '/servers', { server, 'os:scheduler_hints': hints })).server;
    return this.settled(id);
  }

  begin = (id, action) => this.nova('POST', `/servers/${id}/action`, action);
  act = (id, action) => this.begin(id, action).then(() => this.settled(id));
  resize = (id, flavor) => this.act(id, { resize: { flavorRef: this.#flavors[flavor] } });
  delete = (id) => this.nova('DELETE', `/servers/${id}`).then(() => this.settled(id, () => true));

  async endResize(id, action = 'confirmResize') {
    await this.begin(id, { [action]: null });
    return this.settled(id, ({ status }) => status.endsWith('RESIZE'));
  }

  /** Waits until the server's live migration is copying memory, and gives its path. */
  copying(id) {
    const path = `/servers/${id}/migrations`;
    return eventually(`${id} is copied`, async () => {
      const [migration] = (await this.nova('GET', path)).migrations;
      return migration?.status === 'running' && migration.memory_total_bytes && `${path}/${migration.id}`;
    });
  }

  /** Nova ends a migration, and frees its room, a moment after the server is at rest. */
  async freed() {
    const moving = [...this.servers.values()].filter(({ status }) => /MIGRATING|RESIZE/.test(status));
    await eventually('only open migrations hold room', async () => {
      const consumers = new Set();
      for (const { uuid } of (await this.cloud.call('placement', 'GET', '/resource_providers'))
        .resource_providers) {
        const { allocations } = await this.cloud.call(
          'placement',
          'GET',
          `/resource_providers/${uuid}/allocations`,
        );
        for (const id in allocations) if (!this.servers.get(id)?.node) consumers.add(id);
      }
      return consumers.size === moving.length;
    });
  }

  /** Makes `count` operations, three at a time. The seed fixes them, but not Nova's choice among equal hosts. */
  async churn(count) {
    for (let left = count; left > 0;) {
      const free = [...this.servers.values()];
      const round = [];
      while (round.length < Math.min(3, left)) round.push(this.#choose(free));
      for (const kind of await Promise.all(round.map((operation) => operation()))) {
        if (!kind) continue;
        this.done[kind] = (this.done[kind] ?? 0) + 1;
        left--;
      }
    }
  }

  /** An operation gives its kind, unless Nova refused it. It takes its server out of `free`. */
  #choose(free) {
    const dice = this.#dice;
    if (free.length < 4 || (this.servers.size < MOST_SERVERS && dice.chance(0.25))) return this.#chooseBoot();
    const [{ id, status, flavor, node }] = free.splice(dice.between(0, free.length - 1), 1);
    const counts = (kind, act, tookEffect) => async () => {
      const after = await act().catch((error) => {
        if (error.status !== 400) throw error;
        return this.settled(id);
      });
      return tookEffect(after) && kind;
    };
    const isActive = (after) => after.status === 'ACTIVE';
    const isWaiting = (after) => after.status === 'VERIFY_RESIZE';
    const deletion = counts(
      'delete',
      () => this.delete(id),
      (after) => !after,
    );
    if (status === 'ERROR' || dice.chance(0.15)) return deletion;
    if (status === 'SHELVED_OFFLOADED')
      return counts('unshelve', () => this.act(id, { unshelve: null }), isActive);
    if (status === 'VERIFY_RESIZE') {
      const action = dice.pick(['confirmResize', 'revertResize']);
      return counts(action, () => this.endResize(id, action), isActive);
    }
    const other = dice.pick((PINNED.includes(flavor) ? PINNED : PLAIN).filter((each) => each !== flavor));
    const live = { 'os-migrateLive': { host: null, block_migration: 'auto' } };
    // Nova clears the host last.
    const isShelving = ({ status, node }) => status.startsWith('SHELVED') && node;
    return dice.pick([
      counts(
        'live migration',
        () => this.act(id, live),
        (after) => after.node !== node,
      ),
      counts('cold migration', () => this.act(id, { migrate: null }), isWaiting),
      counts('resize', () => this.resize(id, other), isWaiting),
      counts(
        'shelve',
        () => this.begin(id, { shelve: null }).then(() => this.settled(id, isShelving)),
        (after) => !after.node,
      ),
    ]);
  }

  /** One that finds no host counts too, since it leaves a server in error. */
  #chooseBoot() {
    const dice = this.#dice;
    const flavor = dice.pick(dice.chance(0.2) ? PINNED : PLAIN);
    const hints = dice.maybe(0.3, () => ({ group: dice.pick(this.groups) }));
    const volume = { source_type: 'image', destination_type: 'volume', volume_size: 10, boot_index: 0 };
    const more = {
      ...dice.maybe(0.2, () => ({ availability_zone: dice.pick(['az1', 'az2', 'az3']) })),
      ...dice.maybe(0.1, () => ({
        imageRef: '',
        block_device_mapping_v2: [{ ...volume, uuid: this.#image }],
      })),
    };
    return () => this.boot(flavor, more, hints).then(() => 'boot');
  }
}
