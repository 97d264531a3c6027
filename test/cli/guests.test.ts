// schedule, explain, release and xml.
import assert from 'node:assert/strict';
import { once } from 'node:events';
import { createServer } from 'node:net';
import { describe, test } from 'node:test';
import { runInProcess } from './in-process.js';
import { assertFails, daemonWith, host, jsonFile, words } from './support.js';

const pinned = (name, shared_cpus, dedicated_cpus) => ({
  name,
  inventory: { VCPU: { total: 2, allocation_ratio: 8 }, PCPU: { total: 4 }, MEMORY_MB: { total: 8192 } },
  numa: [{ id: 0, memory_mb: 8192, shared_cpus, dedicated_cpus }],
});
const zone = (name, ...hosts) => ({ name, availability_zone: name, hosts });
const FLEET = {
  hosts: [
    ...[host('a', 64, 65_536), host('b', 64, 65_536), host('large', 8, 8192), host('small', 4, 2048)],
    ...[pinned('p', '0-1', '2-5'), pinned('q', '4-5', '0-3')],
  ],
  aggregates: [zone('busy', 'a', 'b'), zone('still', 'large', 'small'), zone('numa', 'p', 'q')],
  flavors: [{ name: 'tiny', vcpus: 1, ram: 512, disk: 1 }],
  images: [{ name: 'debian' }],
  server_groups: [{ name: 'web', policy: 'anti-affinity' }],
};
const { billet, client, claims } = await daemonWith(FLEET);
const tiny = (id) => ({ instances: [id], flavor: 'tiny', availability_zone: 'busy' });
const huge = (id) => ({ instances: [id], flavor: { vcpus: 999, ram: 1 } });

describe('billet schedule', () => {
  test('every flag reaches the claim', async () => {
    const before = Date.now();
    const flags =
      '--flavor tiny --image debian --zone busy --group web --project p1 --owner me --hold 1.5h --alternates 1';
    const { code, stdout } = await billet('schedule', 'w1', ...words(flags));
    const [claim] = await claims('w1');
    const { image, availability_zone, group, project, owner, state, alternates, expires_at } = claim;
    assert.deepEqual(
      [code, image.name, availability_zone, group, project, owner, state, alternates.length],
      [0, 'debian', 'busy', 'web', 'p1', 'me', 'held', 1],
    );
    assert.ok(expires_at >= before + 5_400_000 && expires_at <= Date.now() + 5_400_000);
    assert.match(
      stdout,
      new RegExp(`^w1 +${claim.host} .* 1 vCPU, 512 MiB, 1 GiB disk +${alternates[0]} `, 'm'),
    );
  });

  test('a dry run shows pins and claims nothing', async () => {
    const flags = '--vcpus 2 --ram 1024 --spec hw:cpu_policy=dedicated --spec hw:numa_nodes=1 --dry-run';
    const { code, stdout } = await billet('schedule', 'dry', ...words(flags));
    assert.match(stdout, /^Dry run, not claimed:/);
    assert.match(stdout, /^dry +0 +(p +0 +1 GiB +0→2 1→3|q +0 +1 GiB +0→0 1→1)$/m);
    assert.deepEqual([code, await claims('dry')], [0, []]);
  });

  test('in a file, a refused request fails alone', async () => {
    const file = jsonFile('r.json', [huge('f1'), tiny('f2')]);
    const { code, stdout, stderr } = await billet('schedule', '--file', file, '--json');
    const [refused, placed] = JSON.parse(stdout);
    assert.deepEqual([code, refused.error.reason, placed.placements[0].instance], [2, 'never_fits', 'f2']);
    assert.match(stderr, /^error: f1: no valid host.*resources:VCPU removed 6\n$/);
  });

  test('--dry-run and --atomic cover a whole file', async () => {
    const file = jsonFile('r.json', [tiny('g1'), huge('g2')]);
    assert.match((await billet('schedule', '--file', file, '--dry-run')).stdout, /^g1 /m);
    assertFails(await billet('schedule', '--file', file, '--atomic'), 2, /g2: no valid host/);
    assert.deepEqual(await claims('g1'), []);
  });

  test('an id that is taken is a refusal', async () => {
    await client.schedule({ requests: [tiny('taken')] });
    assertFails(await billet(...words('schedule taken --vcpus 2 --ram 1')), 2, /already placed/);
  });

  test('control characters in names are escaped, and survive in JSON', async () => {
    const id = 'red\x1b[31m\x9b\u202e\nx';
    const escaped = 'red\\u001b[31m\\u009b\\u202e\\u000ax';
    const args = ['schedule', id, '--flavor', 'tiny', '--zone', 'busy'];
    assert.ok((await billet(...args)).stdout.includes(`\n${escaped}  `));
    const { stdout } = await billet(...args, '--json');
    assert.match(stdout, /^[ -~\n]*$/);
    assert.equal(JSON.parse(stdout)[0].placements[0].instance, id);
    assert.match((await billet('schedule', id, '--flavor', 'none')).stderr, /^error: [ -~]*\n$/);
  });

  const mistakes = [
    { args: '--flavor tiny', says: /give an id/ },
    { args: 'x --vcpus 1', says: /--vcpus and --ram/ },
    { args: 'x --flavor tiny --spec a=b', says: /--spec.*cannot be used with.*--flavor/ },
    { args: 'x --file r.yaml', says: /ids come from the file/ },
    { args: '--file r.yaml --zone z', says: /--zone.*cannot be used with.*--file/ },
    { args: 'x --vcpus 1 --ram 4G', says: /--ram <MiB>.*whole number/ },
    { args: 'x --vcpus 1 --ram 1 --spec a', says: /KEY=VALUE/ },
    { args: 'x --vcpus 1 --ram 1 --spec a=1 --spec a=2', says: /given twice/ },
    { args: 'x --flavor tiny --hold 30', says: /with its unit/ },
    { args: 'x --flavor tiny --group none', says: /x: requests\[0\]\.group: there is no .*"none"/ },
  ];
  for (const { args, says } of mistakes) {
    test(`bad input: ${args}`, async () => assertFails(await billet('schedule', ...words(args)), 1, says));
  }
});

