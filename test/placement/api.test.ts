import assert from 'node:assert/strict';
import { test } from 'node:test';
import { cloudOf, uuid, writeOf } from './support.js';

const [HOST, GPU, SPARE, GUEST, OTHER, NONE] = [1, 2, 3, 4, 5, 9].map(uuid);
const host = `/resource_providers/${HOST}`;
const gpu = `/resource_providers/${GPU}`;

/** The host is at generation 2, and its child at 3. A guest has some of both. */
async function cloud() {
  const { engine, api } = cloudOf();
  await api.must('POST /resource_providers', { name: 'cn1', uuid: HOST });
  await api.must('POST /resource_providers', { name: 'gpu', uuid: GPU, parent_provider_uuid: HOST });
  await api.must('POST /resource_providers', { name: 'spare', uuid: SPARE });
  await api.must('PUT /traits/CUSTOM_FAST');
  await api.set(HOST, 'inventories', {
    VCPU: { total: 8, max_unit: 6 },
    DISK_GB: { total: 100, step_size: 10 },
  });
  await api.set(GPU, 'inventories', { VGPU: { total: 2 } });
  await api.set(GPU, 'traits', ['CUSTOM_FAST']);
  await api.claim(GUEST, { [HOST]: { VCPU: 4 }, [GPU]: { VGPU: 1 } });
  return { engine, api };
}

const at = (resource_provider_generation, fields) => ({ resource_provider_generation, ...fields });
const claim = (amounts, fields = {}) => [`PUT /allocations/${OTHER}`, writeOf({ [HOST]: amounts }, fields)];
const ask = (query, version = 39) => [`GET /allocation_candidates?${query}`, undefined, { version }];
const reader = { 'x-auth-token': 'ann:project', 'x-roles': 'reader' };

