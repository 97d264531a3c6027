// Faults that people met in Nova when guests move, or hosts change under them. The numbers are Launchpad's.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import {
  engineOf,
  errorOf,
  fits,
  flavorOf,
  hostOf,
  listed,
  numaHostOf,
  pinnedFlavorOf,
  place,
  refusalOf,
} from '../support/fixtures.js';

const move = (engine, instance, kind, fields = {}) =>
  engine.call('move', { instance, kind, ...fields }).placement;
const apply = (engine, host) => engine.call('apply', { fleet: { hosts: [host] } });
const release = (engine, ...instances) => engine.call('release', { instances }).released;
const claims = (engine) => engine.call('allocations', {}).allocations;

const policy = { pci_aliases: [{ name: 'gpu', vendor_id: '10de' }] };
const gpu = (address) => ({ address, vendor_id: '10de' });
const withGpu = flavorOf(1, 1024, { 'pci_passthrough:alias': 'gpu:1' });
const fourCpus = (name, dedicated_cpus = '0-3') => numaHostOf(name, [{ dedicated_cpus }]);

for (const [name, scope] of [
  ['(Nova 1558532)', undefined],
  ['from its rack', 'rack'],
]) {
  test(`a guest that is resized does not repel itself ${name}`, () => {
    const engine = engineOf({
      hosts: [hostOf('h1', { labels: { rack: 'r1' } })],
      server_groups: [{ name: 'g', policy: 'anti-affinity', scope }],
    });
    place(engine, { instances: ['vm'], group: 'g' });
    assert.equal(move(engine, 'vm', 'resize', { flavor: flavorOf(2) }).host, 'h1');
  });
}

test("nor does an affinity group's only member hold itself back", () => {
  const engine = engineOf({
    hosts: [hostOf('h1'), hostOf('h2')],
    server_groups: [{ name: 'g', policy: 'affinity' }],
  });
  place(engine, { instances: ['vm'], group: 'g' });
  assert.equal(move(engine, 'vm', 'migrate').host, 'h2');
});

test('two anti-affinity members do not move to one host at once (Nova 1821755)', () => {
  for (const [ending, freed] of [
    ['confirm', 'h1'],
    ['revert', 'h3'],
  ]) {
    const engine = engineOf({
      hosts: ['h1', 'h2', 'h3'].map((name) => hostOf(name)),
      server_groups: [{ name: 'g', policy: 'anti-affinity' }],
    });
    place(engine, { instances: ['a', 'b'], group: 'g' });
    assert.equal(move(engine, 'a', 'migrate').host, 'h3');
    assert.equal(errorOf(() => move(engine, 'b', 'migrate')).code, 'no_valid_host');
    assert.equal(refusalOf(engine, { group: 'g' }).code, 'no_valid_host');
    engine.call(ending, { instances: ['a'] });
    assert.equal(move(engine, 'b', 'migrate').host, freed);
  }
});

const refreshes = [
  ['is applied again (Nova 1845146)', (engine) => apply(engine, fourCpus('h2'))],
  [
    'reports another topology',
    (engine) =>
      apply(
        engine,
        numaHostOf('h2', [{ dedicated_cpus: '0-3', shared_cpus: '4-5' }], { inventory: { PCPU: 8 } }),
      ),
  ],
  [
    'sends a heartbeat',
    (engine) => assert.deepEqual(engine.call('heartbeat', { hosts: [fourCpus('h2')] }), [{}]),
  ],
];
for (const [name, refresh] of refreshes) {
  test(`a move holds its pins when its destination ${name}`, () => {
    const engine = engineOf({ hosts: [fourCpus('h1'), fourCpus('h2')] });
    place(engine, { instances: ['vm'], flavor: pinnedFlavorOf(4) });
    assert.equal(move(engine, 'vm', 'migrate').host, 'h2');
    refresh(engine);
    const oneThere = { flavor: pinnedFlavorOf(1), among: ['h2'] };
    assert.equal(refusalOf(engine, oneThere).code, 'no_valid_host');
    engine.call('revert', { instances: ['vm'] });
    assert.equal(fits(engine, oneThere), 4);
  });
}

test("a move must fit one of its destination's nodes, not their sum (Nova 2153425)", () => {
  const engine = engineOf({
    hosts: ['h1', 'h2'].map((name) => numaHostOf(name, [{ shared_cpus: '0-1' }, { shared_cpus: '2-3' }])),
  });
  const oneNode = (vcpus) => flavorOf(vcpus, 1024, { 'hw:numa_nodes': 1 });
  place(engine, { instances: ['vm'], flavor: oneNode(2), among: ['h1'] });
  place(engine, { instances: ['a', 'b'], flavor: oneNode(1), among: ['h2'] });
  assert.deepEqual(listed(engine, 'hosts', 'h2').use.resources.VCPU, { capacity: 4, used: 2 });
  for (const kind of ['migrate', 'evacuate'])
    assert.equal(errorOf(() => move(engine, 'vm', kind)).code, 'no_valid_host');
});

