// A host answers to its compute service in every command.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { scratchFile } from '../support/daemon.js';
import { assertFails, daemonWith, host, jsonFile, words } from './support.js';

const NODE = 'cn1.example.org';
const { billet, client } = await daemonWith({
  hosts: [
    host(NODE, 8, 8192, { service: 'cn1' }),
    host('cn2.example.org', 8, 8192, { service: 'cn2' }),
    ...['n1', 'n2'].map((name) => host(name, 1, 1, { service: 'ironic' })),
  ],
  aggregates: [{ name: 'g', hosts: ['cn1', 'cn2.example.org'] }],
});

async function ok(line, ...more) {
  const { code, stdout, stderr } = await billet(...words(line), ...more, '--json');
  assert.equal(code, 0, stderr);
  return JSON.parse(stdout);
}
const names = async () => (await client.list({ kind: 'hosts' })).items.map(({ name }) => name);

test('a guest is adopted, listed and shown', async () => {
  const allocations = [{ instance: 'vm', host: 'cn1', flavor: { vcpus: 1, ram: 1 } }];
  await ok('adopt', jsonFile('g.json', { allocations }));
  for (const line of ['allocations --host cn1', 'host show cn1']) {
    assert.deepEqual(
      (await ok(line)).allocations.map((each) => [each.instance, each.host]),
      [['vm', NODE]],
    );
  }
});

test('a host is changed, and reports', async () => {
  assert.equal((await ok('host disable cn1')).enabled, false);
  assert.deepEqual((await ok('host label cn1 row=2')).labels, { row: '2' });
  assert.equal((await ok('patch host cn1 cell=c')).cell, 'c');
  assert.deepEqual(await ok('heartbeat cn1'), [{}]);
});

test('an import is laid over the host that the daemon has', async () => {
  await ok('import --apply', scratchFile('racks.csv', 'name,label:rack\ncn1,r1'));
  assert.equal((await ok('host show', NODE)).labels.rack, 'r1');
  assert.ok(!(await names()).includes('cn1'));
});

test('a host leaves an aggregate under either name, and is removed', async () => {
  assert.deepEqual((await ok('aggregate remove-host g cn2', NODE)).hosts, []);
  await ok('aggregate add-host g cn1');
  assert.deepEqual((await ok('patch aggregate g --remove-host', NODE)).hosts, []);
  await ok('host remove cn2');
  assert.deepEqual(await names(), [NODE, 'n1', 'n2']);
});

test('a service of several nodes lists them all, but names no one host', async () => {
  assert.equal((await ok('list hosts ironic')).items.length, 2);
  for (const verb of ['disable', 'show', 'remove'])
    assertFails(await billet('host', verb, 'ironic'), 1, /several hosts; name one of "n1", "n2"/);
  const { stderr } = await billet('list', 'hosts', 'ironic', 'nowhere');
  assert.match(stderr, /^error: .*no host "nowhere"\n$/);
});
