// The time, memory and requests of the mirror's readings, on a mock cloud and a real daemon, each in its own process.
//
//   npm run build && node --import tsx test/openstack/measure.ts [HOSTS] [SERVERS]
import { fork, spawn } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { createInterface } from 'node:readline';
import { BILLET, scratchFile, scratchFolder } from '../support/daemon.js';
import { LARGE, MockCloud, PINNED, SMALL } from './mock-cloud.js';

const [hosts = 10_000, servers = 250_000] = process.argv.slice(2).map(Number);
const CHANGES = 100;

/** One host in fifty has pinned guests, and one server in ten is in a group of five. */
async function serveMock() {
  const mock = await new MockCloud().listen();
  const isPinned = (at) => (at % hosts) % 50 === 0;
  for (let at = 0; at < hosts; at++)
    mock.addHost(`cn${at}`, isPinned(at) ? { PCPU: 128, MEMORY_MB: 1048576, DISK_GB: 8000 } : undefined);
  const ids = Array.from({ length: servers }, () => randomUUID());
  for (const [at, id] of ids.entries()) {
    const cpu = 2 * Math.floor(at / hosts);
    const nodes = [{ host_node: 0, vcpu_set: [0, 1], memory_mb: 2048, cpu_pinning: { 0: cpu, 1: cpu + 1 } }];
    mock.boot(id, `cn${at % hosts}`, ...(isPinned(at) ? [PINNED, { nodes }] : [at % 3 ? SMALL : LARGE]));
    if (at % 50 === 0)
      mock.groups.push({ id: randomUUID(), policy: 'anti-affinity', members: ids.slice(at, at + 5) });
  }
  process.on('message', (isBusy) => {
    for (let at = 0; isBusy && at < CHANGES; at++) {
      mock.delete(ids.pop());
      mock.boot(randomUUID(), `cn${(at * 50 + 1) % hosts}`);
    }
    mock.nowMs += 60_000;
    mock.log.length = 0;
    process.send(mock.cloudsYaml);
  });
  process.on('disconnect', () => mock.close());
  process.send('ready');
}

async function measure() {
  const { syncer } = await import('../../dist/cli/commands/sync/cloud.js');
  const { Cloud } = await import('../../dist/openstack/cloud.js');
  const mock = fork(import.meta.filename, process.argv.slice(2));
  const flags = [
    '--listen',
    '127.0.0.1:0',
    '--data',
    scratchFolder(),
    '--log-level',
    'error',
    '--no-in-cluster',
  ];
  const daemon = spawn(process.execPath, [BILLET, 'serve', ...flags], {
    stdio: ['ignore', 'pipe', 'inherit'],
  });
  process.once('exit', () => [mock, daemon].forEach((child) => child.kill()));
  const [[line]] = await Promise.all([once(createInterface(daemon.stdout), 'line'), once(mock, 'message')]);
  const url = line.split(' ').at(-1);
  const advance = async (isBusy) => (mock.send(isBusy), (await once(mock, 'message'))[0]);
  const daemonCpu = async () => {
    const metrics = await (await fetch(`http://${new URL(url).host}/metrics`)).text();
    return Number(/^billet_process_cpu_seconds_total (.*)/m.exec(metrics)[1]);
  };
  const ownCpu = () => Object.values(process.cpuUsage()).reduce((a, b) => a + b) / 1e6;

  const cloud = await Cloud.open('mock', {
    env: { OS_CLIENT_CONFIG_FILE: scratchFile('clouds.yaml', await advance(false)) },
  });
  const syncNow = syncer(cloud, { url });
  const counters = async () => [performance.now() / 1000, ownCpu(), await daemonCpu(), cloud.http.requests];
  const rows = {};
  for (const name of ['first', 'quiet', 'busy']) {
    await advance(name === 'busy');
    const before = await counters();
    const { added, removed, errors } = await syncNow();
    const [seconds, mirrorCpu, daemonCpu, requests] = (await counters()).map((now, at) =>
      Number((now - before[at]).toFixed(1)),
    );
    const peakMib = Math.round(process.resourceUsage().maxRSS / 1024);
    rows[name] = {
      seconds,
      mirrorCpu,
      daemonCpu,
      requests,
      peakMib,
      added: added.length,
      removed: removed.length,
      errors: errors.length,
    };
  }
  console.table(rows);
  process.exit();
}

await (process.send ? serveMock() : measure());
