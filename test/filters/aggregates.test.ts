import { flavorOf } from '../support/fixtures.js';
import { enabling, image, specs, testVerdicts } from './cases.js';

const scoped = (key, spec) => specs({ [`aggregate_instance_extra_specs:${key}`]: spec });
const noMatch = (key, spec) => `is in no aggregate whose "${key}" matches "${spec}"`;

testVerdicts(
  'AggregateInstanceExtraSpecsFilter',
  { within: [{ ssd: true, speed: '10, 40' }, { speed: 100 }] },
  [
    ['an equal value passes', scoped('ssd', 'true'), 'passes'],
    ['letter case counts', scoped('ssd', 'True'), noMatch('ssd', 'True')],
    ['any one of a list may match', scoped('speed', '40'), 'passes'],
    ['any one aggregate may match', scoped('speed', '>= 50'), 'passes'],
    ['no value matches', scoped('speed', '>= 200'), noMatch('speed', '>= 200')],
    ['a host in no aggregate fails', { within: [], ...scoped('ssd', 'true') }, noMatch('ssd', 'true')],
    ['a missing key fails even s!=', scoped('constructor', 's!= x'), noMatch('constructor', 's!= x')],
    [
      'constructor is a key like any other',
      { within: [{ constructor: 'x' }], ...specs({ constructor: 'x' }) },
      'passes',
    ],
    ['a key with no scope binds', specs({ gpu: 'true' }), noMatch('gpu', 'true')],
    [
      'but not those that Nova reads itself',
      specs({ group_policy: 'none', hide_hypervisor_id: 'true' }),
      'passes',
    ],
    ['other scopes are passed over', specs({ 'quota:cpu_shares': 1 }), 'passes'],
    ['a flavor with no specs goes anywhere', {}, 'passes'],
  ],
);

testVerdicts(
  'AggregateMultiTenancyIsolation',
  { ...enabling('AggregateMultiTenancyIsolation'), within: [{ filter_tenant_id: 'p1, p2' }] },
  [
    ['a listed project passes', { project: 'p2' }, 'passes'],
    ['another fails', { project: 'p' }, 'is kept for other projects'],
    [
      'a key may have a suffix',
      { within: [{ filter_tenant_id1: 'p1' }], project: 'p2' },
      'is kept for other projects',
    ],
    [
      'the lists of all such keys add up',
      { within: [{ filter_tenant_id: 'p1', filter_tenant_id_eu: 'p2,p3' }], project: 'p3' },
      'passes',
    ],
    ['so does no project', {}, 'is kept for other projects'],
    ['a host that lists none takes any', { within: [], project: 'p3' }, 'passes'],
  ],
);

const named = (name) => ({ flavor: { name, ...flavorOf() } });
testVerdicts(
  'AggregateTypeAffinityFilter',
  { ...enabling('AggregateTypeAffinityFilter'), within: [{ instance_type: 'm1.a,m1.b' }] },
  [
    ['a listed flavor passes', named('m1.b'), 'passes'],
    ['another fails', named('m1.c'), 'is kept for other flavors'],
    ['so does one with no name', {}, 'is kept for other flavors'],
    ['a host that lists none takes any', { within: [], ...named('m1.c') }, 'passes'],
  ],
);

const inNamespace = {
  policy: {
    aggregate_image_properties_isolation_namespace: 'os',
    aggregate_image_properties_isolation_separator: '_',
  },
};
const ONLY_LINUX = 'is kept for images whose os_distro is "debian" or "fedora"';
testVerdicts(
  'AggregateImagePropertiesIsolation',
  {
    ...enabling('AggregateImagePropertiesIsolation'),
    within: [{ os_distro: 'debian,fedora', hw_machine_type: 'q35' }],
  },
  [
    ['a listed value passes', image({ os_distro: 'fedora' }), 'passes'],
    ['another fails', image({ os_distro: 'windows' }), ONLY_LINUX],
    ['an image without the property passes', image({ os_type: 'linux' }), 'passes'],
    ['a host that lists none takes any', { within: [], ...image({ os_distro: 'windows' }) }, 'passes'],
    ['keys in the namespace bind', { ...inNamespace, ...image({ os_distro: 'windows' }) }, ONLY_LINUX],
    ['keys outside it do not', { ...inNamespace, ...image({ hw_machine_type: 'pc' }) }, 'passes'],
  ],
);

const [secret, plain] = [{ image: { name: 'secret' } }, { image: { name: 'plain' } }];
const elsewhere = { policy: { isolated_hosts: ['h2'] } };
testVerdicts(
  'IsolatedHostsFilter',
  enabling('IsolatedHostsFilter', { isolated_hosts: ['h1'], isolated_images: ['secret'] }),
  [
    ['an isolated image runs on an isolated host', secret, 'passes'],
    ['and on no other', { ...elsewhere, ...secret }, 'is not an isolated host, which this image needs'],
    ['another image stays off it', plain, 'is kept for isolated images'],
    ['and runs elsewhere', { ...elsewhere, ...plain }, 'passes'],
    [
      'the hosts may be opened to all',
      { policy: { restrict_isolated_hosts_to_isolated_images: false }, ...plain },
      'passes',
    ],
    ['a service stands for its nodes', { ...elsewhere, host: { service: 'h2' }, ...secret }, 'passes'],
  ],
);