const refusals = [
  ['no token', ['GET /traits', undefined, { 'x-auth-token': undefined }], 401, /X-Auth-Token/],
  ['a member', ['GET /traits', undefined, { 'x-auth-token': 'ann' }], 403, /"ann"/],
  ["a project's reader, of the fleet", ['GET /traits', undefined, reader], 403, /roles/],
  ["a project's reader, of another", ['GET /usages?project_id=x', undefined, reader], 403, /roles/],
  [
    "the system's reader, writing",
    [`DELETE ${gpu}`, undefined, { ...reader, 'openstack-system-scope': 'all' }],
    403,
    /roles/,
  ],
  ['a version to come', ['GET /', undefined, { version: 40 }], 406, /1\.0 to 1\.39/],
  ['a version that is none', ['GET /', undefined, { version: 'x' }], 400, /microversion/],
  ['a path before its version', ['GET /traits', undefined, { version: 5 }], 404, /needs microversion 1\.6/],
  [
    'a method before its version',
    [`DELETE ${host}/inventories`, undefined, { version: 4 }],
    405,
    /GET or POST or PUT/,
  ],
  ['a body that is not JSON', [`PUT ${host}`, {}, { 'content-type': 'text/plain' }], 415, /json/],
  ['a caller that takes no JSON', ['GET /traits', undefined, { accept: 'text/plain' }], 406, /json/],
  ['a broken escape', ['GET /resource_providers?name=%ff'], 400, /UTF-8/],
  [
    'an unknown field',
    ['POST /resource_providers', { name: 'a', parent: HOST }],
    400,
    /unknown field "parent"/,
  ],
  ['a null that may not be', ['POST /resource_providers', { name: 'a', uuid: null }], 400, /uuid must be/],
  [
    'a taken name',
    ['POST /resource_providers', { name: 'gpu' }],
    409,
    /^Conflicting resource provider name:/,
    'duplicate_name',
  ],
  [
    'a taken UUID',
    ['POST /resource_providers', { name: 'gpu', uuid: GPU }],
    409,
    /^there is already/,
    'duplicate_name',
  ],
  [
    'an unknown parent',
    ['POST /resource_providers', { name: 'a', parent_provider_uuid: NONE }],
    400,
    /parent/,
  ],
  ['a loop', [`PUT ${host}`, { name: 'cn1', parent_provider_uuid: GPU }], 400, /below itself/],
  [
    'a new parent too early',
    [`PUT ${gpu}`, { name: 'gpu', parent_provider_uuid: SPARE }, { version: 36 }],
    400,
    /1\.37/,
  ],
  ['deleting a parent', [`DELETE ${host}`], 409, /children/, 'resource_provider.cannot_delete_parent'],
  ['deleting what is used', [`DELETE ${gpu}`], 409, /consumers/, 'resource_provider.inuse'],
  [
    'a stale provider',
    [`PUT ${host}/traits`, at(1, { traits: [] })],
    409,
    /generation 2, not 1/,
    'concurrent_update',
  ],
  ['an unknown trait', [`PUT ${host}/traits`, at(2, { traits: ['CUSTOM_NO'] })], 400, /no trait "CUSTOM_NO"/],
  ['deleting a trait in use', ['DELETE /traits/CUSTOM_FAST'], 409, /CUSTOM_FAST/],
  ['deleting a standard class', ['DELETE /resource_classes/VCPU'], 400, /standard/],
  ['a custom name without its prefix', ['PUT /resource_classes/GOLD'], 400, /CUSTOM_/],
  [
    'dropping a class in use',
    [`PUT ${host}/inventories`, at(2, { inventories: {} })],
    409,
    /VCPU/,
    'inventory.inuse',
  ],
  ['deleting a class in use', [`DELETE ${host}/inventories/VCPU`], 409, /VCPU/, 'concurrent_update'],
  [
    'reserving over the total',
    [`PUT ${host}/inventories/VCPU`, at(2, { total: 4, reserved: 5 })],
    400,
    /only 4/,
  ],
  [
    'reserving all too early',
    [`PUT ${host}/inventories/VCPU`, at(2, { total: 4, reserved: 4 }), { version: 25 }],
    400,
    /1\.26/,
  ],
  ['a long name', ['POST /resource_providers', { name: 'x'.repeat(201) }], 400, /1 to 200 characters/],
  ['a short UUID', ['POST /resource_providers', { name: 'x', uuid: '12' }], 400, /must be a UUID, not "12"/],
  [
    'a claim that does not fit',
    claim({ VCPU: 5 }),
    409,
    /^"\w+" \(.*\) would have 9 VCPU in use, and its capacity is 8/,
  ],
  ['a claim off the step', claim({ DISK_GB: 15 }), 409, /step_size/],
  ['a claim with no inventory', claim({ FPGA: 1 }), 409, /no inventory of FPGA/],
  ['a claim of an unknown class', claim({ CUSTOM_NO: 1 }), 400, /no resource class/],
  [
    'a stale consumer',
    claim({ VCPU: 1 }, { consumer_generation: 1 }),
    409,
    /^consumer generation conflict/,
    'concurrent_update',
  ],
  [
    'two claims that fit only one at a time',
    [
      'POST /allocations',
      { [OTHER]: writeOf({ [HOST]: { VCPU: 3 } }), [NONE]: writeOf({ [HOST]: { VCPU: 3 } }) },
    ],
    409,
    /10 VCPU/,
  ],
  [
    'a reshape that leaves a consumer behind',
    [
      'POST /reshaper',
      { inventories: { [GPU]: at(3, { inventories: { PGPU: { total: 1 } } }) }, allocations: {} },
    ],
    409,
    /VGPU/,
    'inventory.inuse',
  ],
  ['a query with no resources', ask('required=CUSTOM_FAST'), 400, /no resources/, 'query.missing_value'],
  ['an amount of 0', ask('resources=VCPU:0'), 400, /from 1 up/],
  ['groups with no policy', ask('resources1=VCPU:1&resources2=VGPU:1'), 400, /group_policy/],
  ['a named suffix too early', ask('resources_a=VCPU:1', 32), 400, /1\.33/],
  ['a subtree of no group', ask('resources1=VCPU:1&same_subtree=2'), 400, /"2"/, 'query.bad_value'],
  ['a trait wanted and forbidden', ask('resources=VCPU:1&required=CUSTOM_FAST,!CUSTOM_FAST'), 400, /both/],
];

test('a request that is refused says why, and changes nothing', async (t) => {
  const { engine, api } = await cloud();
  const [before, revision] = [await api.books(), engine.revision];
  for (const [name, request, status, detail, code = 'undefined_code'] of refusals) {
    await t.test(name, async () => {
      const { error } = await api.send(...request);
      assert.equal(error?.status, status);
      assert.match(error.detail, detail);
      assert.equal(error.code ?? 'placement.undefined_code', `placement.${code}`);
      assert.deepEqual([await api.books(), engine.revision], [before, revision]);
    });
  }
});

const moved = writeOf({ [HOST]: { VCPU: 4, VGPU: 1 } }, { consumer_generation: 1 });
const wider = { VCPU: { total: 8 }, VGPU: { total: 2 } };

