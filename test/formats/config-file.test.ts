import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { readConfig } from '../../src/formats/config-file.js';
import { showPlace } from '../../src/formats/ini.js';
import { OPTION_NAMES, placesOf } from '../../src/formats/options.js';
import { DEFAULT_CONFIG } from '../../src/model/config.js';
import { DEFAULT_POLICY } from '../../src/model/policy.js';
import { directory, fileOf, refusal } from './support.js';

test('the example configuration is the default', async () => {
  assert.deepEqual(await readConfig('config/billet.yaml'), { config: DEFAULT_CONFIG, warnings: [] });
});

test('the example and the manual have every option', () => {
  const example = readFileSync('config/billet.yaml', 'utf8');
  const rows = readFileSync('docs/configuration.md', 'utf8').split('\n');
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
