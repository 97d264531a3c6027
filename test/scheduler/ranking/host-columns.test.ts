// What the kernel's columns must notice.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { engineOf, flavorOf, hostOf, place } from '../../support/fixtures.js';

const hosts = Array.from({ length: 100 }, (_, at) => hostOf(`h${at}`));

for (const units of [{ step_size: 2 }, { min_unit: 2 }]) {
  test(`a ranked host that gains ${JSON.stringify(units)} refuses one vCPU`, () => {
    const engine = engineOf({ hosts });
    const best = () => place(engine, { flavor: flavorOf(1), dry_run: true }).host;
    assert.equal(best(), 'h0');
    const VCPU = { ...hosts[0].inventory.VCPU, ...units };
    engine.call('apply', { fleet: { hosts: [hostOf('h0', { inventory: { VCPU } })] } });
    assert.equal(best(), 'h1');
  });
}
