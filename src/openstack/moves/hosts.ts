// The hosts of a plan, as Nova has them now. A plan names a host by its node, and Nova's actions by its service.
import { readHypervisors, readServices, type ComputeService } from '../catalog.js';
import type { Cloud } from '../cloud.js';

export interface ComputeHost extends ComputeService {
  /** The UUID of its resource provider. */
  provider: string;
}

/** By node. */
export type ComputeHosts = ReadonlyMap<string, ComputeHost>;

const DISABLED_REASON = 'emptied by billet run-plan';

export async function readHosts(cloud: Cloud): Promise<ComputeHosts> {
  const hypervisors = await readHypervisors(cloud);
  const services = new Map((await readServices(cloud)).map((service) => [service.host, service]));
  return new Map(
    hypervisors.flatMap(({ id, hypervisor_hostname, service: { host } }) => {
      const service = services.get(host);
      return service ? [[hypervisor_hostname, { ...service, provider: id }] as const] : [];
    }),
  );
}

export function disable(cloud: Cloud, { id }: ComputeHost): Promise<void> {
  return cloud.change('PUT', `/os-services/${id}`, { status: 'disabled', disabled_reason: DISABLED_REASON });
}

export async function serversOn(cloud: Cloud, { host }: ComputeHost): Promise<string[]> {
  const path = `/servers?all_tenants=1&host=${encodeURIComponent(host)}`;
  return (await cloud.all<{ id: string }>('compute', path, 'servers')).map(({ id }) => id);
}
