// Random work on providers through both APIs at once, and the audit of the journal that it leaves.
import assert from 'node:assert/strict';
import { allocationOf } from '../../src/model/views.js';
import { SHARING, uuid, writeOf } from '../placement/support.js';
import { cpusHeldBy } from '../support/reference/cpus.js';

const UNITS = { VCPU: 1, PCPU: 1, MEMORY_MB: 512, DISK_GB: 10, VGPU: 1 };
const GROUPS = [uuid(9001), uuid(9002)];

const sized = (counts) =>
  Object.fromEntries(
    Object.entries(counts).map(([name, count]) => [
      name,
      { total: count * UNITS[name], allocation_ratio: 1 },
    ]),
  );

export function fleetWithProviders(dice) {
  const names = ['a', 'b', 'c'];
  const numa = [{ id: 0, memory_mb: 4096, shared_cpus: '4-9', dedicated_cpus: '0-3' }];
  return {
    hosts: names.map((name) => ({
      name,
      numa,
      inventory: sized({ VCPU: 6, PCPU: 4, MEMORY_MB: 8, ...dice.maybe(0.4, () => ({ DISK_GB: 4 })) }),
    })),
    aggregates: [{ name: GROUPS[0], hosts: names }],
    providers: [
      { name: 'pool', shared_with: [GROUPS[0]], inventory: sized({ DISK_GB: 10 }) },
      ...names.map((name) => ({ name: `${name}-gpu`, parent: name, inventory: sized({ VGPU: 2 }) })),
    ],
  };
}

/** It reads before it writes, as a control plane does, so its writes may be stale. Any call may be refused. */
export class Operator {
  private made = 0;
  private readonly guests = [uuid(0)];

  /** `call` makes one of billet's own calls. `done` is told of each that succeeded, and of the project that it claimed for. */
  constructor(
    private readonly dice,
    private readonly api,
    private readonly call,
    private readonly done,
  ) {}

  async step() {
    const steps =
      'claim claim claim migrate reshape reshape free resize share reparent rename add delete'.split(' ');
    const what = this.dice.chance(0.4) ? 'native' : this.dice.pick(steps);
    const { resource_providers: providers } = await this.get('/resource_providers');
    if (!providers?.length) return;
    const project = `project-${++this.made}`;
    const answer = await this[what](this.dice.pick(providers), providers, project);
    if (answer?.status < 300) this.done(what, what === 'claim' ? project : undefined);
  }

  async native({ name }) {
    const { dice } = this;
    const extra_specs = dice.pick([{}, { 'resources:VGPU': '1' }, { 'hw:cpu_policy': 'dedicated' }]);
    const flavor = { vcpus: dice.between(1, 2), ram: 512, disk: dice.pick([0, 10, 20]), extra_specs };
    const instance = this.guest();
    const schedule = () => [
      'schedule',
      { requests: [{ instances: [this.newGuest()], flavor, hold_ms: dice.pick([undefined, 500]) }] },
    ];
    const [op, args] = dice.pick([
      ...[schedule, schedule, schedule],
      () => ['move', { instance, kind: 'migrate' }],
      () => ['move', { instance, kind: 'resize', flavor }],
      () => [dice.pick(['confirm', 'revert']), { instances: [...this.guests] }],
      () => ['release', { instances: [instance] }],
      () => ['patch', { kind: 'hosts', name, labels: { made: this.made } }],
      () => ['plan', { hosts: [name] }],
    ])();
    const { result } = await this.call(op, args);
    if (result && !result[0]?.error) this.done(op);
  }

  async claim(_, __, project_id) {
    const id = this.dice.chance(0.8) ? this.newGuest() : this.guest();
    const [allocations, write] = [await this.candidate(), await this.held(id)];
    return allocations && this.api.send(`PUT /allocations/${id}`, { ...write, allocations, project_id });
  }

  async migrate() {
    const id = this.guest();
    const [allocations, write] = [await this.candidate(), await this.held(id)];
    const migration = { ...write, consumer_generation: null };
    return (
      allocations &&
      this.api.send('POST /allocations', { [this.newGuest()]: migration, [id]: { ...write, allocations } })
    );
  }

  /** Moves one class, and all that is held of it, to any other provider. */
  async reshape(from, providers) {
    const to = this.dice.pick(providers);
    const [source, target] = [await this.part(from, 'inventories'), await this.part(to, 'inventories')];
    const name = this.dice.pick(Object.keys(source.inventories ?? {}));
    if (!name || !target.inventories || name in target.inventories) return;
    target.inventories[name] = source.inventories[name];
    delete source.inventories[name];
    const allocations = {};
    for (const id of Object.keys((await this.part(from, 'allocations')).allocations ?? {})) {
      const held = (allocations[id] = await this.held(id)).allocations;
      const { [name]: amount, ...rest } = held[from.uuid]?.resources ?? {};
      if (amount === undefined) continue;
      held[to.uuid] = { resources: { ...held[to.uuid]?.resources, [name]: amount } };
      if (Object.keys(rest).length > 0) held[from.uuid] = { resources: rest };
      else delete held[from.uuid];
    }
    return this.api.send('POST /reshaper', {
      inventories: { [from.uuid]: source, [to.uuid]: target },
      allocations,
    });
  }

  free() {
    return this.api.send(`DELETE /allocations/${this.guest()}`);
  }

  resize(provider) {
    const name = this.dice.pick(Object.keys(UNITS));
    return this.edit(provider, 'inventories', (old) => ({
      ...old,
      ...sized({ [name]: this.dice.between(1, 8) }),
    }));
  }

