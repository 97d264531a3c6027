import assert from 'node:assert/strict';
import { readdirSync } from 'node:fs';
import { describe, test } from 'node:test';
import { describeComparison } from '../../src/cli/views/replay-report.js';
import { runBillet, scratchFile, scratchFolder } from '../support/daemon.js';
import { runInProcess } from './in-process.js';
import { assertFails, daemonWith, host, jsonFile, launchBillet } from './support.js';

const traceOf = (rows) => scratchFile('trace.csv', ['id,vcpus,ram_gb,arrival,lifetime', ...rows].join('\n'));
const fleet = jsonFile('fleet.json', { hosts: [host('only', 4, 8192)] });

// On one host of 4 vCPUs, any other order of events gives other counts.
const trace = traceOf([
  'first,4,2,0,10',
  'finds-it-full,1,1,5,100',
  'comes-as-first-leaves,4,3,10,0',
  'comes-at-the-same-time,2,1,10,',
  'too-large,5,1,11,1',
  'last,1,1,12,1',
]);

describe('billet replay', { concurrency: 2 }, () => {
  test('plays departures first on a scratch daemon, and leaves nothing behind', async () => {
    const TMPDIR = scratchFolder();
    const args = ['replay', trace, '--fleet', fleet, '--json'];
    const { code, stdout, stderr } = await launchBillet(args, {
      env: { TMPDIR, BILLET_URL: 'not an address' },
    }).exited;
    const { seconds, requests_per_s, ...report } = JSON.parse(stdout);
    assert.deepEqual([code, stderr, readdirSync(TMPDIR)], [0, '', []]);
    assert.deepEqual(report, {
      placed: 4,
      refused: 2,
      live_at_end: 1,
      peak_guests: 2,
      peak_hosts: 1,
      peak_use: { VCPU: { used: 4, capacity: 4 }, MEMORY_MB: { used: 3072, capacity: 8192 } },
      refusals: ['full', 'never_fits'].map((reason) => ({ reason, step: 'resources:VCPU', count: 1 })),
    });
  });

  test('--config sets the policy, and the report is readable', async () => {
    const config = jsonFile('c.json', { enabled_filters: ['NumInstancesFilter'], max_instances_per_host: 1 });
    const { stdout } = await runBillet(
      'replay',
      trace,
      '--fleet',
      fleet,
      '--config',
      config,
      '--workers',
      '0',
    );
    assert.match(stdout, /^Placed 3 and refused 3 in .*\nGuests: 1 at the peak, 1 at the end\./);
    assert.match(stdout, /^MEMORY_MB +3,072 +8,192 +37\.5%/m);
    assert.match(stdout, /^ +1 +full +NumInstancesFilter$/m);
  });

  test('--compare starts each policy from the same hosts and guests', async () => {
    // Spreading leaves no host whole for the large guest. Packing fills the one that has a guest already.
    const hosts = jsonFile('two.json', { hosts: [host('a', 4, 8192), host('b', 4, 8192)] });
    const guests = jsonFile('g.json', {
      allocations: [{ instance: 'old', host: 'b', flavor: { vcpus: 1, ram: 1024 } }],
    });
    const pack = jsonFile('pack.json', { ram_weight_multiplier: -1, cpu_weight_multiplier: -1 });
    const two = traceOf(['one,1,1,0,', 'two,1,1,1,', 'large,4,1,2,']);
    const flags = ['--fleet', hosts, '--guests', guests, '--compare', pack, '--workers', '0', '--json'];
    const { policies } = JSON.parse((await runBillet('replay', two, ...flags)).stdout);
    assert.deepEqual(
      policies.map(({ config, placed, refused, peak_hosts }) => [config, placed, refused, peak_hosts]),
      [
        [null, 2, 1, 1],
        [pack, 3, 0, 2],
      ],
    );
    const [, defaults, packed] = describeComparison({ policies });
    assert.match(defaults, /^\(defaults\) +2 +1 +2 +1 +25\.0% +12\.5% +resources:VCPU$/);
    assert.match(packed, /pack\.json +3 +0 +3 +2 +75\.0% +18\.8%$/);
  });

  test("with --url, it leaves others' guests and none of its own, even when interrupted", async () => {
    const { billet, client, url } = await daemonWith({ hosts: [host('only', 1000, 1_000_000)] });
    const theirs = ['0', 'first', 'last'];
    const placed = async () => (await client.allocations()).allocations.map(({ instance }) => instance);
    await client.schedule({ requests: [{ instances: theirs, flavor: { vcpus: 1, ram: 1 } }] });
    const report = JSON.parse((await billet('replay', trace, '--json')).stdout);
    assert.deepEqual([report.placed, report.live_at_end, await placed()], [6, 1, theirs]);

    const long = traceOf(Array.from({ length: 50_000 }, (_, at) => `${at},1,1,${at},100`));
    const changes = client.watch({ kinds: ['allocations'] });
    const { child, exited } = launchBillet(['replay', long, '--url', url]);
    for await (const { events } of changes) if (events.length > 0) break;
    child.kill('SIGINT');
    assert.deepEqual(await exited, { code: 130, stdout: '', stderr: '' });
    assert.deepEqual(await placed(), theirs);
  });

  const badFilter = jsonFile('c.json', { enabled_filters: ['NoSuchFilter'] });
  const mistakes = [
    { name: 'guests for a running daemon', flags: ['--url', '', '--guests', 'g'], says: /cannot be used/ },
    { name: 'no hosts', flags: [], says: /--fleet/ },
    { name: 'a policy for a running daemon', flags: ['--url', '', '--config', 'c'], says: /cannot be used/ },
    {
      name: 'a missing column',
      flags: ['--fleet', fleet, '--columns', 'vcpus=cpu'],
      says: /no column "cpu"/,
    },
    {
      name: 'a daemon that cannot start',
      flags: ['--fleet', fleet, '--config', badFilter],
      says: /NoSuchFilter/,
      run: runBillet,
    },
  ];
  for (const { name, flags, says, run = runInProcess } of mistakes) {
    test(`bad input: ${name}`, async () => assertFails(await run('replay', trace, ...flags), 1, says));
  }
});

