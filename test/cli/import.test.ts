import assert from 'node:assert/strict';
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, test } from 'node:test';
import { readGuests } from '../../src/formats/call-files.js';
import { readFleet } from '../../src/formats/fleet-file.js';
import { importFiles } from '../../src/formats/import/index.js';
import { examplePath } from '../formats/import/support.js';
import { runBillet, scratchFile, scratchFolder } from '../support/daemon.js';
import { engineOf, fits } from '../support/fixtures.js';
import { assertFails, daemonWith } from './support.js';

const filesIn = (folder) => readdirSync(examplePath(folder)).map((name) => examplePath(join(folder, name)));
const CLOUD = filesIn('cloud');
const { billet, client } = await daemonWith({});

describe('billet import', { concurrency: 2 }, () => {
  test('--json prints the fleet alone, and warnings go to standard error', async () => {
    const { code, stdout, stderr } = await runBillet(
      'import',
      ...filesIn('machine'),
      '--name',
      'kvm1',
      '--json',
    );
    const { fleet } = await importFiles(filesIn('machine'), { name: 'kvm1' });
    assert.deepEqual([code, JSON.parse(stdout)], [0, fleet]);
    assert.match(stderr, /^warning: host kvm1: no file gives the disk.*--disk-gb\n$/);
  });

  test('the printed fleet and the saved guests make the cloud again', async () => {
    const guests = join(scratchFolder(), 'guests.json');
    const { code, stdout, stderr } = await runBillet('import', ...CLOUD, '--guests', guests);
    assert.deepEqual([code, stderr], [0, '']);
    const engine = engineOf(await readFleet(scratchFile('fleet.yaml', stdout)));
    assert.equal(fits(engine, { flavor: 'm1.pinned' }), 3);
    engine.call('adopt', { allocations: await readGuests(guests) });
    assert.equal(fits(engine, { flavor: 'm1.pinned' }), 2);
    assert.equal(fits(engine, { flavor: 'm1.small', group: 'web' }), 1);
  });

  test('--guests overwrites no other file', async () => {
    const servers = scratchFile('servers.json', '{"servers": []}');
    assertFails(await runBillet('import', ...CLOUD, '--guests', servers), 1, /would be overwritten/);
    assert.equal(readFileSync(servers, 'utf8'), '{"servers": []}');
  });

  test("--apply adopts the guests, and a second run changes nothing, not even an operator's edits", async () => {
    const done = 'Applied 3 hosts, 2 aggregates, 3 flavors and 1 server group.\nAdopted 4 guests.\n';
    const first = await billet('import', ...CLOUD, '--apply');
    assert.deepEqual([first.code, first.stdout, first.stderr], [0, done, '']);
    await client.patch({ kind: 'hosts', name: 'cn1', labels: { rack: 'r1' }, add_traits: ['CUSTOM_GOLD'] });
    const { revision } = client;

    assert.deepEqual(await billet('import', ...CLOUD, '--apply'), first);
    const { allocations } = await client.allocations({ host: 'cn2' });
    assert.deepEqual(
      [client.revision, allocations[0].numa[0].pinning],
      [
        revision,
        [
          [0, 2],
          [1, 6],
        ],
      ],
    );
  });
});

test("import --apply of a list alone keeps a host's dedicated CPUs", async () => {
  await billet('import', ...CLOUD, '--apply');
  assert.equal((await billet('import', examplePath('cloud/hypervisors.json'), '--apply')).code, 0);
  const { items } = await client.list({ kind: 'hosts', names: ['cn2'] });
  assert.equal(items[0].inventory.PCPU.total, 6);
});

test('import --apply of a CSV adds to an aggregate, which keeps its metadata and other members', async () => {
  const fast = { name: 'fast', hosts: ['old'], metadata: { ssd: 'true' } };
  await client.apply({ fleet: { hosts: [{ name: 'old' }], aggregates: [fast] } });
  const stored = async () => {
    const [{ hosts, metadata }] = (await client.list({ kind: 'aggregates', names: ['fast'] })).items;
    return [hosts.toSorted(), metadata];
  };
  await billet('import', scratchFile('new.csv', 'name,vcpus,aggregates\nnew,8,fast'), '--apply');
  assert.deepEqual(await stored(), [['new', 'old'], fast.metadata]);

  const whole = { aggregates: [{ id: 1, name: 'fast', hosts: ['new'], metadata: { ssd: 'no' } }] };
  await billet('import', scratchFile('aggregates.json', JSON.stringify(whole)), '--apply');
  assert.deepEqual(await stored(), [['new'], { ssd: 'no' }]);
});
