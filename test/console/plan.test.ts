import assert from 'node:assert/strict';
import { test } from 'node:test';
import { summarise } from '../../src/console/map/hosts.js';
import { hostsAfter } from '../../src/console/plan/outcome.js';
import { Cloud, hostsOf } from '../engine/ops/support.js';

test('the map after a plan is the one that the daemon lists once it is carried out', () => {
  const cloud = new Cloud({ hosts: hostsOf(3) });
  for (const id of 'abc') cloud.boot(id, { among: ['h1'] });
  cloud.call('move', { instance: 'a', kind: 'migrate', among: ['h2'] });
  const mapped = () => cloud.call('list', { kind: 'hosts' }).items.map(summarise);
  const shown = (hosts) =>
    hosts.map(({ name, guests, resources, conditions }) => [name, guests, resources, conditions]);
  const plan = cloud.call('plan', { hosts: ['h1'] });
  const foreseen = hostsAfter(mapped(), plan, cloud.call('allocations', {}).allocations);

  cloud.call('start_plan', { hosts: plan.hosts, moves: plan.moves });
  cloud.call('confirm', { instances: [...'abc'] });
  assert.deepEqual(shown(foreseen), shown(mapped()));
});