describe("replay of a trace's other columns", async () => {
  const gpus = host('gpu', 4, 8192, { traits: ['CUSTOM_FAST'] });
  gpus.inventory.PGPU = { total: 2 };
  const site = await daemonWith({
    hosts: [gpus, host('plain', 4, 8192)],
    aggregates: [{ name: 'east', availability_zone: 'east', hosts: ['plain'] }],
    flavors: [{ name: 'fast', vcpus: 3, ram: 512, extra_specs: { 'trait:CUSTOM_FAST': 'required' } }],
  });
  const replay = async (titles, rows, ...flags) => {
    const text = [`arrival,lifetime,${titles}`, ...rows.map((row) => `0,,${row}`)].join('\n');
    return site.billet('replay', scratchFile('t.csv', text), ...flags);
  };
  // Without its column, each trace's second guest would fit.
  const cases = [
    ['flavor', ['fast', 'fast']],
    ['flavor,vcpus,ram_mb', ['fast,4,1', 'fast,1,1']],
    ['vcpus,ram_mb,Availability Zone', ['4,1,east', '4,1,east']],
    ['vcpus,ram_mb,GPUs', ['1,1,2', '1,1,0.5']],
    ['vcpus,ram_mb,cards', ['1,1,2', '1,1,1'], '--columns', 'resources:PGPU=cards'],
  ];
  for (const [titles, rows, ...flags] of cases) {
    test(titles, async () =>
      assert.match((await replay(titles, rows, ...flags)).stdout, /^Placed 1 and refused 1/),
    );
  }

  test('an unknown flavor is an error, unless the row has sizes', async () => {
    assertFails(await replay('flavor', ['fist']), 1, /"fist".*did you mean "fast"/);
    const { stdout, stderr } = await replay('flavor,vcpus,ram_mb', ['fist,1,1']);
    assert.match(stderr + stdout, /^warning: the fleet lacks .*\nPlaced 1 /);
  });
});
