import assert from 'node:assert/strict';
import { test } from 'node:test';
import { cpuTopology } from '../../src/model/cpu-topology.js';

const prefixed = (prefix, keys = {}) =>
  Object.fromEntries(Object.entries(keys).map(([key, value]) => [prefix + key, value]));
const choose = ({ vcpus = 8, flavor, image }) =>
  cpuTopology(
    { vcpus, ram: 1, extra_specs: prefixed('hw:cpu_', flavor) },
    { properties: prefixed('hw_cpu_', image) },
  );

const chosen = [
  { name: 'every vCPU is a socket by default', expected: [8, 1, 1] },
  { name: 'a wish for threads', flavor: { threads: '2' }, expected: [4, 1, 2] },
  { name: 'cores come before threads', flavor: { max_sockets: 2 }, expected: [2, 4, 1] },
  { name: 'limits can force threads', flavor: { max_sockets: 1, max_cores: 3 }, expected: [1, 2, 4] },
  { name: 'a wish that cannot be granted gives way', flavor: { sockets: 3, cores: 2 }, expected: [4, 2, 1] },
  {
    name: "an image's wish replaces all of the flavor's",
    flavor: { threads: 2 },
    image: { cores: 4 },
    expected: [2, 4, 1],
  },
  {
    name: "an image's limit overrules the flavor's wishes",
    flavor: { sockets: 4, threads: 2 },
    image: { max_sockets: 2 },
    expected: [2, 4, 1],
  },
];

for (const { name, expected, ...guest } of chosen) {
  test(`CPU topology: ${name}`, () => {
    const { sockets, cores, threads } = choose(guest);
    assert.deepEqual([sockets, cores, threads], expected);
  });
}

const refused = [
  { name: 'a word', flavor: { sockets: 'two' }, path: 'flavor.extra_specs.hw:cpu_sockets' },
  { name: 'a negative count', image: { max_cores: -1 }, path: 'image.properties.hw_cpu_max_cores' },
  {
    name: 'a looser limit in the image',
    flavor: { max_cores: 2 },
    image: { max_cores: 4 },
    path: 'image.properties.hw_cpu_max_cores',
  },
  {
    name: "an image's wish over a limit",
    flavor: { max_threads: 1 },
    image: { threads: 2 },
    path: 'image.properties.hw_cpu_threads',
  },
  {
    name: 'limits that nothing meets',
    vcpus: 7,
    flavor: { max_sockets: 4, max_cores: 4, max_threads: 2 },
    path: 'flavor.extra_specs.hw:cpu_max_sockets',
  },
  { name: 'too many vCPUs', vcpus: 2 ** 40, path: 'flavor.vcpus' },
];

for (const { name, path, ...guest } of refused) {
  test(`CPU topology: refuses ${name}`, () => {
    assert.throws(
      () => choose(guest),
      ({ body }) => body.code === 'invalid' && body.path === path,
    );
  });
}
