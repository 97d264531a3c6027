// An import never holds what `apply` or `adopt` would refuse.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import fc from 'fast-check';
import { assemble } from '../../../src/formats/import/assemble.js';
import { recognise } from '../../../src/formats/import/recognise.js';
import { Warnings } from '../../../src/formats/import/warnings.js';
import { assertWarns, example, imported, loaded } from './support.js';

const HOST = ['capabilities.xml', 'nova.conf'].map((name) => example(`cloud/cn2/${name}`));
const maybe = (arbitrary) => fc.option(arbitrary, { nil: undefined, freq: 2 });
const upTo = (max) => fc.nat({ max });
const cpuset = fc.oneof(upTo(7).map(String), fc.constantFrom('0,4', '1-3', '0-7', '0-63'));
const SPECS = [
  ['hw:cpu_policy', 'dedicated'],
  ['hw:mem_page_size', 'large'],
  ['hw:emulator_threads_policy', 'isolate'],
  ['hw:numa_nodes', '3'],
  ['resources:VCPU', 'many'],
];

/** Any domain that libvirt's schema allows, as far as it bears on size and pins. */
const domains = fc.record({
  vcpus: fc.integer({ min: 1, max: 4 }),
  unplugged: upTo(2),
  pins: fc.array(maybe(cpuset), { maxLength: 6 }),
  emulator: maybe(cpuset),
  realtime: maybe(fc.constantFrom('0', '1-5', '0-5')),
  cells: fc.array(fc.record({ kib: fc.constantFrom(0, 1000, 2 ** 20), node: maybe(upTo(2)) }), {
    maxLength: 3,
  }),
  cellOfVcpu: fc.array(upTo(3), { minLength: 6, maxLength: 6 }),
  pageCells: maybe(fc.constantFrom('', '0', '1')),
  specs: maybe(fc.subarray(SPECS)),
});

function xmlOf({ vcpus, unplugged, pins, emulator, realtime, cells, cellOfVcpu, pageCells, specs }) {
  const each = (items, write) => items.map(write).join('');
  const cpusOf = (id) => [...Array(vcpus + unplugged).keys()].filter((vcpu) => cellOfVcpu[vcpu] === id);
  return `<domain><name>vm</name><memory>2097152</memory><vcpu current='${vcpus}'>${vcpus + unplugged}</vcpu>
    ${specs ? `<metadata><instance><flavor><extraSpecs>${each(specs, ([name, value]) => `<extraSpec name='${name}'>${value}</extraSpec>`)}</extraSpecs></flavor></instance></metadata>` : ''}
    ${pageCells === undefined ? '' : `<memoryBacking><hugepages><page size='2048' nodeset='${pageCells}'/></hugepages></memoryBacking>`}
    <cputune>
      ${each(pins, (cpus, vcpu) => (cpus ? `<vcpupin vcpu='${vcpu}' cpuset='${cpus}'/>` : ''))}
      ${emulator ? `<emulatorpin cpuset='${emulator}'/>` : ''}
      ${realtime ? `<vcpusched vcpus='${realtime}' scheduler='fifo'/>` : ''}
    </cputune>
    <numatune>${each(cells, ({ node }, id) => (node === undefined ? '' : `<memnode cellid='${id}' nodeset='${node}'/>`))}</numatune>
    <cpu><numa>${each(cells, ({ kib }, id) => `<cell id='${id}' cpus='${cpusOf(id)}' memory='${kib}'/>`)}</numa></cpu>
  </domain>`;
}

test('any domain is adopted at its size, and with the specs made for it', () => {
  const outcomes = new Set();
  const isAdopted = (domain) => {
    fc.pre(domain.cells.length === 0 || domain.cells.some(({ kib }) => kib > 0));
    const warnings = new Warnings();
    const readings = [...HOST, xmlOf(domain)].flatMap((text) => recognise({ name: 'file', text }, warnings));
    const engine = loaded(assemble(readings, { name: 'h' }, warnings));
    assert.equal(engine.call('allocations', {}).allocations[0].flavor.vcpus, domain.vcpus);
    const lostSpecs = warnings.lines().some((line) => line.includes('without its extra specs'));
    assert.ok(!lostSpecs || domain.specs?.length > 0, warnings.lines().join('\n'));
    outcomes.add(lostSpecs);
  };
  fc.assert(fc.property(domains, isAdopted), { seed: 14, numRuns: 250 });
  assert.equal(outcomes.size, 2);
});

const hypervisors = example('cloud/hypervisors.json');
const zone = (name, hosts) => ({ id: name, name, availability_zone: name, hosts });

test('a host in two zones is refused by name', () =>
  assert.rejects(
    imported({ hypervisors, zones: { aggregates: [zone('a', ['cn1']), zone('b', ['cn1'])] } }),
    ({ body }) => body.path === 'aggregate "b"' && body.reason === 'two_zones',
  ));

test('a host that the list lacks is left out of a fleet that stands alone, and kept for a daemon', async () => {
  const files = {
    hypervisors,
    zones: { aggregates: [zone('a', ['cn1', 'gone'])] },
    'gone/vm': '<domain><name>vm</name><memory>1024</memory><vcpu>1</vcpu></domain>',
  };
  const [alone, sent] = [await imported(files, { standsAlone: true }), await imported(files)];
  assert.deepEqual(
    [alone, sent].map(({ fleet, guests }) => [fleet.aggregates[0].hosts, guests.length]),
    [
      [['cn1'], 0],
      [['cn1', 'gone'], 1],
    ],
  );
  assertWarns(alone, /host gone: .* left out/, /guest vm: .* left out/);
  loaded(alone);
});
