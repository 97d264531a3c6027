import { unlessEmpty } from '../../../fleet/host-form.js';
import { compact } from '../../../model/values.js';
import type { Findings, ListedHost } from '../findings.js';
import type { Entry } from './entry.js';
import { parseLiteral } from './python.js';
import { conditionOf } from './services.js';

/** From microversion 2.88 on, only Placement has these. */
const TOTALS = { VCPU: 'vcpus', MEMORY_MB: 'memory_mb', DISK_GB: 'local_gb' };

export function readHypervisors(entries: Entry[]): Findings {
  return { hosts: entries.map(hostOf) };
}

function hostOf(entry: Entry): ListedHost {
  const name = entry.text('hypervisor_hostname') ?? entry.missing('hypervisor_hostname');
  const service = entry.child('service');
  const serviceHost = service.text('host') ?? entry.text('service_host');
  const id = entry.text('id');
  const totals = Object.entries(TOTALS).flatMap(([resource, key]) => {
    const total = entry.number(key);
    return total ? [[resource, { total }] as const] : [];
  });
  const workload = entry.number('current_workload');
  const host = compact({
    name,
    service: serviceHost === name ? undefined : serviceHost,
    uuid: id?.includes('-') ? id : undefined, // Before 2.53 it is a row number.
    host_ip: entry.text('host_ip'),
    ...conditionOf(entry),
    disabled_reason: service.text('disabled_reason'),
    inventory: Object.fromEntries(totals),
    hypervisor_type: entry.text('hypervisor_type'),
    hypervisor_version: entry.number('hypervisor_version'),
    cpu_info: unlessEmpty(cpuInfoOf(entry)),
    stats: workload ? { io_workload: workload } : undefined,
  });
  const servers = [entry.value('servers') ?? []].flat().filter((each) => each !== '[]');
  return {
    host,
    namedAs: 'node',
    isInUse: servers.length > 0 || Boolean(entry.number('running_vms', 'vcpus_used')),
  };
}

/** Before 2.28 it is JSON inside a string. A table has it flat and all as text, as in `topology.cores='8'`. */
function cpuInfoOf(entry: Entry): Record<string, unknown> | undefined {
  const given = entry.value('cpu_info');
  const info = entry.mapIfAny('cpu_info');
  // Some drivers give a bare name, such as "baremetal cpu".
  if (!info) return typeof given === 'string' ? { model: given } : undefined;
  if (typeof given !== 'string' || parseLiteral(given)) return info;
  const fields = new Map<string, unknown>();
  for (const [path, text] of Object.entries(entry.settings('cpu_info'))) {
    const [key, inner] = path.split('.') as [string, string?];
    const value = /^\d+$/.test(text) && inner ? Number(text) : (parseLiteral(text) ?? text);
    fields.set(key, inner ? { ...(fields.get(key) as object), [inner]: value } : value);
  }
  return Object.fromEntries(fields);
}
