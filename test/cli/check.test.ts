import assert from 'node:assert/strict';
import { readdirSync, truncateSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { checkFiles } from '../../src/cli/commands/check/index.js';
import { openStore } from '../../src/store/index.js';
import { example, examplePath, fixture, pathsOf } from '../formats/import/support.js';
import { placing, serve } from '../service/fixtures.js';
import { scratchDirectory } from '../store/fixtures.js';
import { runBillet } from '../support/daemon.js';

const FLEET = `
hosts: [{name: a, inventory: {VCPU: {total: 2}, MEMORY_MB: {total: 1024}}}]
flavors: [{name: small, vcpus: 1, ram: 512}]
`;
const withFleet = (files) => ({ 'fleet.yaml': FLEET, ...files });
const check = (files, options = {}) => checkFiles(pathsOf(files), options);

test('each kind of file is known by its content', async () => {
  const { files, errors } = await check({
    fleet: FLEET,
    'more.json': { flavors: [{ name: 'tiny', vcpus: 1, ram: 1 }] },
    'billet.yaml': 'max_attempts: 5',
    guests: { allocations: [{ instance: 'g', host: 'a', flavor: 'small' }] },
    request: 'flavor: tiny\ndatasets: []',
    trace: 'name,vcpus,ram_mb,arrival,lifetime\nv,1,1,0,1',
    machine: fixture('lscpu.txt') + fixture('numactl.txt'),
    nova: '[DEFAULT]',
  });
  assert.deepEqual(errors, []);
  assert.deepEqual(
    files.map(({ holds }) => holds),
    [
      'a fleet of 1 host and 1 flavor',
      'a fleet of 1 flavor',
      'configuration',
      '1 running guest',
      '1 request',
      'a trace of 1 guest',
      'lscpu and numactl',
      'nova.conf',
    ],
  );
});

const faults = [
  [
    'a mistyped key',
    { 'fleet.yaml': 'hots: []' },
    /fleet\.yaml:1: unknown field "hots"; did you mean "hosts"/,
  ],
  [
    'a CPU on two nodes',
    { 'f.yaml': 'hosts: [{name: a, numa: [{id: 0, shared_cpus: 1}, {id: 1, shared_cpus: 1}]}]' },
    /f\.yaml: hosts\[0\]\.numa\[1\].*on both/,
  ],
  [
    'a name in two files',
    withFleet({ 'again.yaml': 'hosts: [{name: a}]' }),
    /again\.yaml: hosts\[0\]\.name.*listed twice/,
  ],
  [
    'an unknown member',
    withFleet({ 'z.yaml': 'aggregates: [{name: z, hosts: [b]}]' }),
    /z\.yaml: aggregates\[0\].*no host "b"/,
  ],
  [
    'a host in two zones, with no list of hosts',
    {
      'z.yaml':
        'aggregates: [{name: x, availability_zone: x, hosts: [a]}, {name: y, availability_zone: y, hosts: [a]}]',
    },
    /two zones/,
  ],
  [
    'a bad extra spec',
    { 'f.yaml': 'flavors: [{name: f, vcpus: 1, ram: 1, extra_specs: {"hw:mem_page_size": 2M}}]' },
    /f\.yaml: flavors\[0\].*2M/,
  ],
  [
    'an unknown filter',
    { 'nova.conf': '[filter_scheduler]\nenabled_filters = RamFiltr' },
    /nova\.conf: enabled_filters.*RamFiltr/,
  ],
  ['a missing plug-in', { 'c.yaml': 'plugins: [gone.js]' }, /c\.yaml: plugins\[0\].*cannot load/],
  [
    'an unknown flavor',
    withFleet({ 'r.yaml': 'flavor: smal' }),
    /r\.yaml: requests\[0\]: flavor.*did you mean "small"/,
  ],
  [
    'a guest on no host',
    withFleet({ g: { allocations: [{ instance: 'g', host: 'b', flavor: 'small' }] } }),
    /g: "g": host.*no host "b"/,
  ],
  [
    'a bad row in a trace',
    { 't.csv': 'vcpus,ram_mb,arrival,lifetime\n1,x,0,1' },
    /t\.csv:2: column "ram_mb"/,
  ],
  ['columns that mean nothing', { 't.csv': 'a,b\n1,2' }, /--columns/],
  [
    'a nova.conf that its machine contradicts',
    { 'h/m': fixture('numactl.txt'), 'h/c': example('machine/nova.conf') },
    /has no online CPU/,
  ],
];
for (const [name, files, says] of faults) {
  test(`finds ${name}`, async () => {
    const { errors } = await check(files);
    assert.equal(errors.length, 1);
    assert.match(`${errors[0].path}: ${errors[0].message}`, says);
  });
}

const doubts = [
  [
    'an alias that no configuration gives',
    { 'f.yaml': 'flavors: [{name: f, vcpus: 1, ram: 1, extra_specs: {"pci_passthrough:alias": "gpu:1"}}]' },
    /unknown alias "gpu"/,
  ],
  [
    'a flavor that fits no host',
    withFleet({ 'f.yaml': 'flavors: [{name: big, vcpus: 9, ram: 1}]' }),
    /f\.yaml: flavors\[0\]: .*VCPU/,
  ],
  [
    'a request that earlier ones leave no room for',
    withFleet({ r: [{ instances: ['x', 'y'], flavor: 'small' }, { flavor: 'small' }] }),
    /requests\[1\]/,
  ],
  ['a name that only a daemon could know', { 'r.yaml': 'flavor: small' }, /not checked/],
];
for (const [name, files, says] of doubts) {
  test(`only warns of ${name}`, async () => {
    const { errors, warnings } = await check(files);
    assert.deepEqual([errors, warnings.length], [[], 1]);
    assert.match(warnings[0], says);
  });
}

test('the shipped files pass', async () => {
  const cloud = readdirSync(examplePath('cloud')).map((name) => `cloud/${name}`);
  for (const names of [['../billet.yaml', '../fleet.yaml'], ['hosts.csv'], ['machine'], cloud]) {
    assert.deepEqual((await checkFiles(names.map(examplePath))).errors, []);
  }
});

test('the command reports every faulty file, and exits with 1', async () => {
  const paths = pathsOf(withFleet({ 'a.yaml': 'hosts: 1', 'b.json': '{' }));
  const { code, stdout, stderr } = await runBillet('check', ...paths);
  assert.deepEqual([code, stdout], [1, `${paths[0]}: a fleet of 1 host and 1 flavor\n`]);
  assert.match(
    stderr,
    /^error: .*a\.yaml:1: hosts must be a list.*\nerror: .*b\.json:1: not valid JSON.*\n$/,
  );
});

test('the command checks a store that is being served, and one that is damaged', async (t) => {
  const data = scratchDirectory(t);
  const { service } = await serve(t, { store: await openStore(data) });
  await service.call('schedule', placing('a', 'b'));
  const sound = await runBillet('check', '--data', data);
  assert.equal(sound.code, 0);
  assert.match(sound.stdout, /billet\.mdb: no damage; 3 hosts.* 2 .*, as of revision \d+\n$/);

  await service.close();
  truncateSync(join(data, 'billet.mdb'));
  const { code, stdout, stderr } = await runBillet('check', '--data', data, '--json');
  assert.deepEqual([code, JSON.parse(stdout).errors[0].reason], [1, 'bad_store']);
  assert.match(stderr, /^error: the store at .* is damaged: the file is empty/);
});