  async share(provider) {
    await this.edit(provider, 'aggregates', () => this.dice.several(GROUPS, 2));
    return this.edit(provider, 'traits', () => this.dice.share([SHARING], 0.3));
  }

  reparent({ uuid: id, name }, providers) {
    const parent_provider_uuid = this.dice.chance(0.5) ? this.dice.pick(providers).uuid : null;
    return this.api.send(`PUT /resource_providers/${id}`, { name, parent_provider_uuid });
  }

  rename({ uuid: id }) {
    return this.api.send(`PUT /resource_providers/${id}`, { name: `renamed-${this.made}` });
  }

  add({ uuid: parent }) {
    const parent_provider_uuid = this.dice.pick([parent, null]);
    return this.api.send('POST /resource_providers', {
      name: `new-${++this.made}`,
      uuid: uuid(5000 + this.made),
      parent_provider_uuid,
    });
  }

  delete({ uuid: id }, providers) {
    return providers.length > 7 && this.api.send(`DELETE /resource_providers/${id}`);
  }

  private guest() {
    return this.dice.pick(this.guests.slice(-8));
  }

  private newGuest() {
    return this.guests[this.guests.push(uuid(this.guests.length)) - 1];
  }

  private async get(path) {
    return (await this.api.send(`GET ${path}`)).body;
  }

  private part(provider, part) {
    return this.get(`/resource_providers/${provider.uuid}/${part}`);
  }

  private async edit(provider, part, change) {
    const old = await this.part(provider, part);
    return this.api.send(`PUT /resource_providers/${provider.uuid}/${part}`, {
      ...old,
      [part]: change(old[part]),
    });
  }

  private async held(id) {
    const { allocations = {}, consumer_generation = null } = await this.get(`/allocations/${id}`);
    return { ...writeOf({}), allocations, consumer_generation };
  }

  /** Now and then it asks for more than it was offered. */
  private async candidate() {
    const { dice } = this;
    const resources = dice.several(Object.keys(UNITS), 3).map((name) => `${name}:${UNITS[name]}`);
    const { allocation_requests = [] } = await this.get(
      `/allocation_candidates?resources=${resources}&limit=6`,
    );
    const { allocations } = dice.pick(allocation_requests) ?? {};
    for (const each of Object.values(allocations ?? {}))
      for (const name in each.resources) each.resources[name] *= dice.pick([1, 1, 1, 3]);
    return allocations;
  }
}

/** Folds a journal by itself, and holds each revision against the one before. */
export class Auditor {
  /** By provider's name, and then by class. */
  used = new Map();
  readonly projects = new Set();
  private readonly objects = { hosts: new Map(), providers: new Map() };
  private readonly guests = new Map();

  take({ revision, objects, released, lapsed, claims }) {
    for (const { kind, key, value } of objects) {
      if (value) this.objects[kind]?.set(key, value);
      else this.objects[kind]?.delete(key);
    }
    for (const id of [...released, ...lapsed]) assert.ok(this.guests.delete(id), `${id} was released twice`);
    for (const claim of claims)
      this.guests.set(claim.instance, { ...allocationOf(claim), reused: claim.details?.move?.reused });
    for (const { project } of claims) this.projects.add(project);

    const before = this.used;
    this.used = this.sums();
    const isRenaming = objects.some(({ kind, value }) => kind in this.objects && !value);
    for (const [name, amounts] of this.used) {
      const { inventory = {} } =
        this.objects.hosts.get(name) ?? this.objects.providers.get(name) ?? assert.fail(`${name} is gone`);
      for (const [resource, used] of Object.entries(amounts)) {
        const { total } = inventory[resource] ?? assert.fail(`${name} has lost its ${resource}`);
        const earlier = isRenaming && !before.has(name) ? used : (before.get(name)?.[resource] ?? 0);
        assert.ok(
          used <= Math.max(total, earlier),
          `revision ${revision} promised ${used} ${resource} of ${name}'s ${total}`,
        );
      }
    }
    const pins = this.placements().flatMap((each) => cpusHeldBy(each).map((cpu) => `${each.host}:${cpu}`));
    assert.equal(new Set(pins).size, pins.length, `revision ${revision} promised a CPU twice`);
  }

  /** `books` are what Placement's API says. */
  assertAgrees(books) {
    assert.deepEqual(
      Object.keys(books).sort(),
      [...this.objects.hosts.keys(), ...this.objects.providers.keys()].sort(),
    );
    for (const { name, usages, allocations } of Object.values(books)) {
      for (const [resource, used] of Object.entries(usages)) {
        const listed = Object.values(allocations).reduce(
          (sum, { resources }) => sum + (resources[resource] ?? 0),
          0,
        );
        const expected = this.used.get(name)?.[resource] ?? 0;
        assert.deepEqual([name, resource, used, listed], [name, resource, expected, expected]);
      }
    }
  }

  private placements() {
    return [...this.guests.values()].flatMap((each) => (each.move ? [each, each.move.placement] : [each]));
  }

  private sums() {
    const used = new Map();
    const add = (allocations = {}, sign) => {
      for (const [name, amounts] of Object.entries(allocations)) {
        const sums = used.get(name) ?? used.set(name, {}).get(name);
        for (const resource in amounts) sums[resource] = (sums[resource] ?? 0) + sign * amounts[resource];
      }
    };
    for (const { host, resources, allocations = { [host]: resources } } of this.placements())
      add(allocations, 1);
    for (const { reused } of this.guests.values()) add(reused, -1);
    return used;
  }
}

/** A run in which one of these never succeeded would prove little. */
export const KINDS_OF_WORK =
  'claim migrate reshape free resize share reparent rename add delete schedule move patch'.split(' ');
