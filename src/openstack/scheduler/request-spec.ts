// Nova's RequestSpec in billet's terms. Groups, images and cells go by their UUIDs.
import { formatCpuset } from '../../model/cpuset.js';
import type { InlineFlavor, InlineImage, ServerGroup } from '../../model/fleet.js';
import type { Adoption } from '../../model/placement.js';
import { compact } from '../../model/values.js';
import type { Directions, Hints, RequestSpec } from '../../model/request.js';
import type { NovaSpec, Placed } from './messages.js';

/** What the guest is, and what binds it for life. */
export function guestOf(spec: NovaSpec): RequestSpec & { flavor: InlineFlavor } {
  const { name, vcpus, memory_mb, root_gb, ephemeral_gb, swap, extra_specs } = spec.flavor;
  return compact({
    flavor: compact({
      name,
      vcpus,
      ram: memory_mb,
      disk: root_gb,
      ephemeral: ephemeral_gb,
      swap,
      extra_specs,
    }),
    image: imageOf(spec.image),
    boot_from_volume: spec.is_bfv,
    project: spec.project_id,
    availability_zone: spec.availability_zone || undefined,
    group: spec.instance_group?.uuid,
    hints: hintsOf(spec.scheduler_hints),
  });
}

/** Where this one placement may go. */
export function directionsOf({
  ignore_hosts,
  force_hosts,
  force_nodes,
  requested_destination,
}: NovaSpec): Directions {
  const { cell, ...named } = requested_destination ?? {};
  const destination = compact({ ...named, cell: cell?.uuid });
  const isDirected = (destination.host ?? destination.node ?? destination.cell) !== undefined;
  return compact({
    ignore_hosts,
    force_hosts,
    force_nodes,
    destination: isDirected ? destination : undefined,
  });
}

export function groupOf({ instance_group: group }: NovaSpec): ServerGroup | undefined {
  if (!group) return undefined;
  const most = group._rules?.max_server_per_host;
  const rules = most === undefined ? undefined : { max_server_per_host: Number(most) };
  return compact({ name: group.uuid, policy: group.policy, rules });
}

/** The cells and pins that Nova's scheduler expects. The compute host has the last word, which the mirror brings. */
export function hardwareOf({ numa_topology }: Placed): Pick<Adoption, 'numa' | 'emulator_cpus'> {
  if (!numa_topology) return {};
  const numa = numa_topology.cells.map(({ id, memory, pagesize = 0, cpu_pinning_raw: pins }) =>
    compact({
      host_node: id,
      memory_mb: memory,
      page_size_kb: pagesize > 0 ? pagesize : undefined, // Below 0 it stands for small, large or any.
      pinning: pins && Object.entries(pins).map(([vcpu, cpu]): [number, number] => [Number(vcpu), cpu]),
    }),
  );
  const emulator = numa_topology.cells.flatMap((cell) => cell.cpuset_reserved ?? []);
  return { numa, ...(emulator.length > 0 && { emulator_cpus: formatCpuset(emulator) }) };
}

const unlessEmpty = <T extends object>(value: T) => (Object.keys(value).length > 0 ? value : undefined);

function imageOf({ id, disk_format, properties = {} }: NovaSpec['image'] = {}): InlineImage | undefined {
  const stated = unlessEmpty(Object.fromEntries(Object.entries(properties).flatMap(asGlanceHasIt)));
  return unlessEmpty(
    compact({ name: id || undefined, disk_format: disk_format || undefined, properties: stated }),
  );
}

/** Nova has gathered the numbered properties and the traits into lists. Its other lists, of disks, choose no host. */
function asGlanceHasIt([key, value]: [string, unknown]): [string, string][] {
  if (value === null) return [];
  if (!Array.isArray(value)) return typeof value === 'object' ? [] : [[key, `${value as string}`]];
  if (key === 'traits_required') return value.map((trait) => [`trait:${trait}`, 'required']);
  if (key === 'hw_numa_cpus' || key === 'hw_numa_mem')
    return value.map((each, at) => [`${key}.${at}`, `${each}`]);
  return [];
}

/** Nova keeps each hint as a list, though it reads only the first of most. */
function hintsOf(hints: NovaSpec['scheduler_hints'] = {}): Hints | undefined {
  const { same_host, different_host, query, build_near_host_ip, cidr, group, _nova_check_type, ...others } =
    hints;
  const custom = Object.fromEntries(Object.entries(others).map(([key, values]) => [key, values.join()]));
  return unlessEmpty(
    compact({
      same_host,
      different_host,
      query: query?.[0] || undefined,
      build_near_host_ip: build_near_host_ip?.[0] || undefined,
      cidr: cidr?.[0] || undefined,
      custom: unlessEmpty(custom),
    }),
  );
}