test("a resize looks for its new flavor's devices, and drops its old one's (Nova 1983753)", () => {
  const hosts = [
    hostOf('h1'),
    hostOf('h2', { inventory: { VCPU: 256 } }),
    hostOf('h3', { devices: [gpu('0000:3b:00.0')] }),
  ];
  const engine = engineOf({ hosts }, policy);
  place(engine, { instances: ['vm'], among: ['h1'] });
  const there = move(engine, 'vm', 'resize', { flavor: withGpu });
  assert.deepEqual([there.host, there.devices], ['h3', [{ address: '0000:3b:00.0' }]]);
  engine.call('confirm', { instances: ['vm'] });

  const back = move(engine, 'vm', 'resize', { flavor: flavorOf() });
  engine.call('confirm', { instances: ['vm'] });
  assert.deepEqual([back.host, back.devices, fits(engine, { flavor: withGpu })], ['h2', undefined, 1]);
});

const rebuilds = [
  ['pins (Nova 1804502)', fourCpus('h1'), pinnedFlavorOf(4)],
  ['device', hostOf('h1', { devices: [gpu('d1')] }), withGpu],
];
for (const [what, host, flavor] of rebuilds) {
  test(`a rebuild on a full host keeps its one claim and its ${what}`, () => {
    const engine = engineOf(
      { hosts: [host], images: [{ name: 'old' }, { name: 'new', properties: { os_distro: 'debian' } }] },
      policy,
    );
    const before = place(engine, { instances: ['vm'], flavor, image: 'old' });
    assert.deepEqual(move(engine, 'vm', 'rebuild', { image: 'new' }), before);
    assert.deepEqual(
      claims(engine).map(({ state, image }) => [state, image.name]),
      [['active', 'new']],
    );
    assert.equal(listed(engine, 'hosts', 'h1').use.instances, 1);
  });
}

const shrinkings = [
  ['its total (Nova 1619722)', { total: 4096 }],
  ['its reserve', { total: 8192, reserved: 4096 }],
  ['its ratio', { total: 8192, allocation_ratio: 0.5 }],
];
for (const [what, MEMORY_MB] of shrinkings) {
  test(`a host may shrink under its guests by ${what}`, () => {
    const engine = engineOf({ hosts: [hostOf('h1', { inventory: { MEMORY_MB: 8192 } })] });
    const request = { flavor: flavorOf(1, 2048) };
    place(engine, { instances: ['a', 'b', 'c'], ...request });
    apply(engine, hostOf('h1', { inventory: { MEMORY_MB } }));
    const state = () => [claims(engine).length, fits(engine, request), listed(engine, 'hosts', 'h1').flags];
    assert.deepEqual(state(), [3, 0, ['overfilled']]);
    release(engine, 'a');
    assert.deepEqual(state(), [2, 0, []]);
    release(engine, 'b');
    assert.deepEqual(state(), [1, 1, []]);
  });
}

const pooled = (pages) => numaHostOf('h1', [{ shared_cpus: '0-3', pages }]);
const losses = [
  [
    'device (Nova 2115905)',
    hostOf('h1', { devices: [gpu('d1')] }),
    hostOf('h1', { devices: [] }),
    withGpu,
    'missing_device',
  ],
  ['CPUs', fourCpus('h1'), fourCpus('h1', '0-1'), pinnedFlavorOf(4), 'missing_cpu'],
  [
    'pages',
    pooled([{ size_kb: 2048, total: 512 }]),
    pooled([]),
    flavorOf(1, 1024, { 'hw:mem_page_size': '2MB' }),
    'missing_pages',
  ],
  ['node', pooled([]), hostOf('h1'), flavorOf(4, 1024, { 'hw:numa_nodes': 1 }), 'missing_node'],
];
for (const [what, whole, reduced, flavor, flag] of losses) {
  test(`a claim stays until its release when the host loses its ${what}`, () => {
    const engine = engineOf({ hosts: [whole] }, policy);
    place(engine, { instances: ['vm'], flavor });
    apply(engine, reduced);
    assert.deepEqual(
      claims(engine).map(({ flags }) => flags),
      [[flag]],
    );
    assert.equal(release(engine, 'vm'), 1);
    assert.equal(refusalOf(engine, { flavor }).code, 'no_valid_host');
  });

  test(`and still holds what comes back: ${what.split(' (')[0]}`, () => {
    const engine = engineOf({ hosts: [whole] }, policy);
    place(engine, { instances: ['vm'], flavor });
    for (const host of [reduced, whole]) apply(engine, host);
    assert.deepEqual([fits(engine, { flavor }), claims(engine)[0].flags], [0, undefined]);
    release(engine, 'vm');
    assert.equal(fits(engine, { flavor }), 1);
  });
}

test('a guest holds its device by address, wherever the host lists it', () => {
  const engine = engineOf({ hosts: [hostOf('h1', { devices: [gpu('3b:00.0'), gpu('af:00.0')] })] }, policy);
  place(engine, { flavor: withGpu });
  apply(engine, hostOf('h1', { devices: [gpu('af:00.0'), gpu('3B:00.0')] }));
  assert.deepEqual(place(engine, { flavor: withGpu }).devices, [{ address: 'af:00.0' }]);
});
