// The published schemas, judged by validators that owe nothing to TypeBox, against what a daemon really says.
import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { test } from 'node:test';
import { Validator } from '@seriousme/openapi-schema-validator';
import { Ajv2020 } from 'ajv/dist/2020.js';
import { readFleet } from '../../src/formats/fleet-file.js';
import { OPS } from '../../src/model/ops.js';
import { jsonSchema } from '../../src/model/published/json-schema.js';
import { titled } from '../../src/model/published/names.js';
import { openApi } from '../../src/model/published/openapi.js';
import { daemonFor } from '../server/in-process.js';
import { rawSocket } from '../server/support.js';
import { runBillet } from '../support/daemon.js';

const FILES = [
  { path: 'docs/protocol.schema.json', flags: [] },
  { path: 'docs/openapi.json', flags: ['--openapi'] },
];
const [frames, api] = FILES.map(({ path }) => JSON.parse(readFileSync(path, 'utf8')));

const ajv = new Ajv2020({ strict: true, strictTypes: false, inlineRefs: false, code: { optimize: false } });
ajv.addSchema(frames, 'frames');
// Ajv reads the schemas inside an OpenAPI document, and is told to pass over the rest.
ajv.addVocabulary(Object.keys(api)).addSchema(api, 'api');

function conforms(reference, value) {
  const text = JSON.stringify(value, (_, each) => (typeof each === 'bigint' ? Number(each) : each));
  assert.ok(ajv.validate(reference, JSON.parse(text)), `${reference}: ${ajv.errorsText()}: ${text}`);
}

test('the committed files are current; `npm run schema` writes them', () => {
  const plain = (value) => JSON.parse(JSON.stringify(value));
  assert.deepEqual(frames, plain(jsonSchema()));
  assert.deepEqual(api, plain(openApi()));
});

test('`billet schema` prints them', async () => {
  const printed = await Promise.all(FILES.map(({ flags }) => runBillet('schema', ...flags)));
  assert.deepEqual(
    printed.map(({ stdout }) => JSON.parse(stdout)),
    [frames, api],
  );
});

test('they are valid JSON Schema 2020-12 and OpenAPI 3.1', async () => {
  for (const schema of [frames, ...Object.values(api.components.schemas)]) {
    assert.ok(ajv.validateSchema(schema), ajv.errorsText());
  }
  assert.deepEqual(await new Validator().validate(structuredClone(api)), { valid: true });
});

const fleet = await readFleet('config/fleet.yaml');
const small = { flavor: 'm1.small' };
const impossible = { flavor: { vcpus: 4096, ram: 1 } };

/** Every op that needs no connection, with a failure wherever a result can hold one. */
async function tour(call) {
  await call('hello', { budget_ms: 60_000 });
  await call('status', {});
  await call('apply', { fleet: { ...fleet, datasets: [{ name: 'logs', cached_on: ['shared-a1'] }] } });
  await call('patch', { kind: 'hosts', name: 'shared-a1', inventory: { VCPU: { reserved: 2 } } });
  await call('patch', { kind: 'flavors', name: 'm1.large', ram: 9000, unset: ['disk'] });
  await call('heartbeat', {
    hosts: [{ name: 'shared-a1', metrics: { 'cpu.percent': 12 } }, { name: 'none' }],
  });
  const requests = [
    { instances: ['a', 'b'], ...small, group: 'web', alternates: 2, datasets: [{ name: 'logs' }] },
    { instances: ['pinned'], flavor: 'm1.huge-pages', image: 'debian-12', hold_ms: 600_000 },
    { instances: ['refused'], ...impossible },
  ];
  await call('schedule', { requests });
  await call('adopt', { allocations: [{ instance: 'old', host: 'shared-b2', ...small }] });
  const seen = [
    { instance: 'seen', host: 'shared-b1', ...small },
    { instance: 'lost', host: 'none', ...small },
  ];
  await call('sync', { allocations: seen, partial: ['allocations'] });
  await call('audit', { source: 'lab', findings: [{ kind: 'not_recorded', message: 'no such host' }] });
  await call('findings', {});
  await call('retry', { instance: 'a', attempt: 2 });
  await call('move', { instance: 'old', kind: 'migrate' });
  await call('allocations', { limit: 3 });
  for (const { const: kind } of OPS.list.args.properties.kind.anyOf) await call('list', { kind, limit: 7 });
  await call('revert', { instances: ['old', 'none'] });
  await call('extend', { instances: ['pinned', 'none'], hold_ms: 60_000 });
  await call('confirm', { instances: ['pinned', 'none'] });
  for (const request of [small, impossible]) await call('explain', { request });
  await call('capacity', { request: small, stale: true });
  await call('plan', { availability_zone: 'zone-a' });
  const { hosts, moves } = await call('plan', { hosts: ['shared-b2'] });
  await call('start_plan', { hosts, moves });
  await call('survive', { each: 'rack' });
  await call('purchase', { demand: [{ request: impossible, count: 1 }], model: 'shared-a1' });
  await call('progress', {});
  await call('release', { instances: ['b'] });
  await call('remove', { images: ['debian-12'] });
  await call('history', {});
  await call('watch', { after: 0 });
}

