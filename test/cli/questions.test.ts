// explain, capacity and plan on files, with no daemon.
import assert from 'node:assert/strict';
import { describe, test } from 'node:test';
import { scratchFile } from '../support/daemon.js';
import { runInProcess } from './in-process.js';
import { assertFails, host, jsonFile, words } from './support.js';

// No daemon is at this address, and none is needed.
process.env.BILLET_URL = 'not an address';

const hosts = jsonFile('hosts.json', {
  hosts: [host('a', 8, 8192, { labels: { rack: 'r1' } }), host('b', 4, 4096), host('c', 2, 2048)],
  aggregates: [{ name: 'room', availability_zone: 'east', hosts: ['a', 'b'] }],
});
const flavors = scratchFile('flavors.yaml', 'flavors: [{name: two, vcpus: 2, ram: 1024}]');
const guestsFile = (...allocations) => jsonFile('guests.json', { allocations });
const guests = guestsFile(
  { instance: 'small', host: 'a', flavor: 'two' },
  { instance: 'large', host: 'a', flavor: { vcpus: 5, ram: 4096 } },
);
const ask = (line, ...more) => runInProcess(...words(line), ...more, '--fleet', hosts, '--fleet', flavors);
const answer = async (line, ...more) => JSON.parse((await ask(line, '--json', ...more)).stdout);

describe('with --fleet', () => {
  test('capacity counts what the guests leave', async () => {
    assert.equal((await answer('capacity --flavor two')).fits, 7);
    const { code, stdout } = await ask('capacity --flavor two --guests', guests);
    assert.equal(code, 0);
    assert.match(
      stdout,
      /^3 more fit\.\n\nZONE +FITS\neast +2 +█+\nnova +1 +█+\n\nAGGREGATE +FITS\nroom +2 /,
    );
  });

  test('no room is exit code 2, and a mistyped zone is pointed out', async () => {
    const { code, stdout, stderr } = await ask('capacity --flavor two --zone eest');
    assert.deepEqual([code, stderr], [2, 'warning: there is no zone "eest"; did you mean "east"?\n']);
    assert.match(stdout, /^No more fit\./);
  });

  test('--config sets the policy, and loads its plug-ins', async () => {
    const best = async (...flags) => (await answer('explain --flavor two', ...flags)).hosts[0].host;
    const pack = scratchFile('nova.conf', '[filter_scheduler]\nram_weight_multiplier = -9');
    const plugin = scratchFile(
      'only-b.mjs',
      "export default { name: 'OnlyB', filter: (host) => host.name === 'b' };",
    );
    const withPlugin = jsonFile('config.json', { plugins: [plugin] });
    assert.deepEqual(
      [await best(), await best('--config', pack), await best('--config', withPlugin)],
      ['a', 'c', 'b'],
    );
  });

  test('plan names the hosts that it empties, and exits with 2 if they are too few', async () => {
    const spread = guestsFile(...['a', 'b', 'c'].map((host) => ({ instance: host, host, flavor: 'two' })));
    const { code, stdout } = await ask('plan --goal consolidate --count 3 --guests', spread);
    assert.match(stdout, /That is 1 short\..*\n\nEMPTIED\nb\nc\n/);
    assert.equal(code, 2);
  });

  test('survive and purchase say what is at risk, and what to buy against it', async () => {
    const risk = await ask('survive --guests', guests);
    assert.match(risk.stdout, /^1 of 3 hosts would strand guests by failing\.\n\n.*\na +1 +large\n$/);
    const cure = await ask('purchase --like a --survive host --guests', guests);
    assert.deepEqual([risk.code, cure.code, cure.stdout], [2, 0, 'Buy 1 host: any one host may fail.\n']);
  });

  test('plan shows moves and the stranded, and exits with 2', async () => {
    const { code, stdout } = await ask('plan --selector rack=r1 --guests', guests);
    assert.equal(code, 2);
    assert.match(
      stdout,
      /^a cannot be emptied: 1 of 2 guests would be stranded\.\n.*\nsmall +a +b\n.*\nlarge +a +no valid host/s,
    );
    assert.deepEqual(await ask('plan c'), {
      code: 0,
      stdout: 'c can be emptied with 0 moves.\n',
      stderr: 'warning: the files have no guests, so every host is empty; give --guests\n',
    });
    const exported = guestsFile({ instance: 'vm', host: 'a', flavor: 'two' });
    assert.equal((await ask('plan a --fleet', exported)).stderr, '');
  });

  test('a guest that cannot be adopted stops the answer, and is named past the first call', async () => {
    const many = Array.from({ length: 10_002 }, (_, at) => ({ instance: `${at}`, host: 'a', flavor: 'two' }));
    const file = guestsFile(...many.slice(1), { ...many[0], flavor: 'tow' });
    assertFails(
      await ask('capacity --flavor two --guests', file),
      1,
      /guests\.json: allocations\[10001\]\.flavor: .*did you mean "two"/,
    );
  });

  test('flags that do not go together', async () => {
    assertFails(await ask('plan a --url', ''), 1, /--fleet or --url/);
    assertFails(await runInProcess('plan', 'a', '--guests', guests), 1, /go with --fleet/);
    assertFails(await ask('plan'), 1, /name the hosts/);
  });
});

const verdicts = [
  ['--flavor two --host a', /^a is the best host\.$/m],
  [
    '--flavor two --host b',
    /^b could take it, but weighs 2\.000, against 3\.000 for a\.\n +WEIGHER +RAW +WINNER'S RAW/m,
  ],
  ['--vcpus 3 --ram 1 --zone east --host c', /^c cannot take it\.\n(?=[^]*VCPU)(?=[^]*not "east")/m],
];
for (const [line, says] of verdicts) {
  test(`explain ${line}`, async () => assert.match((await ask(`explain ${line}`)).stdout, says));
}

test('explain --host says that a tie went by order of registration', async () => {
  const twin = jsonFile('twin.json', { hosts: [host('first', 8, 8192)] });
  const { stdout } = await ask('explain --flavor two --host a --fleet', twin);
  assert.match(stdout, /^a could take it, but ties with first at 3\.000, and first was registered first\.$/m);
});

test('allocations show what steers a guest', async () => {
  const steered = {
    instance: 'g',
    host: 'a',
    flavor: 'two',
    boot_from_volume: true,
    node_selector: { rack: 'r1' },
  };
  assert.match(
    (await ask('allocations --guests', guestsFile(steered))).stdout,
    / volume +node_selector=\{"rack":"r1"\}$/m,
  );
});

test('a mistyped aggregate key is warned of once, with its file', async () => {
  const slip = jsonFile('slip.json', {
    aggregates: [{ name: 'x', metadata: { ram_weight_multipler: '1' } }],
  });
  const { stderr } = await ask('capacity --flavor two --fleet', slip);
  assert.match(stderr, /^warning: .*slip\.json: aggregates\[0\]: .*ram_weight_multiplier.*\n$/);
});
