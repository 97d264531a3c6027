// As in Nova (bug 1823370), an evacuation stays in its cell.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { NOVA_POLICY } from '../../../src/model/policy.js';
import { hostOf } from '../../support/fixtures.js';
import { Cloud, gist } from './support.js';

function withFullCell(policy) {
  const hosts = [
    hostOf('h1', { cell: 'c1' }),
    hostOf('full', { cell: 'c1', inventory: { MEMORY_MB: 512 } }),
    hostOf('far', { cell: 'c2' }),
  ];
  const cloud = new Cloud({ hosts }, policy);
  cloud.adopt('a', 'h1');
  return cloud;
}
const moves = [{ instance: 'a', from: 'h1', to: 'far', wave: 1, purpose: 'drain' }];

const crossings = [
  ["an evacuation under billet's defaults", {}, { kind: 'evacuate' }],
  [
    'an evacuation that the policy lets cross',
    { ...NOVA_POLICY, allow_cross_cell_evacuation: true },
    { kind: 'evacuate' },
  ],
  ['an evacuation that is sent there', NOVA_POLICY, { kind: 'evacuate', destination: { cell: 'c2' } }],
  ['a migration', NOVA_POLICY, { kind: 'migrate' }],
  ['a resize', NOVA_POLICY, { kind: 'resize', flavor: { vcpus: 2, ram: 1024 } }],
];
for (const [name, policy, fields] of crossings) {
  test(`cells: ${name} leaves a full cell`, () => {
    const cloud = withFullCell(policy);
    cloud.patchHost('h1', { enabled: false });
    assert.equal(cloud.call('move', { instance: 'a', ...fields }).placement.host, 'far');
  });
}

test("cells: under Nova's defaults an evacuation waits for room in its own", () => {
  const cloud = withFullCell(NOVA_POLICY);
  const evacuate = { instance: 'a', kind: 'evacuate' };
  assert.equal(cloud.error('move', evacuate).code, 'no_valid_host');
  assert.equal(
    gist(cloud.error('start_plan', { hosts: ['h1'], moves, kind: 'evacuate' })),
    'conflict plan_outdated moves[0]',
  );
  cloud.patchHost('full', { inventory: { MEMORY_MB: { total: 2048 } } });
  assert.equal(cloud.call('move', evacuate).placement.host, 'full');
});

for (const down of [{ up: false }, { forced_down: true }]) {
  test(`cells: a plan evacuates a host that has ${JSON.stringify(down)}`, () => {
    const cloud = withFullCell(NOVA_POLICY);
    assert.deepEqual(cloud.call('plan', { hosts: ['h1'] }).moves, moves);
    cloud.patchHost('h1', down);
    const { stranded } = cloud.call('plan', { hosts: ['h1'] });
    assert.deepEqual(
      stranded.map(({ error }) => error.code),
      ['no_valid_host'],
    );
  });
}
