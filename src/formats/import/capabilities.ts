// `virsh capabilities`. Its <topology sockets cores threads> is often wrong, so only the cells are read.
import { unlessEmpty } from '../../fleet/host-form.js';
import type { Host } from '../../model/host.js';
import { compact } from '../../model/values.js';
import type { Recognised } from './findings.js';
import type { MachineNode } from './hardware.js';
import { rising } from './values.js';
import type { Element } from './xml.js';

export function importCapabilities(root: Element): Recognised {
  const host = root.required('host');
  host.required('topology/cells/cell');
  const cells = host.all('topology/cells/cell');
  const nodes = new Map<number, MachineNode>();
  const cores = new Map<string, number[]>();
  const socketOf = new Map<number, number>();
  // libvirt prints no <memory> for a cell that has none.
  const noMemoryMb = cells.some((cell) => cell.first('memory')) ? 0 : undefined;
  for (const cell of cells) {
    const listed = cell.all('cpus/cpu');
    for (const cpu of listed.filter((each) => each.text('siblings'))) {
      const threads = cpu.cpuset('siblings');
      cores.set(threads.join(), threads);
      if (cpu.text('socket_id')) socketOf.set(cpu.count('id'), cpu.count('socket_id'));
    }
    const memory = cell.first('memory');
    if (nodes.has(cell.count('id'))) throw cell.fault(`number ${cell.count('id')} is listed twice`);
    nodes.set(cell.count('id'), {
      cpus: listed.flatMap((cpu) => cpu.cpuset('id')),
      memoryMb: memory ? Math.floor(memory.kib() / 1024) : noMemoryMb,
      pages: unlessEmpty(
        cell.all('pages').map((pool) => ({ size_kb: pool.kib('size'), total: pool.count() })),
      ),
    });
  }
  const all = rising([...nodes.values()].flatMap((node) => node.cpus));
  // An offline CPU has an id and no more. So has every CPU before libvirt 1.0.2.
  const placed = host.all('topology/cells/cell/cpus/cpu').filter((cpu) => cpu.text('siblings'));
  const online = new Set(placed.length > 0 ? placed.flatMap((cpu) => cpu.cpuset('id')) : all);
  const machine = {
    cpus: rising(online),
    offline: unlessEmpty(all.filter((cpu) => !online.has(cpu))),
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
