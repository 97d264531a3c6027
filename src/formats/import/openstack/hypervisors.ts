import { unlessEmpty } from '../../../fleet/host-form.js';
import { compact } from '../../../model/primitives.js';
import type { Findings, ListedHost } from '../findings.js';
import { isObject } from '../values.js';
import type { Warn } from '../warnings.js';
import type { Entry } from './entry.js';

/** From microversion 2.88 on, only Placement has these. */
const TOTALS = { VCPU: 'vcpus', MEMORY_MB: 'memory_mb', DISK_GB: 'local_gb' };

export function readHypervisors(entries: Entry[], warn: Warn): Findings {
  if (entries.some((entry) => !entry.has('status'))) {
    warn('the list does not say which hosts are disabled, so all are enabled; `hypervisor show` says it');
  }
  return { hosts: entries.map(hostOf) };
}

function hostOf(entry: Entry): ListedHost {
  const name = entry.text('hypervisor_hostname') ?? entry.missing('hypervisor_hostname');
  const service = entry.child('service');
  const serviceHost = service.text('host') ?? entry.text('service_host');
  const id = entry.text('id');
  const isUnless = (key: string, word: string) =>
    entry.has(key) ? entry.text(key)?.toLowerCase() !== word : undefined;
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
    enabled: isUnless('status', 'disabled'),
    disabled_reason: service.text('disabled_reason'),
    up: isUnless('state', 'down'),
    inventory: Object.fromEntries(totals),
    hypervisor_type: entry.text('hypervisor_type'),
    hypervisor_version: entry.number('hypervisor_version'),
    cpu_info: unlessEmpty(cpuInfoOf(entry)),
    stats: workload ? { io_workload: workload } : undefined,
  });
  const servers = [entry.value('servers') ?? []].flat();
  return { host, isInUse: servers.length > 0 || Boolean(entry.number('running_vms', 'vcpus_used')) };
}

/** Before 2.28 it is JSON inside a string. */
function cpuInfoOf(entry: Entry): Record<string, unknown> | undefined {
  const info = entry.value('cpu_info');
  try {
    const parsed: unknown = typeof info === 'string' ? JSON.parse(info) : info;
    return isObject(parsed) ? parsed : undefined;
  } catch {
    return { model: info }; // Some drivers give a bare name, such as "baremetal cpu".
  }
}
