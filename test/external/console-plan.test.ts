// Previewing a plan in the console.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { call } from '../console/browser.js';
import { open } from '../console/page.js';
import { daemonFor } from '../server/in-process.js';

const hosts = ['h1', 'h2', '<b>h3</b>'].map((name) => ({
  name,
  inventory: { VCPU: { total: 100 }, MEMORY_MB: { total: 10_240 } },
}));
const guests = { a: ['h1', 5], b: ['h1', 4], c: ['h2', 8], d: ['<b>h3</b>', 3] };

test('the console previews a plan and the hosts at risk, and changes nothing', async (t) => {
  const daemon = await daemonFor(t, { seed: { hosts } });
  const allocations = Object.entries(guests).map(([instance, [host, gib]]) => ({
    instance,
    host,
    flavor: { vcpus: 1, ram: gib * 1024 },
  }));
  await call(daemon, 'adopt', { allocations });
  const { revision } = daemon.service.engine;
  const { page, shows, rows, choose } = await open(t, daemon);
  const preview = () => page.getByRole('button', { name: 'Preview' }).click();
  await preview();
  await shows('#plan-verdict', 'The fullest host: 90% → 80%, by 1 move of 4 GiB in 1 wave.');
  assert.deepEqual(await rows('Moves'), [['b', '1', 'h1', '<b>h3</b>', 'balance']]);
  await shows('#plan-tables', 'would strand guests today');
  assert.deepEqual(
    (await rows('Hosts whose failure')).map(([name]) => name),
    ['<b>h3</b>', 'h1', 'h2'],
  );

  await choose('Goal', 'drain');
  await preview();
  await shows('#plan-problem', 'name the hosts to empty');
  assert.equal(daemon.service.engine.revision, revision);
});
