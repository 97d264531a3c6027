// As much of Keystone, Nova, Placement and Glance as billet uses, on loopback. Its replies have the shapes, and about
// the sizes, of the real ones. test/external/openstack-mirror.test.ts holds the mirror to the real services.
import { once } from 'node:events';
import { createServer } from 'node:http';
import { text } from 'node:stream/consumers';

export const PASSWORD = '007 s3cret';
export const SMALL = { name: 'small', vcpus: 1, ram: 2048, disk: 20, swap: 0, extra_specs: {} };
export const LARGE = { ...SMALL, name: 'large', vcpus: 4, ram: 8192 };
export const PINNED = { ...SMALL, name: 'pinned', vcpus: 2, extra_specs: { 'hw:cpu_policy': 'dedicated' } };

const TRAITS = Array.from({ length: 50 }, (_, at) => `COMPUTE_MODEL_OF_DEVICE_${at}`);
const FEATURES = Array.from({ length: 100 }, (_, at) => `flag${at}`);
/** Addresses, links, metadata and the like. */
const UNUSED = 'x'.repeat(1200);

const inventoryOf = (totals) =>
  Object.fromEntries(
    Object.entries(totals).map(([name, total]) => [
      name,
      { total, reserved: 0, min_unit: 1, max_unit: total, step_size: 1, allocation_ratio: 1 },
    ]),
  );

export const resourcesOf = ({ vcpus, ram, disk, extra_specs }) => ({
  [extra_specs['hw:cpu_policy'] === 'dedicated' ? 'PCPU' : 'VCPU']: vcpus,
  MEMORY_MB: ram,
  DISK_GB: disk,
});

