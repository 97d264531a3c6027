import assert from 'node:assert/strict';
import { describe, test } from 'node:test';
import { scratchFile } from '../support/daemon.js';
import { assertFails, daemonWith, host, jsonFile, launchBillet } from './support.js';

const { billet, client, url } = await daemonWith({});
const names = async (kind, ...names) => (await client.list({ kind, names })).items.map(({ name }) => name);

describe('billet apply', { concurrency: 2 }, () => {
  test('files may refer to each other in any order', async () => {
    const zones = scratchFile(
      'zones.yaml',
      'aggregates: [{name: z, hosts: [a]}]\nserver_groups: [{name: g}]',
    );
    const hosts = jsonFile('hosts.json', { hosts: [host('a', 1, 1), host('b', 1, 1)] });
    const { code, stdout, stderr } = await billet('apply', zones, hosts);
    assert.deepEqual([code, stdout, stderr], [0, 'Applied 2 hosts, 1 aggregate and 1 server group.\n', '']);
    assert.deepEqual(await names('aggregates', 'z'), ['z']);
  });

  test('reads standard input, and finds the daemon through BILLET_URL', async () => {
    const { child, exited } = launchBillet(['apply', '-', '--json'], { env: { BILLET_URL: url } });
    child.stdin.end('images: [{name: piped}]');
    assert.equal(JSON.parse((await exited).stdout).images, 1);
    assert.deepEqual(await names('images', 'piped'), ['piped']);
  });

  test("the daemon's error names the file, and nothing is applied", async () => {
    const good = jsonFile('good.json', { aggregates: [{ name: 'good' }] });
    const bad = jsonFile('bad.json', { aggregates: [{ name: 'bad', hosts: ['nowhere'] }] });
    assertFails(await billet('apply', good, bad), 1, /bad\.json: aggregates\[0\]\.hosts\[0\]: .*"nowhere"/);
    assert.deepEqual(await names('aggregates', 'good'), []);
  });

  test('a name in two files is refused', async () => {
    const [one, two] = ['one.json', 'two.json'].map((name) => jsonFile(name, { hosts: [{ name: 'twin' }] }));
    assertFails(
      await billet('apply', one, two),
      1,
      /two\.json: hosts\[0\]\.name: .*twice, first in .*one\.json/,
    );
  });

  test('a fleet over the frame limit goes in several calls, and a late failure says how far it got', async () => {
    const hosts = ['big-1', 'big-2'].map((name) => ({ name, labels: { note: 'x'.repeat(9_000_000) } }));
    const big = jsonFile('big.json', { hosts });
    const late = jsonFile('late.json', { aggregates: [{ name: 'late', hosts: ['nowhere'] }] });
    const failed = await billet('apply', big, late);
    assert.match(failed.stderr, /late\.json: aggregates\[0\].*\(1 of 2 calls had been applied\)\n$/);
    assert.deepEqual([failed.code, await names('hosts', 'big-1', 'big-2')], [1, ['big-1']]);

    const { code, stdout, stderr } = await billet('apply', big);
    assert.deepEqual([code, stdout], [0, 'Applied 2 hosts.\n']);
    assert.match(stderr, /^warning: the fleet is over 16 MiB, so it goes in 2 calls.*\n$/);
  });
});
