// What `billet demo` shows. Every figure in it is a reply from the daemon, or a measurement.
import { fileURLToPath } from 'node:url';
import type { Client } from '../../../client/index.js';
import { DEFAULT_CONFIG } from '../../../model/config.js';
import { BilletError } from '../../../model/errors.js';
import type { Request } from '../../../model/request.js';
import type { Listed } from '../../../model/results.js';
import { withClient } from '../../support/command.js';
import { applyItems, readFleets } from '../../support/fleet-items.js';
import { withScratchDaemon } from '../../support/scratch/daemon.js';
import { print } from '../../support/terminal.js';
import { describeFunnel, describeMisses } from '../../views/explanation.js';
import { describePlacements } from '../../views/placements.js';
import { describePlan } from '../../views/plan.js';
import { paragraphs, table } from '../../views/table.js';
import { counted, figure, memory } from '../../views/words.js';
import { burst, BURST } from './burst.js';

const FLEET_FILE = fileURLToPath(new URL('../../../../config/fleet.yaml', import.meta.url));

const CONFIG = {
  ...DEFAULT_CONFIG,
  policy: {
    ...DEFAULT_CONFIG.policy,
    pci_aliases: [{ name: 'a100', vendor_id: '10de', product_id: '20b5' }],
  },
};

const BATCH: { wants: string; request: Request }[] = [
  {
    wants: 'no two on one host',
    request: { instances: ['web-1', 'web-2', 'web-3'], flavor: 'm1.medium', group: 'web' },
  },
  {
    wants: 'dedicated CPUs, in zone-a',
    request: { instances: ['db-1'], flavor: 'm1.pinned', availability_zone: 'zone-a' },
  },
  { wants: 'two NUMA cells on huge pages', request: { instances: ['router-1'], flavor: 'm1.huge-pages' } },
  { wants: 'a GPU each, beside its CPUs', request: { instances: ['train-1', 'train-2'], flavor: 'g1.a100' } },
  { wants: 'one more GPU', request: { instances: ['train-3'], flavor: 'g1.a100' } },
];

export async function tour(signal: AbortSignal): Promise<void> {
  await withScratchDaemon({ config: CONFIG, workers: 1 }, (url) =>
    withClient({ url }, async (client) => {
      print([`A billet daemon is listening on ${url}, with a scratch store.`]);
      for (const scene of [showFleet, showBatch, showPlan, showBurst]) {
        signal.throwIfAborted();
        await scene(client, signal);
      }
    }),
  );
  // Run through npm, the command may not be on the PATH.
  const billet = process.env.npm_command ? 'npx billet' : 'billet';
  section('The daemon has stopped and its store is gone. Start your own', [
    `${billet} serve --fleet ${FLEET_FILE}`,
  ]);
  section('Then, in another terminal', [
    `${billet} schedule vm-1 --flavor m1.pinned`,
    `${billet} explain --flavor m1.large --zone zone-b`,
    `${billet} xml vm-1`,
  ]);
}

function section(title: string, ...blocks: string[][]): void {
  print(['', `${title}:`, '', ...indented(paragraphs(...blocks))]);
}

const indented = (lines: string[]) => lines.map((line) => line && `  ${line}`);

async function showFleet(client: Client): Promise<void> {
  await applyItems(client, (await readFleets([FLEET_FILE])).items);
  const { items } = await client.list({ kind: 'hosts' });
  const offered = (name: string, format: (amount: number) => string) => (host: Listed<'hosts'>) => {
    const capacity = host.use.resources[name]?.capacity;
    return capacity ? format(capacity) : '';
  };
  section(
    `1. A fleet of ${counted(items.length, 'host')}`,
    table(items, [
      { title: 'HOST', cell: ({ name }) => name },
      { title: 'ZONE', cell: ({ availability_zone }) => availability_zone },
      { title: 'MEMORY', cell: offered('MEMORY_MB', memory), isFigure: true },
      { title: 'vCPUS', cell: offered('VCPU', figure), isFigure: true },
      { title: 'DEDICATED CPUS', cell: offered('PCPU', figure), isFigure: true },
      { title: 'NUMA NODES', cell: ({ numa }) => numa?.length.toString(), isFigure: true },
      { title: 'GPUS', cell: ({ devices }) => devices?.length.toString(), isFigure: true },
    ]),
  );
}

async function showBatch(client: Client): Promise<void> {
  const outcomes = await client.schedule({ requests: BATCH.map(({ request }) => request) });
  const rows = BATCH.map((each, at) => ({ ...each, ...outcomes[at]! }));
  section(
    `2. One batch of ${counted(rows.length, 'request')}`,
    table(rows, [
      { title: 'INSTANCES', cell: ({ request }) => request.instances.join(' ') },
      { title: 'FLAVOR', cell: ({ request }) => request.flavor as string },
      { title: 'WANTS', cell: ({ wants }) => wants },
      { title: 'ANSWER', cell: ({ error }) => (error ? 'refused' : 'placed') },
    ]),
  );
  section(
    '3. Where they went, down to the CPU',
    describePlacements(rows.flatMap(({ placements = [] }) => placements)),
  );
  for (const { request, error } of rows) {
    if (!error) continue;
    if (!error.filters) throw new BilletError(error);
    const { nearest_misses = [] } = await client.explain({ request, limit: 2 });
    section(
      `4. Why ${request.instances.join(' ')} was refused`,
      describeFunnel(error.filters),
      describeMisses(nearest_misses),
    );
  }
}

async function showPlan(client: Client): Promise<void> {
  const instances = ['app-1', 'app-2', 'app-3', 'app-4', 'app-5'];
  await client.schedule({ requests: [{ instances, flavor: 'm1.large' }] });
  const request = { flavor: { vcpus: 32, ram: 250 * 1024 } };
  section(
    `5. After ${instances.length} more guests, no host has ${memory(request.flavor.ram)} free. A plan makes room`,
    describePlan(await client.plan({ goal: 'make_room', request })),
  );
}

async function showBurst(client: Client, signal: AbortSignal): Promise<void> {
  const { guests, hosts, batch } = BURST;
  section(`6. A burst of ${figure(guests)} guests on ${figure(hosts)} more hosts, in batches of ${batch}`);
  const { placed, seconds } = await burst(client, signal);
  print(
    indented([
      `Placed ${figure(placed)} in ${seconds.toFixed(2)} s: ${figure(Math.round(placed / seconds))} a second.`,
      'Each went to the best of all the hosts that fit, and was in the journal before its reply.',
    ]),
  );
}
