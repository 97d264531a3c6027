// What the ranking's indexes must notice, and what they must let go of.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { engineOf, flavorOf, hostOf, place } from '../support/fixtures.js';

const hosts = Array.from({ length: 100 }, (_, at) => hostOf(`h${at}`));

for (const units of [{ step_size: 2 }, { min_unit: 2 }]) {
  test(`an indexed host that gains ${JSON.stringify(units)} refuses one vCPU`, () => {
    const engine = engineOf({ hosts });
    const best = () => place(engine, { flavor: flavorOf(1), dry_run: true }).host;
    assert.equal(best(), 'h0');
    const VCPU = { ...hosts[0].inventory.VCPU, ...units };
    engine.call('apply', { fleet: { hosts: [hostOf('h0', { inventory: { VCPU } })] } });
    assert.equal(best(), 'h1');
  });
}

test("a preference's own index goes once its requests have stopped", () => {
  const engine = engineOf({ hosts, datasets: [{ name: 'logs', cached_on: ['h7'] }] });
  const preferring = { datasets: [{ name: 'logs' }], dry_run: true };
  place(engine, preferring);
  const { indexes } = engine.core.planner();
  indexes.main.visits = Infinity;
  assert.equal(place(engine, preferring).host, 'h7');
  assert.equal(indexes.indexed.length, 1);
  for (let count = 0; count < 1000; count++) place(engine, { dry_run: true });
  assert.equal(indexes.indexed.length, 0);
  assert.equal(place(engine, preferring).host, 'h7');
});