export class MockCloud {
  maxLimit = 1000;
  version = '2.93';
  tokenLifeMs = 3_600_000;
  /** Its clock is an hour slow. */
  nowMs = Date.now() - 3_600_000;
  hosts = new Map();
  providers = new Map();
  servers = new Map();
  groups = [];
  aggregates = [];
  migrations = [];
  images = [{ id: 'cirros-id', name: 'cirros', disk_format: 'qcow2', size: 1, os_distro: 'cirros' }];
  flavors = [SMALL, LARGE, PINNED];
  /** Each request, as `GET /path?query`. */
  log = [];
  mostInFlight = 0;
  /** May answer a request in the cloud's place, with `[status, body]`. */
  intercept: (request: string, body?: object) => unknown = () => undefined;
  /** Is given each action on a server, and may answer it. */
  onAction: (id: string, action: object) => unknown = () => [202];
  #tokens = new Set();
  #signIns = 0;
  #inFlight = 0;
  #server = createServer(async (request, response) => {
    this.mostInFlight = Math.max(this.mostInFlight, ++this.#inFlight);
    const body = JSON.parse((await text(request)) || 'null');
    const line = `${request.method} ${request.url}`;
    this.log.push(line);
    const [status, answer, headers] = (await this.intercept(line, body)) ?? this.#answer(request, body);
    this.#inFlight--;
    if (status === 0) return void response.destroy();
    response.writeHead(status, { date: new Date(this.nowMs).toUTCString(), ...headers });
    response.end(typeof answer === 'string' ? answer : JSON.stringify(answer));
  });

  async listen() {
    await once(this.#server.listen(0, '127.0.0.1'), 'listening');
    return this;
  }

  get url() {
    return `http://127.0.0.1:${this.#server.address().port}`;
  }

  /** For the cloud `mock`. */
  get cloudsYaml() {
    const auth = `auth_url: ${this.url}, username: admin, password: ${PASSWORD}, project_name: admin`;
    return `clouds:\n  mock:\n    auth: {${auth}}\n`;
  }

  close() {
    this.#server.close().closeAllConnections();
  }

  revokeTokens() {
    this.#tokens.clear();
  }

  /** Its node is `NAME.test`. */
  addHost(name, totals = { VCPU: 256, MEMORY_MB: 1048576, DISK_GB: 8000 }) {
    this.hosts.set(name, { status: 'enabled', state: 'up', forced_down: false, disabled_reason: null });
    this.addProvider(name, totals, { name: `${name}.test`, traits: TRAITS });
  }

  addProvider(uuid, totals, { parent = null, ...more } = {}) {
    const tree = { parent_provider_uuid: parent, root_provider_uuid: parent ?? uuid };
    const parts = { inventories: inventoryOf(totals), traits: [], aggregates: [], allocations: {} };
    this.providers.set(uuid, { uuid, name: uuid, generation: 1, ...tree, ...parts, ...more });
  }

  allocate(consumer, provider, resources) {
    this.providers.get(provider).allocations[consumer] = { resources };
    this.providers.get(provider).generation++;
  }

  /** As in Placement, it bumps no generation. */
  deallocate(consumer) {
    for (const { allocations } of this.providers.values()) delete allocations[consumer];
  }

  boot(id, host, flavor = SMALL, more = {}) {
    this.change(id, { status: 'ACTIVE', task: null, host, flavor, image: 'cirros-id', ...more });
    if (host) this.allocate(id, host, resourcesOf(flavor));
  }

  change(id, fields) {
    this.servers.set(id, { id, ...this.servers.get(id), ...fields, updatedMs: this.nowMs });
  }

  delete(id) {
    this.change(id, { status: 'DELETED' });
    this.deallocate(id);
  }

  /** The migration takes over the claim on the source. */
  startMove(id, to, flavor = this.servers.get(id).flavor) {
    const { host, flavor: old } = this.servers.get(id);
    const migration_type = flavor === old ? 'live-migration' : 'resize';
    this.migrations.unshift({ uuid: `move-${id}`, instance_uuid: id, migration_type, status: 'running' });
    this.deallocate(id);
    this.allocate(`move-${id}`, host, resourcesOf(old));
    this.allocate(id, to, resourcesOf(flavor));
    if (flavor === old) this.change(id, { status: 'MIGRATING', task: 'migrating' });
    else this.change(id, { status: 'VERIFY_RESIZE', host: to, flavor });
  }

  endMove(id, host) {
    this.deallocate(`move-${id}`);
    this.deallocate(id);
    this.allocate(id, host, resourcesOf(this.servers.get(id).flavor));
    this.change(id, { status: 'ACTIVE', task: null, host });
  }

  #answer({ url, headers }, body) {
    const { pathname, searchParams: query } = new URL(url, this.url);
    if (pathname === '/v3/auth/tokens') return this.#signIn(body.auth.identity);
    if (!this.#tokens.has(headers['x-auth-token'])) return [401, { error: { message: 'no token' } }];
    const [, service, ...path] = pathname.split('/');
    if (path[1] === 'os-services' && body) return [200, Object.assign(this.hosts.get(path[2]), body)];
    if (body) return this.onAction(path[2], body) ?? [202];
    const found = { placement: this.#placement, nova: this.#nova, glance: this.#glance }[service](
      path,
      query,
    );
    return found ? [200, found] : [404, { itemNotFound: { message: 'not found' } }];
  }

  #signIn({ password, application_credential }) {
    if ((password?.user.password ?? application_credential.secret) !== PASSWORD)
      return [401, { error: { message: `refused: ${JSON.stringify(password)}` } }];
    const id = `token-${++this.#signIns}`;
    this.#tokens.add(id);
    const paths = { compute: '/nova/v2.1', placement: '/placement', image: '/glance' };
    const catalog = Object.entries(paths).map(([type, path]) => ({
      type,
      endpoints: [{ interface: 'public', region_id: 'one', url: this.url + path }],
    }));
    const [issued_at, expires_at] = [0, this.tokenLifeMs].map((ms) =>
      new Date(this.nowMs + ms).toISOString(),
    );
    return [201, { token: { issued_at, expires_at, catalog } }, { 'x-subject-token': id }];
  }

  #glance = (_, query) => ({
    images: this.images.filter(({ os_hidden = false }) => os_hidden === query.has('os_hidden')),
  });

  #placement = ([list, uuid, part], query) => {
    if (list === 'allocations') {
      const holders = [...this.providers.values()].filter(({ allocations }) => allocations[uuid]);
      return { allocations: Object.fromEntries(holders.map((each) => [each.uuid, each.allocations[uuid]])) };
    }
    if (uuid) return this.providers.has(uuid) && { [part]: this.providers.get(uuid)[part] };
    const all = [...this.providers.values()].filter(
      (provider) =>
        (!query.has('member_of') || provider.aggregates.includes(query.get('member_of'))) &&
        (!query.has('uuid') ||
          (provider.uuid === query.get('uuid') && hasRoom(provider, query.get('resources')))),
    );
    return {
      resource_providers: all.map(({ inventories, traits, aggregates, allocations, ...listed }) => listed),
    };
  };

  #nova = ([, list, id, part, request], query) => {
    const offset = Number(query.get('offset'));
    switch (list) {
      case '':
        return { version: { version: this.version } };
      case 'os-services':
        return { services: Array.from(this.hosts, ([host, service]) => ({ id: host, host, ...service })) };
      case 'os-aggregates':
        return { aggregates: this.aggregates };
      case 'os-server-groups':
        return { server_groups: this.groups.slice(offset, offset + this.maxLimit) };
      case 'os-migrations':
        return {
          migrations: this.migrations.filter((each) => each.instance_uuid === query.get('instance_uuid')),
        };
      case 'flavors':
        return this.#page(
          'flavors',
          this.flavors.map((each) => ({ id: each.name, ...each })),
          query,
        );
      case 'os-hypervisors':
        return this.#page(
          'hypervisors',
          Array.from(this.hosts.keys(), (id) => ({ id })),
          query,
          hypervisorOf,
        );
    }
    if (id === 'detail' || id === undefined)
      return this.#page('servers', this.servers.values(), query, this.#serverOf, selectorOf(query));
    const server = this.servers.get(id);
    if (!server || server.status === 'DELETED') return undefined;
    if (part === 'os-instance-actions')
      return request
        ? { instanceAction: { events: [{ details: server.fault }] } }
        : { instanceActions: [{ request_id: 'last' }] };
    return part === 'topology'
      ? { nodes: server.nodes ?? [], pagesize_kb: null }
      : { server: this.#serverOf(server) };
  };

  /** As behind a proxy, the link names a host that is not this one. */
  #page(key, all, query, show = (item) => item, isWanted = () => true) {
    const items = [];
    let marker = query.get('marker');
    for (const item of all) {
      if (marker !== null) marker = item.id === marker ? null : marker;
      else if (isWanted(item) && items.push(item) === this.maxLimit) break;
    }
    const links =
      items.length === this.maxLimit
        ? [{ rel: 'next', href: `http://backend.invalid/?marker=${items.at(-1).id}` }]
        : [];
    return { [key]: items.map(show), [`${key}_links`]: links };
  }

  #serverOf = ({ id, status, task, host, flavor: { name, ...sizes }, image, updatedMs, more }) => ({
    id,
    status,
    updated: new Date(updatedMs).toISOString(),
    tenant_id: 'alpha',
    flavor: { original_name: name, ephemeral: 0, ...sizes },
    image: image ? { id: image } : '',
    'OS-EXT-STS:task_state': task,
    'OS-EXT-SRV-ATTR:host': host,
    'OS-EXT-SRV-ATTR:hypervisor_hostname': host && `${host}.test`,
    'OS-EXT-AZ:availability_zone': 'nova',
    metadata: { note: UNUSED },
    ...more,
  });
}

function hasRoom({ inventories, allocations }, wanted) {
  return wanted.split(',').every((pair) => {
    const [name, amount] = pair.split(':');
    const used = Object.values(allocations).reduce((sum, { resources }) => sum + (resources[name] ?? 0), 0);
    return used + Number(amount) <= inventories[name]?.total;
  });
}

function selectorOf(query) {
  const sinceMs = Date.parse(query.get('changes-since'));
  const only = query.get('status');
  return ({ status, host, updatedMs }) =>
    (query.get('host') ?? host) === host &&
    (only ?? status) === status &&
    (Number.isNaN(sinceMs) ? !status.endsWith('DELETED') : updatedMs >= sinceMs);
}

const hypervisorOf = ({ id }) => ({
  id,
  hypervisor_hostname: `${id}.test`,
  hypervisor_type: 'QEMU',
  hypervisor_version: 7002000,
  host_ip: '192.0.2.1',
  cpu_info: { arch: 'x86_64', features: FEATURES },
  service: { host: id },
});
