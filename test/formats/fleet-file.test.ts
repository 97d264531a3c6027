import assert from 'node:assert/strict';
import { test } from 'node:test';
import { gzipSync } from 'node:zlib';
import { readFleet } from '../../src/formats/fleet-file.js';
import { parseCpuset } from '../../src/model/cpuset.js';
import { fileOf, refusal } from './support.js';

const understood = [
  {
    name: 'lines may end in CR alone',
    file: 'f.yaml',
    text: '# a\rhosts:\r- name: a\r',
    hosts: [{ name: 'a' }],
  },
  {
    name: 'a number in quotes is a number',
    file: 'f.json',
    text: '{"hosts": [{"name": "1", "numa": [{"id": "1"}]}]}',
    hosts: [{ name: '1', numa: [{ id: 1 }] }],
  },
  {
    name: 'text stays as it was typed in YAML',
    file: 'f.yaml',
    text: `hosts:
  - name: 007
    enabled: no
    labels: {version: 1.10, ssd: True, 1.10: a, 1.1: b, constructor: 0x10, since: 2024-01-02}
    devices: [{address: a, vendor_id: 8086, product_id: 10e2}]
    numa:
      - id: 01
        shared_cpus: 0,20
        dedicated_cpus: 08
        siblings: ["0,20", 8]`,
    hosts: [
      {
        name: '007',
        enabled: false,
        labels: {
          version: '1.10',
          ssd: 'True',
          '1.10': 'a',
          1.1: 'b',
          constructor: '0x10',
          since: '2024-01-02',
        },
        devices: [{ address: 'a', vendor_id: '8086', product_id: '10e2' }],
        numa: [{ id: 1, shared_cpus: '0,20', dedicated_cpus: '08', siblings: ['0,20', '8'] }],
      },
    ],
  },
  {
    name: 'text stays as it was typed in JSON',
    file: 'f.json',
    text: '\ufeff{"hosts": [{"name": 7, "cell": null, "labels": {"v": 1.10, "p": 10e2}, "metrics": {"m": 1.50}},]}',
    hosts: [{ name: '7', labels: { v: '1.10', p: '10e2' }, metrics: { m: 1.5 } }],
  },
  {
    name: "a map's own keys win over merged ones, and earlier merges over later",
    file: 'f.yaml',
    text: 'x-a: &a {cell: a, name: a}\nx-b: &b {cell: b, up: false}\nhosts: [{name: h, <<: [*a, *b]}]',
    hosts: [{ name: 'h', cell: 'a', up: false }],
  },
  {
    name: 'one anchor serves as text and as a number',
    file: 'f.yaml',
    text: 'hosts: [{name: &n 010, hypervisor_version: *n}]',
    hosts: [{ name: '010', hypervisor_version: 10 }],
  },
  {
    name: 'a thousand hosts share an anchor',
    file: 'f.yaml',
    text: `x-host: &host {name: h}\nhosts:\n${'- *host\n'.repeat(1000)}`,
    hosts: Array(1000).fill({ name: 'h' }),
  },
  {
    name: 'documents are joined',
    file: 'f.yaml',
    text: '---\r\nhosts: [{name: a}]\r\n---\r\n---\r\nhosts: [{name: b}]\r\n',
    hosts: [{ name: 'a' }, { name: 'b' }],
  },
  { name: 'gzip', file: 'f.json.gz', text: gzipSync('{"hosts": [{"name": "a"}]}'), hosts: [{ name: 'a' }] },
];

for (const { name, file, text, hosts } of understood) {
  test(`fleet: ${name}`, async () => assert.deepEqual(await readFleet(fileOf(file, text)), { hosts }));
}

const bomb = Array.from({ length: 12 }, (_, n) => `x-${n + 1}: &a${n + 1} [${`*a${n}, `.repeat(9)}]`).join(
  '\n',
);