const writes = [
  ['a new name', [`PUT ${host}`, { name: 'cn2' }], [2, 3]],
  [
    'the same inventories',
    [`PUT ${gpu}/inventories`, at(3, { inventories: { VGPU: { total: 2 } } })],
    [2, 4],
  ],
  ['the same traits', [`PUT ${gpu}/traits`, at(3, { traits: ['CUSTOM_FAST'] })], [2, 3]],
  ['no traits', [`DELETE ${gpu}/traits`], [2, 4]],
  ['aggregates', [`PUT ${host}/aggregates`, at(2, { aggregates: [NONE] })], [3, 3]],
  ['aggregates before 1.19', [`PUT ${host}/aggregates`, [NONE], { version: 18 }], [2, 3]],
  [
    'a claim that leaves one',
    [`PUT /allocations/${GUEST}`, { ...moved, ...writeOf({ [HOST]: { VCPU: 6 } }), consumer_generation: 1 }],
    [3, 3],
  ],
  ['an emptied claim', [`PUT /allocations/${GUEST}`, { ...moved, allocations: {} }], [3, 4]],
  ['a deleted claim', [`DELETE /allocations/${GUEST}`], [2, 3]],
  [
    'a reshape',
    [
      'POST /reshaper',
      {
        inventories: { [HOST]: at(2, { inventories: wider }), [GPU]: at(3, { inventories: {} }) },
        allocations: { [GUEST]: moved },
      },
    ],
    [5, 4],
  ],
];

for (const [name, request, expected] of writes) {
  test(`the generations after ${name}`, async () => {
    const { api } = await cloud();
    await api.must(...request);
    const after = await Promise.all([host, gpu].map((path) => api.must(`GET ${path}`)));
    assert.deepEqual(
      after.map(({ generation }) => generation),
      expected,
    );
  });
}

test('an answer has the fields and headers of its version', async () => {
  const { api } = await cloud();
  const held = {
    [HOST]: { resources: { VCPU: 4 }, generation: 2 },
    [GPU]: { resources: { VGPU: 1 }, generation: 3 },
  };
  const [oldest, newest] = await Promise.all(
    [0, 39].map((version) => api.send(`GET /allocations/${GUEST}`, undefined, { version })),
  );
  assert.deepEqual(oldest.body, { allocations: held });
  assert.deepEqual(newest.body, { ...writeOf({}), allocations: held, consumer_generation: 1 });
  assert.deepEqual(
    [oldest, newest].map(({ headers }) => headers['cache-control']),
    [undefined, 'no-cache'],
  );
  const made = await api.send(
    'POST /resource_providers',
    { name: 'a', uuid: NONE.replaceAll('-', '') },
    { version: 19 },
  );
  assert.deepEqual(
    [made.status, made.headers.location],
    [201, `http://billet/placement/resource_providers/${NONE}`],
  );
});

test("an error in HTML keeps a caller's text as text", async () => {
  const { body } = await cloudOf().api.send('DELETE /traits/%3Cb%3E', undefined, { accept: 'text/html' });
  assert.match(body, /&#60;b&#62;/);
});

test("a project's usage is summed by user and by type", async () => {
  const { api } = await cloud();
  await api.claim(OTHER, { [HOST]: { VCPU: 1 } }, { user_id: 'ann', consumer_type: 'MIGRATION' });
  await api.claim(NONE, { [HOST]: { VCPU: 2 } }, { project_id: 'another' });
  const usages = async (more, options = {}) =>
    (await api.must(`GET /usages?project_id=project${more}`, undefined, options)).usages;
  assert.deepEqual(await usages('', { ...reader, version: 37 }), { VCPU: 5, VGPU: 1 });
  assert.deepEqual(await usages('&user_id=ann'), { MIGRATION: { consumer_count: 1, VCPU: 1 } });
  assert.deepEqual(await usages('&consumer_type=all'), { all: { consumer_count: 2, VCPU: 5, VGPU: 1 } });
});

test("an overfilled provider's consumers can be handed to a migration, but cannot grow", async () => {
  const { api } = await cloud();
  await api.set(HOST, 'inventories', { VCPU: { total: 2 } });
  assert.equal((await api.claim(GUEST, { [HOST]: { VCPU: 5 } })).status, 409);
  await api.must('POST /allocations', {
    [OTHER]: writeOf({ [HOST]: { VCPU: 4 } }),
    [GUEST]: { ...moved, allocations: {} },
  });
  assert.deepEqual(Object.keys((await api.books()).cn1.allocations), [OTHER]);
});
