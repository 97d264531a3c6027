// The vHost sheet of RVTools, saved as CSV: the ESXi hosts of a vCenter.
import { compact } from '../../model/values.js';
import { HYPERTHREADING } from '../../numa/placement-specs.js';
import { foldTitle, topRows } from '../csv.js';
import type { Importer } from './findings.js';
import { hostRows } from './host-rows.js';
import { groupBy } from './values.js';

const [NAME, CORES, MEMORY] = ['host', '#_cores', '#_memory'];
const LABELS = ['datacenter', 'cluster'];

export const importRvTools: Importer = (source, warnings) => {
  const header = topRows(source).find(({ cells }) =>
    [NAME, CORES, MEMORY].every((title) => cells.map(foldTitle).includes(title)),
  );
  if (!header) return undefined;
  const at = (title: string) => header.cells.map(foldTitle).indexOf(title);
  if (at('ht_active') < 0)
    warnings.add(source.name, 'with no column "HT Active", each core counts as one CPU');

  const rows = hostRows(source, header, at(NAME), [at(CORES), at(MEMORY)], warnings);
  const hosts = rows.map((row) => {
    const threads = row.flag(at('ht_active')) ? 2 : 1;
    const cores = row.number(at(CORES), { isWhole: true });
    const memoryMb = row.number(at(MEMORY), { isWhole: true, unitMib: 1 });
    const isInMaintenance = row.flag(at('in_maintenance_mode'));
    const host = compact({
      name: row.name,
      enabled: isInMaintenance === undefined ? undefined : !isInMaintenance,
      disabled_reason: isInMaintenance ? 'in maintenance mode' : undefined,
      inventory: {
        VCPU: compact({ total: cores && cores * threads }),
        MEMORY_MB: compact({ total: memoryMb }),
      },
      traits: threads > 1 ? [HYPERTHREADING] : undefined,
      labels: Object.fromEntries(
        LABELS.flatMap((key) => (row.text(at(key)) ? [[key, row.text(at(key))!]] : [])),
      ),
    });
    return { host, isInUse: Number(row.text(at('#_vms'))) > 0 };
  });

  // A cluster's name is its own only within a datacenter.
  const aggregates = [...groupBy(hosts, ({ host }) => host.labels.cluster)].flatMap(([cluster, members]) => {
    const sites = cluster === undefined ? [] : [...groupBy(members, ({ host }) => host.labels.datacenter)];
    return sites.map(([datacenter, here]) => ({
      name: sites.length > 1 && datacenter ? `${datacenter}/${cluster}` : cluster!,
      hosts: here.map(({ host }) => host.name),
    }));
  });
  return { format: 'hosts from RVTools', hosts, aggregates };
};