describe('billet explain', () => {
  test("shows the funnel and the best hosts' weighers", async () => {
    const { code, stdout } = await billet(...words('explain --flavor tiny --zone still'));
    assert.equal(code, 0);
    assert.match(stdout, /^It fits on 2 of 6 hosts\.\n/);
    assert.match(stdout, /^\S*zone\S* +\d +2 +█+$/im);
    assert.match(stdout, /^1\. large, weight .*\n +WEIGHER +RAW/m);
    assert.match(stdout.split('2. small')[1], /RAMWeigher +2,048 +0\.250 +1 +0\.250\n/);
  });

  test('shows the nearest misses, and exits with 2', async () => {
    const file = jsonFile('q.json', { flavor: { vcpus: 9, ram: 1 }, availability_zone: 'still' });
    const { code, stdout } = await billet('explain', '--file', file, '--limit', '1');
    assert.equal(code, 2);
    assert.match(stdout, /^It fits on none of 6 hosts \(never_fits\)/);
    assert.match(stdout, /NEAREST MISS.*\nlarge +resources:VCPU +.*9.*\n$/);
  });

  test('with --json, a failed call is JSON too', async () => {
    const { code, stdout } = await billet(...words('explain --flavor none --json'));
    assert.deepEqual([code, JSON.parse(stdout).error.path], [1, 'request.flavor']);
  });

  test('a filter that is off gets a warning, here and in schedule', async () => {
    const lax = await daemonWith(FLEET, ['--config', jsonFile('config.json', { enabled_filters: [] })]);
    for (const command of [['explain'], ['schedule', 'x']]) {
      const { code, stderr } = await lax.billet(...command, ...words('--flavor tiny --group web'));
      assert.equal(code, 0);
      assert.match(stderr, /^warning: .*ServerGroupAntiAffinityFilter/);
    }
  });
});

describe('billet release and xml', () => {
  test('release counts what it freed', async () => {
    await client.schedule({ requests: [tiny('r1'), tiny('r2')] });
    const { code, stdout } = await billet('release', 'r1', 'r1', 'unknown');
    assert.deepEqual([code, stdout], [0, 'Released 1 guest; 1 id had no claim.\n']);
    assert.deepEqual(
      (await claims('r1', 'r2')).map(({ instance }) => instance),
      ['r2'],
    );
  });

  test('--up-to-revision spares a newer claim', async () => {
    await client.schedule({ requests: [tiny('reused')] });
    const upTo = (revision) => billet('release', 'reused', '--up-to-revision', `${revision}`);
    assert.equal(
      (await upTo(client.revision - 1)).stdout,
      'Released 0 guests; 1 id had no claim that old.\n',
    );
    assert.equal((await upTo(client.revision)).stdout, 'Released 1 guest.\n');
  });

  test("xml keeps each side of a move to its own host's shared CPUs", async () => {
    const instance = 'mover\u202e';
    await client.schedule({
      requests: [{ instances: [instance], flavor: { vcpus: 1, ram: 64 }, among: ['p'] }],
    });
    assertFails(await billet('xml', instance, '--side', 'destination'), 1, /is not moving/);
    await client.move({ instance, kind: 'migrate', among: ['q'] });
    assert.match((await billet('xml', instance)).stdout, /<name>mover&#8238;<.*cpuset="0-1">1</s);
    const there = await billet('xml', instance, '--side', 'destination', '--name', 'm');
    assert.match(there.stdout, /<name>m<.*cpuset="4-5">1</s);
  });

  test('xml names an unknown instance', async () => {
    assertFails(await billet('xml', 'none'), 1, /there is no instance "none"/);
  });

  test('the package exports the renderer', async () => {
    const { renderDomain } = await import('billet/libvirt');
    const guest = { instance: 'vm', host: 'h', weight: 0, resources: {}, flavor: { vcpus: 1, ram: 64 } };
    assert.match(renderDomain(guest), /<memory unit="MiB">64</);
  });

  test('a daemon that cannot be reached is exit code 3', async (t) => {
    const server = createServer((socket) => socket.destroy()).listen(0, '127.0.0.1');
    t.after(() => server.close());
    await once(server, 'listening');
    const url = `127.0.0.1:${server.address().port}`;
    assertFails(await runInProcess('release', 'x', '--url', url), 3, /cannot connect to ws:\/\/127/);
  });
});
