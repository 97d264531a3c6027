// Damaged files end in a fleet and guests that a daemon takes, or in a BilletError.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import fc from 'fast-check';
import { parseFleet } from '../../../src/formats/fleet-file.js';
import { fleetToYaml } from '../../../src/formats/fleet-yaml.js';
import { assemble } from '../../../src/formats/import/assemble.js';
import { recognise } from '../../../src/formats/import/recognise.js';
import { Warnings } from '../../../src/formats/import/warnings.js';
import { BilletError } from '../../../src/model/errors.js';
import { example, fixture, loaded } from './support.js';

const cloud = (...names) => names.map((name) => example(`cloud/${name}`));
const SITES = {
  'a machine': ['lscpu.txt', 'lscpu-p.txt', 'numactl.txt'].map(fixture),
  'a table and a nova.conf': ['lscpu-e.txt', 'nova.conf'].map((name) => example(`machine/${name}`)),
  libvirt: [...cloud('cn2/capabilities.xml', 'cn2/nova.conf'), fixture('nova-domain.xml')],
  devices: ['lspci.txt', 'nodedev.xml', 'device-spec.conf', 'numactl.txt'].map(fixture),
  'a cloud': cloud(
    'hypervisors.json',
    'flavors.json',
    'aggregates.json',
    'server-groups.json',
    'servers.json',
  ),
  ...Object.fromEntries(
    ['table/%.txt', 'csv/%.csv'].map((path) => [
      `listings as ${path.split('/')[0]}`,
      ['hypervisors', 'services', 'aggregates'].map((name) =>
        fixture(`../openstack/${path.replace('%', name)}`),
      ),
    ]),
  ),
  'a spreadsheet': [example('hosts.csv')],
};
const TOKEN = /"[^"\n]*"|[\w.]+|[^]/g;
const ODD = [
  '',
  '\n',
  ',',
  '-',
  '^',
  '"',
  '<',
  '0',
  '-1',
  '1e99',
  '99999999999',
  'null',
  '[]',
  '{}',
  '[null]',
  '"constructor"',
  '__proto__',
];

const edits = fc.array(fc.tuple(fc.nat(), fc.nat(), fc.oneof(fc.constantFrom(...ODD), fc.nat())), {
  minLength: 1,
  maxLength: 3,
});
const RUNS = { seed: 7, numRuns: 150 };

for (const [name, texts] of Object.entries(SITES)) {
  test(`fuzz: ${name}`, () => {
    const outcomes = new Set();
    const survives = (changes) => {
      const files = texts.map((text) => text.match(TOKEN));
      for (const [file, at, change] of changes) {
        const tokens = files[file % files.length];
        const words = tokens.flatMap((token, index) => (token.trim() ? [index] : []));
        tokens[words[at % words.length]] =
          typeof change === 'string' ? change : tokens[words[change % words.length]];
      }
      let result;
      try {
        const warnings = new Warnings();
        const readings = files.flatMap((tokens) =>
          recognise({ name: 'file', text: tokens.join('') }, warnings),
        );
        result = assemble(readings, { name: 'h', standsAlone: true }, warnings);
      } catch (error) {
        assert.ok(error instanceof BilletError, error);
      }
      outcomes.add(result ? 'imported' : 'refused');
      if (result) loaded(result);
    };
    fc.assert(fc.property(edits, survives), RUNS);
    assert.equal(outcomes.size, 2);
  });
}

test('any text survives being printed as YAML and read back', () => {
  const traps = [
    '<<',
    '0,20',
    '10e2',
    'no',
    'null',
    '~',
    '- a',
    'a: b',
    '#',
    ' a',
    'a\nb',
    '\u2028',
    '\u202e',
    '[',
    '*a',
  ];
  const text = fc.oneof(
    fc.constantFrom(...traps),
    fc.string({ minLength: 1 }),
    fc.string({ unit: 'binary', minLength: 1 }),
  );
  const key = text.filter((each) => !each.startsWith('__proto_'));
  const readsBack = (name, label) => {
    const fleet = {
      hosts: [{ name, labels: { [label]: name } }],
      aggregates: [{ name, hosts: [name, label] }],
    };
    assert.deepEqual(parseFleet({ name: 'fleet.yaml', text: fleetToYaml(fleet) }), fleet);
  };
  fc.assert(fc.property(text, key, readsBack), RUNS);
});
