import assert from 'node:assert/strict';
import { mkdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { parseConfig, readConfig } from '../../src/formats/config-file.js';
import { showPlace } from '../../src/formats/ini.js';
import { OPTION_NAMES, placesOf } from '../../src/formats/options.js';
import { DEFAULT_CONFIG } from '../../src/model/config.js';
import { DEFAULT_POLICY, NOVA_POLICY } from '../../src/model/policy.js';
import { directory, fileOf, refusal } from './support.js';

test('the example configuration is the default', async () => {
  assert.deepEqual(await readConfig('config/billet.yaml'), { config: DEFAULT_CONFIG, warnings: [] });
});

test('the example and the manual have every option', () => {
  const example = readFileSync('config/billet.yaml', 'utf8');
  const rows = readFileSync('docs/reference/configuration.md', 'utf8').split('\n');
  for (const name of OPTION_NAMES) {
    assert.match(example, new RegExp(`^(# )?${name}:`, 'm'));
    const place = showPlace(placesOf(name)[0]).replace(` ${name}`, '');
    assert.ok(
      rows.some((row) => row.startsWith(`| \`${name}\``) && row.includes(place)),
      `${name}: ${place}`,
    );
  }
});

const forms = {
  'billet.yaml':
    'ram_weight_multiplier: -2\nisolate_cores: no\nisolated_hosts: [007]\nplugins: [lib/a.js]\npool_min_hosts: 0\ncpu_allocation_ratio: 0.0',
  'BILLET.JSON':
    '{"ram_weight_multiplier": -2, "isolate_cores": false, "isolated_hosts": ["007"], "plugins": ["lib/a.js"], "pool_min_hosts": 0}',
};

for (const [name, text] of Object.entries(forms)) {
  test(`${name} goes over billet's defaults`, async () => {
    assert.deepEqual((await readConfig(fileOf(name, text))).config, {
      ...DEFAULT_CONFIG,
      policy: { ...DEFAULT_POLICY, ram_weight_multiplier: -2, isolate_cores: false, isolated_hosts: ['007'] },
      plugins: [join(directory, 'lib/a.js')],
      pool_min_hosts: 0,
    });
  });
}

const chosenFlavors = {
  'a.yaml': 'capacity_flavors: [m1.large, 007]',
  'nova.conf': '[Billet]\r\ncapacity_flavors = m1.large, 007,\r\n',
};

for (const [name, text] of Object.entries(chosenFlavors)) {
  test(`${name} chooses flavors for the metrics, by their names as typed`, async () => {
    const { config, warnings } = await readConfig(fileOf(name, text));
    assert.deepEqual([config.capacity_flavors, warnings], [['m1.large', '007'], []]);
    assert.ok(!('capacity_flavors' in config.policy));
  });
}

test('a configuration of comments alone is the default', async () => {
  assert.deepEqual((await readConfig(fileOf('a.yml', '# nothing\n'))).config, DEFAULT_CONFIG);
});

const refused = [
  {
    name: 'a mistyped key',
    file: 'a.yaml',
    text: 'max_attempts: 2\nhost_subset: 3',
    expected: /^a.yaml:2: unknown field "host_subset"; did you mean "host_subset_size"/,
  },
  {
    name: 'a bad value',
    file: 'a.yaml',
    text: '\nmax_attempts: 0',
    expected: /^a.yaml:2: max_attempts must be a whole number from 1 .* not 0$/,
  },
  {
    name: 'two documents',
    file: 'a.yaml',
    text: 'max_attempts: 2\n---\nmax_attempts: 3',
    expected: /^a.yaml:3: a configuration is one document/,
  },
  {
    name: 'YAML under another name',
    file: 'a.txt',
    text: 'max_attempts: 2',
    expected: /^a.txt:1: a nova.conf starts with a \[section\] .*does not end in .yaml/,
  },
  {
    name: 'UTF-16',
    file: 'nova.conf',
    text: Buffer.from('\ufeff[DEFAULT]', 'utf16le'),
    expected: /^cannot read nova.conf: it is not UTF-8/,
  },
];

for (const { name, file, text, expected } of refused) {
  test(`configuration: ${name} is refused`, async () => {
    assert.match(await refusal(readConfig(fileOf(file, text))), expected);
  });
}

test('a missing file is named', async () => {
  const message = await refusal(readConfig(join(directory, 'absent.conf')));
  assert.equal(message, 'cannot read absent.conf: no such file or directory');
});

const attempts = (value) => `[scheduler]\nmax_attempts = ${value}`;
const alias = (name) => `[pci]\nalias = {"name": "${name}"}`;
const layers = [
  [
    'a later file keeps what it does not set',
    { a: attempts(5), b: '[DEFAULT]\ndebug = true' },
    { max_attempts: 5 },
  ],
  ['it decides what it does set', { a: attempts(5), b: attempts(6) }, { max_attempts: 6 }],
  [
    'even by an older name',
    { a: attempts(5), b: '[DEFAULT]\nscheduler_max_attempts = 7' },
    { max_attempts: 7 },
  ],
  ['an empty value brings back the default', { a: attempts(5), b: attempts('') }, {}],
  ['a value that is replaced is never read', { a: attempts('many'), b: attempts(6) }, { max_attempts: 6 }],
  [
    'a list is replaced whole',
    { a: '[filter_scheduler]\nisolated_hosts = x,y', b: '[filter_scheduler]\nisolated_hosts = z' },
    { isolated_hosts: ['z'] },
  ],
  [
    'aliases add up',
    { a: alias('x'), b: alias('y'), 'c.yaml': 'pci_aliases: [{name: z}]' },
    { pci_aliases: [{ name: 'x' }, { name: 'y' }, { name: 'z' }] },
  ],
  [
    'a variable has its last value',
    { a: `[DEFAULT]\nn = 4\n${attempts('$n')}`, b: '[DEFAULT]\nn = 8' },
    { max_attempts: 8 },
  ],
  ['YAML goes over a nova.conf', { a: attempts(5), 'b.yaml': 'max_attempts: 6' }, { max_attempts: 6 }],
  [
    'and under one',
    { 'a.yaml': 'max_attempts: 6\nhost_subset_size: 2', b: attempts(5) },
    { max_attempts: 5, host_subset_size: 2 },
  ],
];
const layered = (files) => parseConfig(...Object.entries(files).map(([name, text]) => ({ name, text })));

for (const [name, files, expected] of layers) {
  test(`layers: ${name}`, () =>
    assert.deepEqual(layered(files).config.policy, { ...NOVA_POLICY, ...expected }));
}

test("layers: billet's own files keep its defaults", () => {
  const { policy } = layered({ 'a.yaml': 'max_attempts: 6', 'b.json': '{"host_subset_size": 2}' }).config;
  assert.deepEqual(policy, { ...DEFAULT_POLICY, max_attempts: 6, host_subset_size: 2 });
});

test('layers: plug-ins are relative to the file that names them', () => {
  const files = {
    '/a/x.yaml': 'plugins: [p.js]',
    '/b/y.conf': '[billet]\nplugins = q.js',
    '/c/z.yaml': '{}',
  };
  assert.deepEqual(layered(files).config.plugins, ['/b/q.js']);
  assert.deepEqual(layered({ ...files, '/c/z.yaml': 'plugins: [r.js]' }).config.plugins, ['/c/r.js']);
});

test('layers: a fault or a warning names its own file', () => {
  assert.throws(() => layered({ a: attempts(0), b: '[DEFAULT]' }), { message: /^a:2: / });
  const { warnings } = layered({ a: '[scheduler]\n\nmax_atempts = 1', b: '[scheduler]\nmax_atempts = 1' });
  assert.deepEqual(
    warnings.map((warning) => warning.split(': ')[0]),
    ['a:3', 'b:2'],
  );
});

test('a folder stands for its .conf files, in order of name', async () => {
  mkdirSync(join(directory, 'conf.d'));
  const files = {
    '9.conf': attempts(9),
    '10.conf': attempts(10),
    '.a.conf': 'x',
    'z.conf.bak': 'x',
    'policy.yaml': 'x',
  };
  for (const [name, text] of Object.entries(files)) fileOf(`conf.d/${name}`, text);
  const { config } = await readConfig(
    fileOf('first.conf', `${attempts(2)}\n${alias('x')}`),
    join(directory, 'conf.d'),
  );
  assert.deepEqual(config.policy, { ...NOVA_POLICY, max_attempts: 9, pci_aliases: [{ name: 'x' }] });
});

test('a folder with no .conf file is a warning beside a file, and an error alone', async () => {
  const empty = join(directory, 'empty.d');
  mkdirSync(empty);
  const { warnings } = await readConfig(fileOf('only.conf', '[DEFAULT]'), empty);
  assert.deepEqual(warnings, [`the folder ${empty} has no file whose name ends in .conf`]);
  assert.equal(await refusal(readConfig(empty)), 'the folder empty.d has no file whose name ends in .conf');
});