test('real calls and replies of every op over HTTP conform to the OpenAPI document', async (t) => {
  const { http } = await daemonFor(t, { seed: undefined });
  const schemaOf = ({ content }) => `api${content['application/json'].schema.$ref}`;
  const post = (path, args) => fetch(http + path, { method: 'POST', body: JSON.stringify(args) });
  const called = new Set();
  await tour(async (op, args) => {
    const path = `/v1/${op}`;
    const { requestBody, responses } = api.paths[path].post;
    conforms(schemaOf(requestBody), args);
    const reply = await (await post(path, args)).json();
    conforms(schemaOf(responses[200]), reply);
    called.add(path);
    return reply.result;
  });
  assert.deepEqual(called, new Set(Object.keys(api.paths)));
  const refused = await post('/v1/move', { instance: 'a', kind: 'resize', ...impossible });
  conforms(schemaOf(api.components.responses.Error), await refused.json());
});

test('real frames of every op conform to the JSON Schema', async (t) => {
  const client = await rawSocket((await daemonFor(t, { seed: undefined })).url);
  const called = new Set();
  async function call(op, args) {
    const frame = { id: op, op, ...args };
    conforms('frames', frame);
    client.send(frame);
    const reply = await client.next();
    conforms('frames#/$defs/Reply', reply);
    conforms(`frames#/$defs/${titled(op)}Result`, reply.result);
    called.add(op);
    return reply.result;
  }
  await tour(call);
  conforms('frames#/$defs/Push', await client.next());
  await call('unwatch', { watch: 'watch' });
  assert.deepEqual(called, new Set(Object.keys(OPS)));
  client.send([]);
  conforms('frames#/$defs/Reply', await client.next());
});

const host = (fields) => ({ op: 'apply', fleet: { hosts: [{ name: 'h', ...fields }] } });
const wrong = {
  'an unknown op': { op: 'place' },
  'an unknown field': { op: 'capacity', request: { ...small, zone: 'a' } },
  'a missing field': { op: 'capacity', request: {} },
  'an unknown word': { op: 'list', kind: 'racks' },
  'a short tuple': host({ supported_instances: [['x86_64', 'kvm']] }),
  'a tuple with a number': host({ supported_instances: [['x86_64', 'kvm', 1]] }),
  'a class in small letters': host({ inventory: { vcpu: { total: 1 } } }),
  'an empty key': host({ labels: { '': 'a' } }),
  'a reserved key': host({ labels: { __proto_: 'a' } }),
  "a patch with another kind's field": { op: 'patch', kind: 'hosts', name: 'a', ram: 1 },
};

test('what the schema refuses, so does the daemon', async (t) => {
  const client = await rawSocket((await daemonFor(t)).url);
  for (const [id, call] of Object.entries(wrong)) {
    client.send({ id, ...call });
    const verdicts = [ajv.validate('frames', { id, ...call }), (await client.next()).error?.code];
    assert.deepEqual(verdicts, [false, 'invalid'], id);
  }
});
