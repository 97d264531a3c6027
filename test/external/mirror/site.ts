// What an operator of the small cloud has at hand: a clouds.yaml, and the files of its NUMA hosts.
import { mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { parse, stringify } from 'yaml';

/** As in openstack/parts/fleet.py. */
const MEMORY_GIB = { numa1: 128, numa2: 192 };
const PAGES = { 2048: 8192, 1048576: 8 };
const CPU_SETS = '[compute]\ncpu_shared_set = 2-7,18-23\ncpu_dedicated_set = 8-15,24-31\n';

/** The cloud `prod` signs in with an application credential. */
export function writeSite(folder, cloud, settings = {}) {
  const { billet } = parse(readFileSync(cloud.cloudsYaml, 'utf8')).clouds;
  writeFileSync(join(folder, 'clouds.yaml'), stringify({ clouds: { prod: { ...billet, ...settings } } }));
  for (const [host, gib] of Object.entries(MEMORY_GIB)) {
    mkdirSync(join(folder, 'hosts', host), { recursive: true });
    writeFileSync(join(folder, 'hosts', host, 'capabilities.xml'), capabilities(gib));
    writeFileSync(join(folder, 'hosts', host, 'nova.conf'), CPU_SETS);
  }
  return { secret: billet.auth.application_credential_secret };
}

function capabilities(gib) {
  const kib = (gib / 2) * 2 ** 20;
  const hugeKib = Object.entries(PAGES).reduce((sum, [size, count]) => sum + size * count, 0);
  const pages = Object.entries({ 4: (kib - hugeKib) / 4, ...PAGES }).map(
    ([size, count]) => `<pages unit='KiB' size='${size}'>${count}</pages>`,
  );
  const cells = [0, 1].map((node) => {
    const cpus = Array.from({ length: 16 }, (_, at) => {
      const id = node * 16 + at;
      return `<cpu id='${id}' socket_id='${node}' core_id='${at >> 1}' siblings='${id & ~1}-${id | 1}'/>`;
    });
    return `<cell id='${node}'><memory unit='KiB'>${kib}</memory>${pages.join('')}<cpus num='16'>${cpus.join('')}</cpus></cell>`;
  });
  return `<capabilities><host><cpu><arch>x86_64</arch></cpu><topology><cells num='2'>${cells.join('')}</cells></topology></host></capabilities>`;
}
