import assert from 'node:assert/strict';
import { test } from 'node:test';
import { MEASURES } from '../../src/console/explain/weighers.js';
import { whyBest } from '../../src/console/explain/why.js';
import { Engine } from '../../src/engine/index.js';
import { BUILT_IN_WEIGHERS } from '../../src/weighers/index.js';

const host = (name, { vcpus = 8, ram = 8192, ...fields } = {}) => ({
  name,
  inventory: { VCPU: { total: vcpus, allocation_ratio: 1 }, MEMORY_MB: { total: ram, reserved: 0 } },
  ...fields,
});
const alike = (...names) => names.map((name) => host(name));

const cases = [
  {
    name: 'a lone host',
    hosts: alike('a'),
    words: 'a wins as the only host that fits. With no other to compare it with, every weigher scores 0.',
  },
  {
    name: 'a tie',
    hosts: alike('b', 'a'),
    words: '2 hosts tie, and b wins because it was registered first.',
  },
  {
    name: 'a tie among more hosts than were ranked',
    hosts: alike(...'abcdef'),
    words: 'At least 5 hosts tie, and a wins because it was registered first.',
  },
  {
    name: 'a tie ahead of another host',
    hosts: [host('small', { ram: 4096 }), ...alike('a', 'b')],
    words:
      '2 hosts tie, and a wins because it was registered first. a scores 0.5 more than small because it has more free memory (8 GiB against 4 GiB).',
  },
  {
    name: 'a tie that chance settles',
    hosts: alike('a', 'b'),
    policy: { shuffle_best_same_weighed_hosts: true },
    words: '2 hosts tie, and a placement is drawn from them at random (shuffle_best_same_weighed_hosts).',
  },
  {
    name: 'a subset',
    hosts: alike('a', 'b'),
    policy: { host_subset_size: 3 },
    words:
      '2 hosts tie, and a leads because it was registered first. A placement is drawn at random from the best 2 (host_subset_size).',
  },
  {
    name: 'a gain that outweighs a loss',
    hosts: [host('a', { ram: 2048 }), host('b', { vcpus: 6 })],
    words:
      'b scores 0.5 more than a because it has more free memory (8 GiB against 2 GiB), although it has fewer free vCPUs (6 against 8).',
  },
  {
    name: 'packing',
    hosts: [host('a'), host('b', { ram: 4096 })],
    policy: { ram_weight_multiplier: -1 },
    words: 'b scores 0.5 more than a because it has less free memory (4 GiB against 8 GiB).',
  },
  {
    name: 'amounts that round alike',
    hosts: [host('a', { ram: 262_144 }), host('b', { ram: 262_145 })],
    words: 'b scores 0.0000038 more than a because it has more free memory (by 1 MiB).',
  },
  {
    name: 'raw values that are not what they count',
    hosts: [
      host('a', { hypervisor_version: 7_002_001, devices: [{ address: '0000:3b:00.0' }] }),
      host('b', { hypervisor_version: 8_000_000 }),
    ],
    policy: { pci_weight_multiplier: 2 },
    words:
      'b scores 3 more than a because it has fewer free PCI devices (0 against 1) and a higher hypervisor version (8.0.0 against 7.2.1).',
  },
  {
    name: "an aggregate's multiplier",
    hosts: alike('a', 'b'),
    aggregates: [{ name: 'new', hosts: ['b'], metadata: { ram_weight_multiplier: '3' } }],
    words:
      'b scores 2 more than a because it has another multiplier for free memory, set by an aggregate (8 GiB × 3 against 8 GiB × 1).',
  },
];

for (const { name, policy, words, ...fleet } of cases) {
  test(`why the best host won: ${name}`, () => {
    const engine = new Engine({ policy });
    engine.call('apply', { fleet });
    const explanation = engine.call('explain', { request: { flavor: { vcpus: 1, ram: 512 } } });
    const parts = whyBest(explanation, engine.policy).map((part) => part.host ?? part);
    assert.equal(parts.join('').trim(), words);
  });
}

test('every built-in weigher is described', () => {
  assert.deepEqual(
    BUILT_IN_WEIGHERS.filter(({ name }) => !MEASURES.has(name)),
    [],
  );
});
