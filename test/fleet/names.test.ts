// Traits and resource classes come and go without disturbing what is compiled.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { LIMITS } from '../../src/model/limits.js';
import { engineOf, flavorOf, hostOf, listed, outcomeOf, place } from '../support/fixtures.js';

const kinds = {
  trait: {
    limit: LIMITS.traits,
    host: (name, ...names) => hostOf(name, { traits: names }),
    flavor: (name) => flavorOf(1, 1, { [`trait:${name}`]: 'required' }),
  },
  class: {
    limit: LIMITS.resource_classes,
    host: (name, ...names) =>
      hostOf(name, { inventory: Object.fromEntries(names.map((each) => [each, 1000])) }),
    flavor: (name) => flavorOf(1, 1, { [`resources:${name}`]: 1 }),
  },
};

for (const [kind, { limit, host, flavor }] of Object.entries(kinds)) {
  test(`a new ${kind} makes no host be scanned again, and reaches a request that was waiting for it`, () => {
    const engine = engineOf({ hosts: [host('a'), host('b')] });
    const wanting = { flavor: flavor('CUSTOM_NEW') };
    assert.equal(outcomeOf(engine, wanting).error.code, 'no_valid_host');
    const { mainScans } = engine.stats;
    engine.call('apply', { fleet: { hosts: [host('b', 'CUSTOM_NEW')] } });
    assert.equal(place(engine, wanting).host, 'b');
    assert.equal(engine.stats.mainScans, mainScans);
  });

  test(`a ${kind} that nothing uses is freed, and a request for it is not given its successor's hosts`, () => {
    const engine = engineOf({ hosts: [host('a', 'CUSTOM_OLD'), host('b', 'CUSTOM_KEPT')] });
    const old = { flavor: flavor('CUSTOM_OLD'), dry_run: true };
    assert.equal(place(engine, old).host, 'a');
    for (let round = 0; round < 8; round++) {
      const names = Array.from({ length: limit / 4 }, (_, at) => `CUSTOM_${round}_${at}`);
      engine.call('apply', { fleet: { hosts: [host('a', ...names)] } });
      assert.equal(outcomeOf(engine, old).error.code, 'no_valid_host');
      assert.equal(place(engine, { flavor: flavor(names[0]), dry_run: true }).host, 'a');
    }
    assert.equal(place(engine, { flavor: flavor('CUSTOM_KEPT') }).host, 'b');
  });
}

test('a class that only a guest still holds is kept', () => {
  const { host, flavor } = kinds.class;
  const engine = engineOf({ hosts: [host('a', 'CUSTOM_GONE')] });
  const { instance } = place(engine, { flavor: flavor('CUSTOM_GONE') });
  for (let round = 0; round < 100; round++)
    engine.call('apply', { fleet: { hosts: [host('a', `CUSTOM_${round}`)] } });
  assert.deepEqual(listed(engine, 'hosts', 'a').use.resources.CUSTOM_GONE, { capacity: 0, used: 1 });
  engine.call('release', { instances: [instance] });
  assert.deepEqual(listed(engine, 'hosts', 'a').flags, []);
});
