import assert from 'node:assert/strict';
import { join } from 'node:path';
import { test } from 'node:test';
import { readConfig } from '../../src/formats/config-file.js';
import { NOVA_POLICY } from '../../src/model/policy.js';
import { directory, fileOf, refusal, withoutDirectory } from './support.js';

const read = (text) => readConfig(fileOf('nova.conf', text));

const understood = [
  {
    name: 'unrelated options',
    text: '[database]\nconnection = mysql://a:pa$word@db/nova # x\n[pci]',
    policy: {},
  },
  {
    name: "today's sections",
    text: `[filter_scheduler]\nenabled_filters = A, B,\nweight_classes = nova.scheduler.weights.ram.RAMWeigher\nhost_subset_size: 3
[scheduler]\nmax_attempts = "10"\nimage_metadata_prefilter = On\n[compute]\npacking_host_numa_cells_allocation_strategy=True
[metrics]\nweight_setting = a.b=-1.0, c = 2, c=1\nrequired = no\nweight_multiplier = 1e2`,
    policy: {
      enabled_filters: ['A', 'B'],
      weight_classes: ['RAMWeigher'],
      host_subset_size: 3,
      max_attempts: 10,
      image_metadata_prefilter: true,
      packing_host_numa_cells_allocation_strategy: true,
      metrics_weight_setting: { 'a.b': -1, c: 3 },
      metrics_required: false,
      metrics_weight_multiplier: 100,
    },
  },
  {
    name: 'the older names',
    text: `[DEFAULT]\nscheduler_default_filters=RamFilter\nscheduler_weight_classes=nova.scheduler.weights.all_weighers
scheduler_host_subset_size=2\nscheduler_max_attempts=5\nram_weight_multiplier=-1.0\nram_allocation_ratio=1.5\ncpu_allocation_ratio=0.0`,
    policy: {
      enabled_filters: ['RamFilter'],
      host_subset_size: 2,
      max_attempts: 5,
      ram_weight_multiplier: -1,
      ram_allocation_ratio: 1.5,
    },
  },
  {
    name: 'a new name wins over an old one, and its last setting over its first',
    text: '[scheduler]\nmax_attempts=4\nmax_attempts=5\n[DEFAULT]\nscheduler_max_attempts=6',
    policy: { max_attempts: 5 },
  },
  {
    name: 'a mark, CRLF, section case and continuation lines',
    text: '\ufeff[Filter_Scheduler]\r\n; note\r\nenabled_filters =\r\n  A,\r\n\tB\r\n',
    policy: { enabled_filters: ['A', 'B'] },
  },
  {
    name: 'an empty value is unset',
    text: '[scheduler]\nmax_attempts=4\nmax_attempts=\n[DEFAULT]\ndefault_schedule_zone = ""',
    policy: {},
  },
  {
    name: 'an empty list is empty',
    text: '[filter_scheduler]\nenabled_filters =',
    policy: { enabled_filters: [] },
  },
  {
    name: 'variables',
    text: '[DEFAULT]\ndefault_availability_zone=a$$\\$\ndefault_schedule_zone=${default_availability_zone}b\n[scheduler]\nmax_attempts=7\n[filter_scheduler]\nhost_subset_size=$scheduler.max_attempts',
    policy: {
      default_availability_zone: 'a$$',
      default_schedule_zone: 'a$$b',
      max_attempts: 7,
      host_subset_size: 7,
    },
  },
  {
    name: 'repeated aliases under both names',
    text: '[DEFAULT]\npci_alias={"name":"old"}\n[pci]\nalias={"name":"a",\n  "vendor_id":"8086","capability_type":"pci"}\nalias={"name":"a","numa_policy":"socket"}',
    policy: {
      pci_aliases: [{ name: 'a', vendor_id: '8086' }, { name: 'a', numa_policy: 'socket' }, { name: 'old' }],
    },
  },
  {
    name: "cost functions with Folsom's weights",
    text: '[DEFAULT]\nleast_cost_functions=nova.scheduler.least_cost.compute_fill_first_cost_fn,nova.scheduler.least_cost.noop_cost_fn,my.fn\nfn_weight=3',
    policy: { least_cost_functions: { compute_fill_first_cost_fn: -1, noop_cost_fn: 1, fn: 3 } },
  },
  {
    name: 'a lone weight selects the default cost function',
    text: '[DEFAULT]\ncompute_fill_first_cost_fn_weight=1.0',
    policy: { least_cost_functions: { compute_fill_first_cost_fn: 1 } },
  },
  {
    name: "billet's section",
    text: '[billet]\nisolate_cores=true\nlocality_tiers=fluid.io/node=90,row=5',
    policy: {
      isolate_cores: true,
      locality_tiers: [
        { key: 'fluid.io/node', weight: 90 },
        { key: 'row', weight: 5 },
      ],
    },
  },
];

