import assert from 'node:assert/strict';
import { test } from 'node:test';
import fc from 'fast-check';
import { coresOf, cpusIn, guestsOn, holdersOf } from '../../src/console/host/cpus.js';
import { parseCpuset } from '../../src/model/cpuset.js';
import { Engine } from '../../src/engine/index.js';

test('a cpuset is read as the daemon reads it', () => {
  const part = fc
    .tuple(fc.constantFrom('', ' ', '^', ' ^ '), fc.nat(40), fc.constantFrom('', '-', ' - '), fc.nat(9))
    .map(([lead, first, dash, more]) => `${lead}${first}${dash && dash + (first + more)}`);
  const cpuset = fc.oneof(
    fc.nat(99),
    fc.array(part).map((parts) => ['7', ...parts].join(',')),
  );
  const property = fc.property(cpuset, (each) => assert.deepEqual(cpusIn(each), parseCpuset(each)));
  fc.assert(property, { seed: 1 });
});

test("cores come in order, once each, with the host's own threads", () => {
  const node = { id: 0, shared_cpus: 0, dedicated_cpus: '1-2,5', siblings: ['1,5', '0,4', '5,1', ''] };
  assert.deepEqual(
    coresOf(node).map((threads) => threads.map(({ cpu, kind }) => `${cpu} ${kind}`).join(', ')),
    ['0 shared, 4 reserved', '1 dedicated, 5 dedicated', '2 dedicated'],
  );
});

const pinned = (vcpus, specs = {}) => ({
  vcpus,
  ram: 512,
  extra_specs: { 'hw:cpu_policy': 'dedicated', ...specs },
});

function site() {
  const engine = new Engine({});
  const hosts = ['h1', 'h2'].map((name) => ({
    name,
    isolate_cores: true,
    inventory: { PCPU: { total: 4 }, VCPU: { total: 1 }, MEMORY_MB: { total: 8192 } },
    numa: [{ id: 0, shared_cpus: 4, dedicated_cpus: '0-3', siblings: ['0,2', '1,3'] }],
  }));
  engine.call('apply', { fleet: { hosts } });
  const guests = (host) => guestsOn(host, engine.call('allocations', { host }).allocations);
  const place = (id, flavor) =>
    engine.call('schedule', { requests: [{ instances: [id], flavor, among: ['h1'] }] });
  const word = ({ guest, use }) => `${guest.key.letters} ${guest.allocation.instance} ${guest.state} ${use}`;
  const holders = (host) =>
    Object.fromEntries([...holdersOf(guests(host))].map(([cpu, all]) => [cpu, all.map(word).join('; ')]));
  return { engine, guests, place, holders };
}

test('pins, idle siblings and emulator threads each have their holder; a floating guest has no letter', () => {
  const { place, guests, holders } = site();
  place('a-floater', { vcpus: 1, ram: 512 });
  place('vm', pinned(1, { 'hw:cpu_thread_policy': 'isolate', 'hw:emulator_threads_policy': 'isolate' }));
  const { 0: pin, 1: emulator, 2: idle } = holders('h1');
  assert.deepEqual([pin, emulator, idle], ['A vm active 0', 'A vm active emulator', 'A vm active idle']);
  assert.deepEqual(
    guests('h1').map(({ key }) => key?.letters),
    ['A', undefined],
  );
});

test('a moving guest holds its old pins on one host and its new ones on the other', () => {
  const { engine, place, holders } = site();
  place('vm', pinned(1));
  engine.call('move', { instance: 'vm', kind: 'resize', flavor: pinned(2), among: ['h2'] });
  assert.deepEqual(holders('h1'), { 0: 'A vm leaving 0' });
  assert.deepEqual(holders('h2'), { 0: 'A vm arriving 0', 2: 'A vm arriving 1' });
});

test('two guests on one CPU are both named, but a rebuilt guest does not clash with itself', () => {
  const { engine, place, holders } = site();
  place('vm', pinned(1));
  engine.call('move', { instance: 'vm', kind: 'rebuild', image: { name: 'new' } });
  assert.equal(holders('h1')[0].split('; ').length, 1);
  const numa = [{ host_node: 0, pinning: [[0, 0]] }];
  engine.call('adopt', {
    allocations: ['x', 'y'].map((instance) => ({ instance, host: 'h2', flavor: pinned(1), numa })),
  });
  assert.deepEqual(holders('h2'), { 0: 'A x active 0; B y active 0' });
});

test('letters go on past Z', () => {
  const allocations = Array.from({ length: 28 }, (_, cpu) => ({
    host: 'h',
    numa: [{ pinning: [[0, cpu]] }],
  }));
  assert.deepEqual(
    guestsOn('h', allocations)
      .slice(25)
      .map(({ key }) => key.letters),
    ['Z', 'AA', 'AB'],
  );
});
