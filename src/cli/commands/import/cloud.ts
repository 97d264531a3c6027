// `billet import --os-cloud`. The cloud's word counts, and files add what no API gives.
import type { Imported } from '../../../formats/import/assemble.js';
import type { ImportOptions } from '../../../formats/import/findings.js';
import { importFiles } from '../../../formats/import/index.js';
import { KINDS } from '../../../model/fleet.js';
import type { Adoption } from '../../../model/placement.js';
import { compact, pick } from '../../../model/values.js';
import { readCloud } from '../../support/cloud.js';
import { describeIds } from '../../views/words.js';

export async function importCloud(
  name: string,
  files: string[],
  options: ImportOptions & { local?: boolean },
): Promise<Imported & { warnings: string[] }> {
  const cloud = await readCloud(name);
  const hosts = cloud.fleet.hosts!.map(({ supported_instances, ...host }) => ({
    host,
    namedAs: 'node' as const,
  }));
  const imported = await importFiles(files, options, [{ file: name, format: 'a cloud', hosts }]);

  const lists = KINDS.map((kind) => {
    const objects = new Map<string, object>(
      (imported.fleet[kind] ?? []).map((object) => [object.name, object]),
    );
    for (const object of cloud.fleet[kind] ?? []) {
      const filed = objects.get(object.name) ?? {};
      objects.set(object.name, {
        ...filed,
        ...object,
        ...pick(filed as Record<string, unknown>, ['supported_instances']),
      });
    }
    return [kind, [...objects.values()]] as const;
  });
  const domains = new Map(imported.guests.map((guest) => [guest.instance, guest]));
  const guests = cloud.guests.map(({ move, availability_zone: zone, ...guest }): Adoption => {
    const domain = domains.get(guest.instance);
    const hardware = domain?.host === guest.host && pick(domain, ['devices', 'emulator_cpus', 'idle_cpus']);
    return compact({ ...guest, availability_zone: zone || undefined, ...hardware });
  });
  const moving = cloud.guests.filter(({ move }) => move).map(({ instance }) => instance);
  const doubts =
    moving.length > 0 ? [`${describeIds(moving)}: moving; only the claim on the source is recorded`] : [];
  const fleet = Object.fromEntries(lists.filter(([, list]) => list.length > 0));
  return { ...imported, fleet, guests, warnings: [...imported.warnings, ...doubts] };
}