for (const { name, text, policy } of understood) {
  test(`nova.conf: ${name}`, async () => {
    const { config, warnings } = await read(text);
    assert.deepEqual(
      { policy: config.policy, warnings },
      { policy: { ...NOVA_POLICY, ...policy }, warnings: [] },
    );
  });
}

test('nova.conf: plug-ins are found beside the file', async () => {
  const { config } = await read('[billet]\nplugins = a.js, /opt/b.js\nplugin_timeout_ms = 50');
  assert.deepEqual(config.plugins, [join(directory, 'a.js'), '/opt/b.js']);
  assert.equal(config.plugin_timeout_ms, 50);
});

const ignored = [
  ['[scheduler]\nquery_placement_for_routed_network_aggregates=true', /knows no networks/],
  ['[filter_scheduler]\navailable_filters=acme.Filter', /cannot load Python/],
  ['[DEFAULT]\nscheduler_driver=nova.scheduler.chance.ChanceScheduler', /always filters and weighs/],
  ['[filter_scheduler]\nenabled_filter=A', /did you mean \[filter_scheduler\] enabled_filters\?/],
  ['[scheduler]\nMAX-ATTEMPTS=9', /did you mean \[scheduler\] max_attempts\?/],
  ['[scheduler]\nhost_subset_size=2', /did you mean \[filter_scheduler\] host_subset_size\?/],
  ['[default]\nservice_down_time=9', /did you mean \[DEFAULT\] service_down_time\?/],
  ['[DEFAULT]\nisolate_cores=true', /did you mean \[billet\] isolate_cores\?/],
  ['[DEFAULT]\ndebug=true\n  service_down_time=9', /takes the indented service_down_time/],
  ['[DEFAULT]\nnoop_cost_fn_weight=2', /least_cost_functions does not list it/],
  ['[pci]\nalias={"name":"a","resource_class":"CUSTOM_GPU"}', /"a" is left out/],
];

for (const [text, expected] of ignored) {
  test(`nova.conf warns of ${JSON.stringify(text)}`, async () => {
    const { config, warnings } = await read(text);
    assert.deepEqual(config.policy, NOVA_POLICY);
    assert.equal(warnings.length, 1);
    assert.match(withoutDirectory(warnings[0]), /^nova.conf:2: /);
    assert.match(warnings[0], expected);
  });
}

test('nova.conf warns of a ratio that no filter reads', async () => {
  assert.match((await read('[DEFAULT]\ncpu_allocation_ratio=16')).warnings[0], /only CoreFilter reads it/);
});

const refused = [
  ['[scheduler]\nmax_attempts=many', /\[scheduler\] max_attempts = "many": .*whole number/],
  ['[scheduler]\nmax_attempts=0', /max_attempts = "0": .*from 1/],
  ['[DEFAULT]\nram_weight_multiplier=1,5', /ram_weight_multiplier = "1,5": .*a number/],
  ['[metrics]\nrequired=maybe', /required = "maybe": .*true or false/],
  ['[metrics]\nweight_setting=a=1,b', /"b" is not name=number/],
  ['[filter_scheduler]\nisolated_hosts=a # old', /a comment needs a line of its own/],
  ['[filter_scheduler]\nisolated_hosts=a\n  b', /a comma must come between/],
  ['[DEFAULT]\ndefault_schedule_zone=$zone', /\$zone is not set/],
  ['[DEFAULT]\ndefault_schedule_zone=$default_schedule_zone', /never resolve/],
  ['[DEFAULT]\nleast_cost_functions=my.fn', /fn_weight must be set/],
  ['[pci]\nalias={name: a}', /not valid JSON/],
  ['[pci]\nalias={"name":"a","vendorid":"8086"}', /did you mean "vendor_id"/],
  ['[billet]\nplugin=a.js', /unknown option; did you mean "plugins"/],
  ['[DEFAULT]\n  debug=true', /an indented line/],
  ['[DEFAULT]\n[pci', /a \[section\] must have its line/],
  ['[DEFAULT]\nhunter2', /^(?!.*hunter2).*expected "option = value"/],
];

for (const [text, expected] of refused) {
  test(`nova.conf refuses ${JSON.stringify(text)}`, async () => {
    const message = await refusal(read(text));
    assert.match(message, /^nova.conf:2: /);
    assert.match(message, expected);
  });
}