const refused = [
  ['f.yaml', 'hosts:\n- name:\u00a0a\n  cell: b', /^f.yaml:2: .*no-break space/],
  [
    'f.yaml',
    'hosts:\n- name: a\n- name: b\n  inventory:\n    VCPU:\n      total: lots',
    /^f.yaml:6: total must be a whole number.* not "lots"/,
  ],
  ['f.yaml', 'hosts:\n- name: a\n  labels:\n    a: b\n    a.b/c: [1]', /^f.yaml:5: a.b\/c must be text/],
  ['f.yaml', 'hosts:\n- name: a\n- cell: b', /^f.yaml:3: name is required/],
  ['f.yaml', 'hosts: []\n---\nflavours: []', /^f.yaml:3: unknown field "flavours"; did you mean "flavors"/],
  ['f.yaml', 'x-a: &a {up: 3}\nhosts:\n- name: a\n  <<: *a', /^f.yaml:3: up must be true or false/],
  [
    'f.yaml',
    'hosts:\n- name: a\n  numa: [{id: 0, shared_cpus: 0,20}]',
    /^f.yaml:3: "20" has no value; .*quotes/,
  ],
  [
    'f.yaml',
    'hosts:\n- name: a\n  numa: [{id: 0, siblings: [0,20, 1,21]}]',
    /^f.yaml:3: put quotes around each core/,
  ],
  ['f.yaml', 'hosts: []\nhosts: []', /^f.yaml:2: the key "hosts" is given twice/],
  ['f.yaml', 'hosts: [{name: a, labels: {__proto__: b}}]', /^f.yaml:1: "__proto__" cannot be a key/],
  ['f.yaml', 'hosts: &a [*a]', /^f.yaml:1: no complete anchor "a"/],
  ['f.yaml', `x-0: &a0 x\n${bomb}`, /aliases make more than/],
  ['f.yaml', 'hosts:\n\t- name: a', /^f.yaml:2: not valid YAML: Tabs/],
  ['f.yaml', '# nothing', /^f.yaml: there is no fleet/],
  [
    'f.json',
    '{"hosts": [\n{"name": "a"},\n{"name": "b",\n"up": "perhaps"}]}',
    /^f.json:4: up must be true or false/,
  ],
  [
    'f.json',
    '{"hosts": [\n{"name": "a"}\n{"name": "b"}]}',
    /^f.json:3: not valid JSON at column 1: comma expected/,
  ],
  ['f.json', '{"hosts": [],\n"hosts": []}', /^f.json:2: the key "hosts" is given twice/],
  ['f.json', '['.repeat(100_000), /^f.json:1: values may nest at most/],
  ['f.yaml', '['.repeat(5000), /^f.yaml:1: values may nest at most/],
  ['f.csv', 'name,vcpus\na,1', /^f.csv:1: a fleet is a map .* `billet import` makes one/],
  ['f.json.gz', '{}', /^cannot read f.json.gz: it is not a whole gzip file/],
];

for (const [file, text, expected] of refused) {
  test(`fleet: refuses with ${expected.source}`, async () => {
    assert.match(await refusal(readFleet(fileOf(file, text))), expected);
  });
}

test("the example fleet's nodes add up to their hosts, and its aggregates name its hosts", async () => {
  const { hosts, aggregates } = await readFleet('config/fleet.yaml');
  const numaHosts = hosts.filter((host) => host.numa);
  assert.equal(numaHosts.length, 4);
  for (const { numa, inventory } of numaHosts) {
    const count = (field) => numa.flatMap((node) => parseCpuset(node[field])).length;
    assert.deepEqual(
      [count('shared_cpus'), count('dedicated_cpus')],
      [inventory.VCPU.total, inventory.PCPU.total],
    );
  }
  const zoned = aggregates.filter((each) => each.availability_zone).flatMap((each) => each.hosts);
  assert.deepEqual(zoned.sort(), hosts.map((host) => host.name).sort());
});
