// A user's program. install.test.ts copies it beside an installed billet, compiles it strictly and runs it.
import { BilletError, Client, type Fleet, type Placement } from 'billet/client';
import { Engine } from 'billet/engine';
import { renderDomain } from 'billet/libvirt';

const fleet: Fleet = {
  hosts: [{ name: 'h1', inventory: { VCPU: { total: 8 }, MEMORY_MB: { total: 8192 } } }],
};
const flavor = { vcpus: 2, ram: 1024 };

const engine = new Engine();
engine.call('apply', { fleet });
const [outcome] = engine.call('schedule', { requests: [{ instances: ['vm-1'], flavor }] });
if (outcome.error) throw new BilletError(outcome.error);
const placement: Placement = outcome.placements[0];

const client = await Client.connect(process.argv[2]);
const fits: number = (await client.call('capacity', { request: { flavor } })).fits;
await client.close();

console.log(JSON.stringify({ host: placement.host, fits, domain: renderDomain({ ...placement, flavor }) }));

/** Never called. Were an export's types `any`, these would compile. */
export function mistakes(): void {
  // @ts-expect-error A flavor has `ram`.
  engine.call('capacity', { request: { flavor: { vcpus: 1, memory: 1 } } });
  // @ts-expect-error There is no such op.
  void client.call('place', {});
  // @ts-expect-error A guest has a flavor.
  renderDomain(placement);
}
