import assert from 'node:assert/strict';
import { copyFileSync, writeFileSync } from 'node:fs';
import { test } from 'node:test';
import { generate } from 'selfsigned';
import { describeStatus } from '../../src/cli/views/status.js';
import { Client } from '../../src/client/index.js';
import { readConfig } from '../../src/formats/config-file.js';
import { eventually, serve } from '../service/fixtures.js';
import { SharedDatabase } from '../store/shared-store.js';
import { scratchFile, spawnDaemon } from '../support/daemon.js';
import { daemonFor, daemonWithTokens } from './in-process.js';
import { ask, certificate, FLEET, guests, TRANSPORTS } from './support.js';

const hostsOf = (outcomes) => outcomes.map(({ placements }) => placements[0].host);

test('SIGHUP reloads the policy under an open connection, and a bad file changes nothing', async (t) => {
  const file = scratchFile('billet.yaml', 'max_attempts: 5');
  const daemon = await spawnDaemon({ fleet: FLEET, flags: ['--config', file, '--workers', '1'] });
  t.after(() => daemon.stop());
  const client = await Client.connect(daemon.url);
  const hangUp = (text, outcome) => {
    writeFileSync(file, text);
    daemon.child.kill('SIGHUP');
    return daemon.logged(outcome);
  };
  const status = async () =>
    describeStatus(await client.hello(), await client.status())
      .slice(1)
      .join('\n');
  assert.deepEqual(hostsOf(await client.schedule(guests('1', '2'))), ['a', 'b']);

  await hangUp(
    'ram_weight_multiplier: -9\npool_min_hosts: 1',
    /pool_min_hosts.*take a restart[^]*reloaded the policy/,
  );
  assert.deepEqual(hostsOf(await client.schedule(guests('3', '4'))), ['a', 'a']);
  const packing = await status();
  assert.match(packing, /^Policy \w{12}: billet's defaults, but for\n {2}ram_weight_multiplier: -9$/);

  await hangUp('ram_weight_multiplier: [', /was not reloaded/);
  await hangUp('enabled_filters: [NoSuchFilter]', /NoSuchFilter.*was not reloaded/);
  assert.deepEqual(hostsOf(await client.schedule(guests('5'))), ['a']);
  assert.match((await status()).replace(packing, ''), /^\nThe last reload failed.*NoSuchFilter/);
  assert.match(
    (await ask(`${daemon.http}/metrics`, { method: 'GET' })).body,
    /^billet_policy_reload_failed 1$/m,
  );
  await client.close();
});

test('a new policy gives the answers of a daemon that started with it', async (t) => {
  const inventory = { VCPU: { total: 8 }, MEMORY_MB: { total: 8192 } };
  const seed = { ...FLEET, hosts: Array.from({ length: 80 }, (_, at) => ({ name: `h${at}`, inventory })) };
  const plugin = scratchFile(
    'zone.mjs',
    `export default { name: 'East', filter: (h) => h.availability_zone === 'east' || h.name < 'h5' };`,
  );
  const own = `pool_min_hosts: 1\nplugins: [${plugin}]\n`;
  const read = (text) => () => readConfig(scratchFile('billet.yaml', own + text));
  const next = read(
    'enabled_filters: [RamFilter, East]\nram_allocation_ratio: 0.25\ndefault_availability_zone: east\nram_weight_multiplier: -9',
  );
  const reloaded = await daemonFor(t, { seed, workers: 1, config: (await read('')()).config });
  const fresh = await daemonFor(t, { seed, config: (await next()).config });
  const allocations = ['1', '2', '3'].map((instance) => ({ instance, host: 'h1', flavor: 'small' }));
  const answers = async ({ service }) => {
    await service.call('adopt', { allocations });
    const request = { flavor: 'small' };
    const calls = {
      capacity: { request },
      explain: { request },
      list: { kind: 'hosts' },
      plan: { availability_zone: 'east' },
    };
    const all = Object.entries(calls).map(async ([op, args]) => [op, (await service.call(op, args)).result]);
    return Object.fromEntries(await Promise.all(all));
  };
  const before = await answers(reloaded);
  await reloaded.reload(next);
  const after = await answers(reloaded);
  assert.deepEqual(after, await answers(fresh));
  assert.notEqual(after.capacity.fits, before.capacity.fits);
  assert.deepEqual([after.capacity.fits, after.list.items[1].flags], [79 * 2, ['overfilled']]);
  assert.equal(reloaded.service.policyDigest, fresh.service.policyDigest);
});

test('a new policy and a scrape wait for a change that is midway', async (t) => {
  const { service, http } = await daemonFor(t);
  const hostsScraped = async () =>
    /^billet_hosts (\d+)/m.exec((await ask(`${http}/metrics`, { method: 'GET' })).body)[1];
  const before = await hostsScraped();
  const { engine } = service;
  // Neither ticks nor turns may end it before the scrape.
  const ticks = t.mock.method(engine, 'tickFor', () => {});
  const hosts = Array.from({ length: 5000 }, (_, at) => ({ ...FLEET.hosts[0], name: `new${at}` }));
  const work = engine.start('apply', { fleet: { hosts } });
  while (engine.census().hosts.total === Number(before)) work.next();
  assert.equal(await hostsScraped(), before);

  ticks.mock.restore();
  const wasMidway = [];
  const usePolicy = engine.usePolicy.bind(engine);
  engine.usePolicy = (policy) => (wasMidway.push(engine.isMidway), usePolicy(policy));
  await service.usePolicy({ ...engine.policy, max_attempts: 9 });
  assert.deepEqual([wasMidway, await hostsScraped()], [[false], String(5000 + Number(before))]);
});

test('a daemon that reads its store again keeps the policy that it reloaded', async (t) => {
  const database = new SharedDatabase();
  const { service } = await serve(t, { store: database.connect() });
  const { engine } = service;
  await service.usePolicy({ ...engine.policy, max_attempts: 9 });
  database.epoch++;
  await eventually(() => service.engine !== engine);
  assert.equal(service.engine.policy.max_attempts, 9);
});

for (const transport of TRANSPORTS) {
  test(`${transport}: a renewed certificate serves new connections, and a bad one does not`, async (t) => {
    const [old, renewed, other] = await Promise.all([certificate(), certificate(), certificate()]);
    const daemon = await daemonFor(t, { transport, tls: old });
    const install = ({ cert, key }) => {
      copyFileSync(cert, old.cert);
      copyFileSync(key, old.key);
      return daemon.reload(() => readConfig());
    };
    const greets = async ({ ca }) => (await Client.connect(daemon.url, { ca })).hello();
    const open = await Client.connect(daemon.url, { ca: old.ca });
    await install(renewed);
    await assert.rejects(greets(old), { reason: 'cannot_connect' });

    const dates = { notBeforeDate: new Date(2001, 0), notAfterDate: new Date(2002, 0) };
    const pems = await generate([{ name: 'commonName', value: 'billet' }], {
      keyType: 'ec',
      algorithm: 'sha256',
      ...dates,
    });
    const expired = { cert: scratchFile('cert.pem', pems.cert), key: scratchFile('key.pem', pems.private) };
    for (const bad of [
      { ...other, key: renewed.key },
      { ...other, cert: scratchFile('empty', '') },
      expired,
    ]) {
      await install(bad);
      await greets(renewed);
    }
    await install(other);
    await greets(other);
    assert.equal((await open.hello()).role, 'leader');
    await daemon.close();
    await open.closed;
  });
}

test('the probe for the leader takes no token', async (t) => {
  const { http, service } = await daemonWithTokens(t);
  const probe = async () => (await ask(`${http}/leaderz`, { method: 'GET' })).status;
  assert.equal(await probe(), 200);
  await service.close();
  assert.equal(await probe(), 503);
});
