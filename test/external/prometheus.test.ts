// The shipped job, rules and dashboard, with a real Prometheus that scrapes a leader and its follower.
import assert from 'node:assert/strict';
import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { cpSync, readFileSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:net';
import { join } from 'node:path';
import { after, before, test } from 'node:test';
import { setTimeout as sleep } from 'node:timers/promises';
import { parse, stringify } from 'yaml';
import { FLEET, guests } from '../server/support.js';
import { runBillet, scratchFile, scratchFolder, spawnDaemon } from '../support/daemon.js';
import { startPostgres } from '../support/postgres.js';

const folder = scratchFolder();
cpSync('config/prometheus', folder, { recursive: true });
const read = (path) => readFileSync(path, 'utf8');
const promtool = (args, input?) => execFileSync('promtool', args, { cwd: folder, input, timeout: 60_000 });

const rules = parse(read('config/prometheus/billet-alerts.yaml')).groups.flatMap((group) => group.rules);
const { panels, templating } = JSON.parse(read('config/grafana/billet.json'));

let postgres, leader, follower, prometheus, origin, adminToken;

async function createToken(role, file) {
  const { code, stdout, stderr } = await runBillet('token', 'create', role, '--role', role, '--tokens', file);
  assert.equal(code, 0, stderr);
  return stdout;
}

function request(path, args?) {
  const headers = { authorization: `Bearer ${adminToken}` };
  return fetch(leader.http + path, { headers, ...(args && { method: 'POST', body: JSON.stringify(args) }) });
}

async function freeAddress() {
  const server = createServer().listen(0, '127.0.0.1');
  await once(server, 'listening');
  const { port } = server.address();
  await once(server.close(), 'close');
  return `127.0.0.1:${port}`;
}

async function api(path, parameters = {}) {
  const reply = await (await fetch(`${origin}/api/v1/${path}?${new URLSearchParams(parameters)}`)).json();
  assert.equal(reply.status, 'success', reply.error);
  return reply.data;
}

const valuesOf = async (query) => (await api('query', { query })).result.map(({ value }) => Number(value[1]));

/** Tries a check until it passes, since a rate needs two scrapes. */
async function eventually(check) {
  for (const deadline = Date.now() + 60_000; ; await sleep(100)) {
    try {
      return await check();
    } catch (error) {
      if (Date.now() > deadline) throw error;
    }
  }
}

before(async () => {
  const tokens = join(folder, 'tokens');
  writeFileSync(join(folder, 'billet.token'), await createToken('read', tokens));
  adminToken = (await createToken('admin', tokens)).trim();
  const config = scratchFile(
    'billet.yaml',
    'capacity_flavors: [small, huge, mistyped]\nsurvive_each: [host, rwo]',
  );
  postgres = await startPostgres();
  const options = {
    fleet: FLEET,
    data: await postgres.database(),
    flags: ['--tokens', tokens, '--config', config],
  };
  leader = await spawnDaemon(options);
  follower = await spawnDaemon(options);

  // Only the addresses and the pace differ from what is shipped.
  const live = parse(read('config/prometheus/prometheus.yaml'));
  live.global.evaluation_interval = live.scrape_configs[0].scrape_interval = '500ms';
  live.scrape_configs[0].static_configs[0].targets = [leader, follower].map(({ http }) => new URL(http).host);
  writeFileSync(join(folder, 'live.yaml'), stringify(live));
  const address = await freeAddress();
  origin = `http://${address}`;
  const flags = ['--config.file=live.yaml', '--storage.tsdb.path=data', `--web.listen-address=${address}`];
  prometheus = spawn('prometheus', [...flags, '--log.level=error'], { cwd: folder, stdio: 'inherit' });
  await once(prometheus, 'spawn');
});

after(async () => {
  if (prometheus?.kill()) await once(prometheus, 'exit');
  await Promise.all([leader?.stop(), follower?.stop()]);
  postgres?.close();
});

test('promtool accepts the job and the rules, and their unit tests pass', () => {
  promtool(['check', 'config', '--lint-fatal', 'prometheus.yaml']);
  promtool(['test', 'rules', 'billet-alerts.test.yaml']);
});

test('each alert is in the manual, and has a unit test where it fires and one where it does not', () => {
  const checks = parse(read(join(folder, 'billet-alerts.test.yaml'))).tests.flatMap((t) => t.alert_rule_test);
  for (const { alert } of rules) {
    const fired = checks.filter((each) => each.alertname === alert).map((each) => 'exp_alerts' in each);
    assert.deepEqual(new Set(fired), new Set([true, false]), alert);
    assert.ok(read('docs/guides/monitor.md').includes(`| \`${alert}\``), alert);
  }
});

test('Prometheus scrapes with its token, and a fleet in trouble raises its alerts', async () => {
  assert.equal((await fetch(`${leader.http}/metrics`)).status, 401);
  await eventually(async () => assert.deepEqual(await valuesOf('up{job="billet"}'), [1, 1]));

  await request('/v1/schedule', guests('vm-1', 'vm-2', 'vm-3'));
  await request('/v1/move', { instance: 'vm-1', kind: 'migrate' });
  await request('/v1/audit', { source: 'lab' });
  await request('/v1/patch', {
    kind: 'hosts',
    name: 'a',
    forced_down: true,
    inventory: { VCPU: { total: 1 } },
  });
  // A series that is born between two scrapes has no rate until it rises again.
  await eventually(async () => {
    const lapsing = { instances: ['lapsing'], flavor: 'small', hold_ms: 1 };
    await request('/v1/schedule', { requests: [lapsing, { instances: ['refused'], flavor: 'huge' }] });
    await request('/v1/list', { kind: 'nothing' });
    assert.ok((await valuesOf('min(rate(billet_call_duration_seconds_count{op="list"}[1m]))'))[0] > 0);
    const raised = (await api('alerts')).alerts.map(
      ({ labels }) => `${labels.alertname} ${labels.flavor ?? ''}`,
    );
    // Commits may really be slow on a busy machine.
    assert.deepEqual(raised.filter((name) => !name.startsWith('BilletCommitsSlow')).sort(), [
      'BilletFlavorFull huge',
      'BilletFlavorNearlyFull huge',
      'BilletFlavorNearlyFull small',
      'BilletFlavorUncounted mistyped',
      'BilletHoldsLapsing ',
      'BilletHostsDown ',
      'BilletHostsFlagged ',
      'BilletSurvivalUncounted ',
    ]);
  });
});

test('promtool accepts the metrics', async () => {
  const served = await (await request('/metrics')).text();
  assert.match(served, /^billet_flavor_fits\{/m);
  promtool(['check', 'metrics'], served);
});

async function assertHasData(query) {
  // Of an `or` or an `unless`, one side can be empty unseen.
  for (const part of [query, ...(query.match(/\bbillet_\w+/g) ?? [])]) {
    await eventually(async () => assert.ok((await valuesOf(part)).some(Number.isFinite), `no data: ${part}`));
  }
}

test('every query of the dashboard has data', async () => {
  const queries = panels.flatMap(({ targets = [] }) => targets.map(({ expr }) => expr));
  assert.ok(queries.length >= panels.filter(({ type }) => type !== 'row').length);
  const [, metric, label] = /^label_values\((\w+), (\w+)\)$/.exec(templating.list.at(-1).query);
  const [job] = await api(`label/${label}/values`, { 'match[]': metric });
  for (const query of queries) {
    await assertHasData(query.replaceAll('$job', job).replaceAll(/\$__(rate_interval|range)/g, '5m'));
  }
});

test("every alert's expression runs, and has data short of its condition", async () => {
  for (const { expr } of rules) {
    await valuesOf(expr);
    await assertHasData(expr.replace(' unless ', ' and ').replace(/ (>|<|== (?=0)) ?[\d.]+\s*$/, ''));
  }
});

test("the manual's queries have data", async () => {
  const queries = [...read('docs/guides/monitor.md').matchAll(/`([^`\n]*billet_[^`\n]*)` +\|$/gm)];
  assert.ok(queries.length > 0);
  for (const [, query] of queries) await assertHasData(query);
});

test("the dashboard's figures count the fleet once, before and after a failover", async () => {
  async function assertFigures() {
    const expected = { Leader: [1], Hosts: [2], Down: [1], Guests: [3], 'How many more fit': [0, 6] };
    for (const [title, values] of Object.entries(expected)) {
      const [{ expr }] = panels.find((panel) => panel.title === title).targets;
      assert.deepEqual((await valuesOf(expr.replaceAll('$job', 'billet'))).sort(), values, title);
    }
  }
  await eventually(async () =>
    assert.deepEqual(await valuesOf('billet_flavor_fits{flavor="small"}'), [6, 6]),
  );
  await eventually(assertFigures);
  await leader.stop();
  await eventually(async () => assert.deepEqual(await valuesOf('billet_leader'), [1]));
  await eventually(assertFigures);
});

test('with both daemons gone, there is no leader', async () => {
  await follower.stop();
  await eventually(async () => {
    assert.deepEqual(await valuesOf('count(ALERTS{alertname="BilletNoLeader"})'), [1]);
    assert.deepEqual(await valuesOf('count(ALERTS{alertname="BilletDaemonDown"})'), [2]);
  });
});
