// `virsh capabilities`. Its <topology sockets cores threads> is often wrong, so only the cells are read.
import { unlessEmpty } from '../../fleet/host-form.js';
import type { Host } from '../../model/host.js';
import { compact } from '../../model/primitives.js';
import type { MachineNode, Recognised } from './findings.js';
import { rising } from './values.js';
import type { Element } from './xml.js';

export function importCapabilities(root: Element): Recognised {
  const host = root.required('host');
  host.required('topology/cells/cell');
  const nodes = new Map<number, MachineNode>();
  const cores = new Map<string, number[]>();
  const socketOf = new Map<number, number>();
  for (const cell of host.all('topology/cells/cell')) {
    const listed = cell.all('cpus/cpu');
    // An offline CPU has an id and no more. So has every CPU before libvirt 1.0.2.
    const placed = listed.filter((cpu) => cpu.text('siblings'));
    for (const cpu of placed) {
      const threads = cpu.cpuset('siblings');
      cores.set(threads.join(), threads);
      if (cpu.text('socket_id')) socketOf.set(cpu.count('id'), cpu.count('socket_id'));
    }
    const memory = cell.first('memory');
    if (nodes.has(cell.count('id'))) throw cell.fault(`number ${cell.count('id')} is listed twice`);
    nodes.set(cell.count('id'), {
      cpus: (placed.length > 0 || cores.size > 0 ? placed : listed).flatMap((cpu) => cpu.cpuset('id')),
      memoryMb: memory && Math.floor(memory.kib() / 1024),
      pages: unlessEmpty(
        cell.all('pages').map((pool) => ({ size_kb: pool.kib('size'), total: pool.count() })),
      ),
    });
  }
  const cpus = rising([...nodes.values()].flatMap((node) => node.cpus));
  const machine = {
    cpus,
    nodes,
    cores: unlessEmpty([...cores.values()]),
    socketOf,
    platform: platformOf(root),
  };
  return { format: 'virsh capabilities', machine };
}

function platformOf(root: Element) {
  const textAt = (path: string) => root.first(path)?.text();
  const uuid = textAt('host/uuid');
  const supported: Host['supported_instances'] = root.all('guest').flatMap((guest) =>
    guest.all('arch/domain').flatMap((domain) => {
      const [arch, type, mode] = [
        guest.first('arch')!.text('name'),
        domain.text('type'),
        guest.first('os_type')?.text(),
      ];
      return arch && type && mode ? [[arch, type, mode] as [string, string, string]] : [];
    }),
  );
  return compact({
    uuid: /[^0-]/.test(uuid ?? '') ? uuid : undefined,
    supported_instances: unlessEmpty(supported),
    cpu_info: compact({
      arch: textAt('host/cpu/arch'),
      vendor: textAt('host/cpu/vendor'),
      model: textAt('host/cpu/model'),
      features: unlessEmpty(root.all('host/cpu/feature').flatMap((feature) => feature.text('name') ?? [])),
    }),
  });
}
