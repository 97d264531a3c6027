import assert from 'node:assert/strict';
import { dirname, relative } from 'node:path';
import { writeFileSync } from 'node:fs';
import { test } from 'node:test';
import { loadPlugins } from '../../src/pool/index.js';
import { allocationsIn } from '../properties/calls.js';
import { scratchFile, spawnDaemon } from '../support/daemon.js';
import {
  engineOf,
  errorOf,
  fits,
  flavorOf,
  hostOf,
  place,
  refusalOf,
  requestOf,
  verdictOn,
} from '../support/fixtures.js';
import { pooledEngine, POWER_BUDGET, TIMEOUT_MS, UNRULY } from './support.js';

const powered = (name, watts, rack = 'r1') =>
  hostOf(name, { labels: { rack, max_watts: '800' }, metrics: { watts } });
const FLEET = {
  hosts: [
    hostOf('silent', { labels: { rack: 'r1' } }),
    powered('hot', 750),
    powered('warm', 500),
    powered('cool', 200),
    powered('closed', 0, 'closed'),
  ],
};
const drawing = (watts) => ({ flavor: flavorOf(1, 1024, { 'power:watts': watts }) });
const hostOrMessage = ({ placements, error }) => placements?.[0].host ?? error.message;

const misdeeds = [
  ['filter throws', /out of order/],
  ['weigher throws', /out of order/],
  ['filter throws nil', /null/],
  ['filter throws a bare object', /failed/],
  ['filter hangs', new RegExp(`did not answer within ${TIMEOUT_MS} ms`)],
  ['filter returns nothing', /returned undefined, not true, false or a reason/],
  ['weigher returns NaN', /returned NaN, not a finite number/],
  ['weigher returns a promise', /returned a promise/],
  ['filter edits the host', /read only/],
];

for (const workers of [0, 2]) {
  test(`with ${workers} workers`, async (t) => {
    const { engine, errors, schedule, call } = await pooledEngine(t, {
      fleet: FLEET,
      workers,
      plugins: [POWER_BUDGET, UNRULY],
    });
    t.afterEach(() =>
      engine.call('release', { instances: ['none', ...allocationsIn(engine).map((each) => each.instance)] }),
    );

    await t.test('plug-ins filter and weigh', async () => {
      const [{ placements }, { error }] = await schedule({ ...drawing(100), alternates: 5 }, drawing(700));
      const { host, weight, alternates } = placements[0];
      assert.deepEqual({ host, weight, alternates }, { host: 'cool', weight: 3 + 2, alternates: ['warm'] });
      assert.equal(error.reason, 'refused_by_plugin');
      assert.match(error.message, /PowerBudget removed 4, Unruly removed 1/);
      assert.equal(engine.stats.poolScans > 0, workers > 0);
    });

    for (const [project, problem] of misdeeds) {
      await t.test(`only the requests that need it fail if a ${project}`, async () => {
        const [before, failed, again, after] = await schedule({}, { project }, { project }, {});
        for (const { error } of [failed, again]) {
          assert.deepEqual([error.code, error.reason], ['unavailable', 'plugin_failed']);
          assert.match(error.message, /^the plug-in Unruly /);
          assert.match(error.message, problem);
        }
        assert.deepEqual([before, after].map(hostOrMessage), ['silent', 'hot']);
        assert.equal(allocationsIn(engine).length, 2);
        assert.deepEqual(errors.splice(0), []);
      });
    }

    await t.test('a failure after the first instance claims nothing', async () => {
      const project = 'weigher throws on a busy host';
      assert.match(hostOrMessage((await schedule({ project, instances: ['a', 'b'] }))[0]), /too busy/);
      const requests = [requestOf(), requestOf({ project })];
      const outcomes = await call('schedule', { requests, atomic: true });
      assert.deepEqual(
        outcomes.map(({ error }) => error.reason),
        ['batch_failed', 'plugin_failed'],
      );
      assert.deepEqual(allocationsIn(engine), []);
      assert.equal(hostOrMessage((await schedule({ project }))[0]), 'silent');
    });

    await t.test('explain and capacity name the plug-in that fails', async () => {
      for (const op of ['explain', 'capacity']) {
        const request = requestOf({ project: 'filter throws' });
        await assert.rejects(call(op, { request }), { message: /^the plug-in Unruly failed/ });
      }
    });

    await t.test('a forced host skips the filter', async () => {
      const outcomes = await schedule({ force_hosts: ['closed'], project: 'filter throws' });
      assert.deepEqual(outcomes.map(hostOrMessage), ['closed']);
    });
  });
}

