// The audit must be able to fail.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { engineOf } from '../support/fixtures.js';
import { Ledger } from './ledger.js';

const HOST = {
  name: 'h1',
  inventory: { PCPU: { total: 4 }, MEMORY_MB: { total: 4096 } },
  numa: [{ id: 0, memory_mb: 4096, dedicated_cpus: '0-3' }],
};
const flavor = { vcpus: 1, ram: 1024, extra_specs: { 'hw:cpu_policy': 'dedicated' } };

const place = (engine, id) => engine.call('schedule', { requests: [{ instances: [id], flavor }] })[0];
const release = (engine, id) => engine.call('release', { instances: [id] });

function adopt(engine, ledger, ram, cpu) {
  const numa = [{ host_node: 0, pinning: [[0, cpu]] }];
  const allocations = [{ instance: 'c', host: 'h1', flavor: { ...flavor, ram }, numa }];
  ledger.claim(engine.call('adopt', { allocations })[0].placements[0]);
}

const cases = [
  { name: 'a lost claim', harm: (engine) => release(engine, 'a'), found: /; lost: 1, such as a$/ },
  { name: 'an undone release', harm: (_, ledger) => ledger.release(['b']), found: /unacknowledged: 1/ },
  {
    name: 'a guest that was placed again',
    harm: (engine) => [release(engine, 'a'), release(engine, 'b'), place(engine, 'b'), place(engine, 'a')],
    found: /placedAgain: 2/,
  },
  {
    name: 'an overfilled host',
    harm: (engine, ledger) => adopt(engine, ledger, 4096, 3),
    found: /overfilled/,
  },
  {
    name: 'a CPU pinned twice',
    harm: (engine, ledger) => adopt(engine, ledger, 512, 0),
    found: /pinnedTwice/,
  },
];

for (const { name, harm, found } of cases) {
  test(`the ledger's audit finds ${name}`, async () => {
    const engine = engineOf({ hosts: [HOST] });
    const ledger = new Ledger();
    for (const id of ['a', 'b']) ledger.claim(place(engine, id).placements[0]);
    await ledger.audit(engine);
    harm(engine, ledger);
    await assert.rejects(ledger.audit(engine), found);
  });
}
