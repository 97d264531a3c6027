// Pictures the console over a daemon that is placing and releasing the benchmarks' guests.
//
//   node --import tsx test/console/screenshot.ts [--hosts N] [--seconds N] [--dark] [--out FILE]
import { setTimeout } from 'node:timers/promises';
import { parseArgs } from 'node:util';
import { fleet, inRacks, policy, random, requests } from '../../native-free-bench/workload.js';
import { DEFAULT_CONFIG } from '../../src/model/config.js';
import { startDaemon } from '../../src/server/daemon.js';
import { httpOf, LOOPBACK, quiet } from '../server/support.js';
import { scratchFolder } from '../support/daemon.js';
import { call, launchChromium } from './browser.js';

const { values: flags } = parseArgs({
  options: {
    hosts: { type: 'string', default: '1200' },
    seconds: { type: 'string', default: '60' },
    dark: { type: 'boolean', default: false },
    out: { type: 'string', default: 'docs/console.png' },
  },
});

const GUESTS_A_HOST = 26;
const seed = fleet(Number(flags.hosts), 1);
const daemon = await startDaemon({
  listen: LOOPBACK,
  data: scratchFolder(),
  config: { ...DEFAULT_CONFIG, policy: policy('spread') },
  seed: { ...seed, hosts: inRacks(seed.hosts) },
  workers: 0,
  log: quiet,
});

const next = random(2);
const stream = requests('spread', 1);
const live = [];
async function place(count) {
  const batch = Array.from({ length: count }, () => {
    const { instances, flavor, availability_zone } = stream.next().value;
    return { instances: [`vm-${instances[0].slice(0, 8)}`], flavor, availability_zone };
  });
  const outcomes = await call(daemon, 'schedule', { requests: batch });
  for (const { placements } of outcomes) if (placements) live.push(placements[0].instance);
}
function release(count) {
  const instances = Array.from({ length: count }, () => live.splice(next() * live.length, 1)[0]);
  return call(daemon, 'release', { instances });
}

for (let left = seed.hosts.length * GUESTS_A_HOST; left > 0; left -= 5000) await place(Math.min(left, 5000));
for (const { name } of seed.hosts) {
  const shrunk = { inventory: { MEMORY_MB: { total: 16_384 } } };
  const trouble = [{ forced_down: true }, { enabled: false }, { enabled: false }, shrunk][
    Math.floor(next() * 300)
  ];
  if (trouble) await call(daemon, 'patch', { kind: 'hosts', name, ...trouble });
}

const browser = await launchChromium();
const colorScheme = flags.dark ? 'dark' : 'light';
const page = await browser.newPage({ viewport: { width: 1440, height: 900 }, colorScheme });
await page.goto(`${httpOf(daemon.url)}/console#host=${seed.hosts.find((host) => host.numa).name}`);
await page.getByLabel('Flavor').selectOption('numa2.8');
await page.getByRole('combobox', { name: 'Zone' }).selectOption('az2');
await page.getByRole('button', { name: 'Explain' }).click();
for (const end = Date.now() + flags.seconds * 1000; Date.now() < end;) {
  const count = Math.ceil(24 + 12 * Math.sin(Date.now() / 6000) + 8 * next());
  await Promise.all([place(count), release(count), setTimeout(25)]);
}
await page.screenshot({ path: flags.out, fullPage: true });
await browser.close();
await daemon.close();