test('the example says what each host lacks, and refuses a draw that is no number', async () => {
  const engine = engineOf(FLEET, {}, { plugins: await loadPlugins([POWER_BUDGET]) });
  assert.deepEqual(
    ['silent', 'hot', 'warm'].map((host) => verdictOn(engine, host, drawing(300))),
    ['PowerBudget: gives no max_watts or no watts', 'PowerBudget: has 50 W to spare, needs 300', 'passes'],
  );
  assert.match(
    refusalOf(engine, drawing('lots')).message,
    /power:watts must be a number from 0 up, not lots/,
  );
  engine.call('heartbeat', { hosts: [{ name: 'hot', metrics: { watts: 10 } }] });
  assert.equal(verdictOn(engine, 'hot', drawing(300)), 'passes');
});

test('a plug-in sees its host as the last claim left it, in capacity too', () => {
  const plugins = [{ name: 'TwoEach', filter: (host) => host.instances < 2 }];
  const engine = engineOf({ hosts: [hostOf('a'), hostOf('b')] }, {}, { plugins });
  assert.equal(fits(engine), 4);
  assert.match(refusalOf(engine, { instances: [...'12345'] }).message, /instance 5 of 5.*TwoEach removed 2/);
  place(engine, { instances: [...'123'] });
  assert.equal(fits(engine), 1);
});

const ASKED = {
  flavor: { vcpus: 1, ram: 1024, disk: 5 },
  image: { name: 'debian' },
  project: 'p',
  availability_zone: 'nova',
  hints: { custom: { colour: 'red' } },
};
const OTHERWISE = {
  flavor: { vcpus: 2, ram: 1024, disk: 5 },
  image: { name: 'alpine' },
  project: 'q',
  availability_zone: undefined,
  hints: { custom: { colour: 'blue' } },
};

for (const reads of [undefined, [], ...Object.keys(ASKED).map((field) => [field])]) {
  test(`a plug-in that reads ${JSON.stringify(reads) ?? 'everything'} is asked again only when that differs`, () => {
    const seen = [];
    const plugins = [{ name: 'Spy', reads, filter: (_, request) => seen.push(request) > 0 }];
    const engine = engineOf({ hosts: [hostOf('a')] }, {}, { plugins });
    const fields = reads ?? Object.keys(ASKED);
    const requests = [
      ASKED,
      ASKED,
      ...Object.entries(OTHERWISE).map(([field, value]) => ({ ...ASKED, [field]: value })),
    ];
    for (const request of requests) engine.call('explain', { request });
    assert.deepEqual(seen[0], Object.fromEntries(fields.map((field) => [field, ASKED[field]])));
    assert.equal(seen.length, 1 + fields.length);
  });
}

const filter = () => true;
const malformed = [
  ['no name', { filter }, /needs a name/],
  ["a built-in rule's name", { name: 'RAMWeigher', filter }, /has the name of another/],
  ['no function', { name: 'Idle' }, /needs a filter function, a weigh function or both/],
  ['an unknown field to read', { name: 'Nosy', filter, reads: ['owner'] }, /may read only/],
  ['a multiplier that is no number', { name: 'Odd', filter, multiplier: '2' }, /needs a number/],
];

for (const [name, plugin, message] of malformed) {
  test(`a plug-in with ${name} stops the start`, () => {
    assert.match(errorOf(() => engineOf({}, {}, { plugins: [plugin] })).message, message);
  });
}

test('a module that is missing, broken or exports no plug-in is named', async () => {
  const loading = (source) => loadPlugins([scratchFile('mine.mjs', source)]);
  await assert.rejects(loadPlugins([`${UNRULY}.gone`]), /cannot load the plug-in .*unruly-plugin\.js\.gone/);
  await assert.rejects(loading('export default {'), /cannot load the plug-in .*mine\.mjs/);
  await assert.rejects(loading('export const name = "Mine";'), /mine\.mjs must export its plug-in/);
});

test('a daemon loads the plug-ins of its configuration, and outlives one that hangs', async (t) => {
  const config = scratchFile('billet.yaml', '');
  const plugins = [POWER_BUDGET, UNRULY].map((path) => relative(dirname(config), path));
  writeFileSync(config, JSON.stringify({ plugins, plugin_timeout_ms: TIMEOUT_MS }));
  const daemon = await spawnDaemon({ fleet: FLEET, flags: ['--config', config, '--workers', '2'] });
  t.after(() => daemon.stop());

  const requests = [{ project: 'weigher hangs' }, { ...drawing(100), project: 'filter needs a worker' }].map(
    requestOf,
  );
  const response = await fetch(`${daemon.http}/v1/schedule`, {
    method: 'POST',
    headers: { 'content-type': 'application/json' },
    body: JSON.stringify({ requests }),
  });
  const { result } = await response.json();
  assert.deepEqual(result.map(hostOrMessage), [
    `the plug-in Unruly did not answer within ${TIMEOUT_MS} ms`,
    'cool',
  ]);
  assert.equal((await daemon.stop()).code, 0);
});
