// A machine's PCI functions, from `lspci -Dnnv` or `virsh nodedev-dumpxml`.
import { compact } from '../../model/values.js';
import { badFile } from '../source.js';
import type { Importer, Recognised } from './findings.js';
import type { PciFunction } from './hardware.js';
import { linesOf, upTo } from './values.js';
import type { Element } from './xml.js';

export const NODEDEV = 'virsh nodedev-dumpxml';

const ADDRESS_DIGITS = { domain: 4, bus: 2, slot: 2, function: 1 };
const HEADING = /^\s*(?:([\da-f]{4,8}):)?([\da-f]{2}:[01][\da-f]\.[0-7])\s+(\S.*:.*)$/i;
/** `[10de:20b5]` after the names, or alone with a single -n. */
const IDS = /(?:\[|^[\da-f]{4}: )([\da-f]{4}):([\da-f]{4})\b/i;

function formatAddress(parts: number[]): string {
  const [domain, bus, slot, func] = Object.values(ADDRESS_DIGITS).map((digits, at) =>
    parts[at]!.toString(16).padStart(digits, '0'),
  );
  return `${domain}:${bus}:${slot}.${func}`;
}

/** libvirt gives the parts as attributes, or in a node device as children. */
export function pciAddressOf(element: Element): string {
  return formatAddress(
    Object.keys(ADDRESS_DIGITS).map((part) => {
      const value = Number(element.text(part) ?? element.first(part)?.text() ?? 0);
      if (Number.isSafeInteger(value) && value >= 0) return value;
      throw element.fault(`needs a number as its ${part}`);
    }),
  );
}

export function importNodeDevice(root: Element): Recognised {
  const capability = (parent: Element | undefined, type: string) =>
    parent?.all('capability').find((each) => each.text('type') === type);
  const [pci, net] = [capability(root, 'pci'), capability(root, 'net')];
  const pciFunctions: PciFunction[] = [];
  const under = /^pci_(\w+)_(\w+)_(\w+)_(\w)$/.exec(root.first('parent')?.text() ?? '');
  if (net && under) {
    const address = formatAddress(under.slice(1).map((digits) => parseInt(digits, 16)));
    pciFunctions.push({ address, interface: net.first('interface')?.text() });
  }
  if (pci) {
    const idOf = (tag: string) =>
      pci.required(tag).text('id')?.toLowerCase().replace(/^0x/, '').padStart(4, '0');
    const [parent, numa] = [capability(pci, 'phys_function')?.first('address'), pci.first('numa')];
    pciFunctions.push({
      address: pciAddressOf(pci),
      vendor_id: idOf('vendor'),
      product_id: idOf('product'),
      device_type: capability(pci, 'virt_functions') ? 'type-PF' : parent ? 'type-VF' : 'type-PCI',
      numa_node: (numa?.text('node') ?? '-1') === '-1' ? undefined : numa!.count('node'),
      parent: parent && pciAddressOf(parent),
    });
  }
  return { format: NODEDEV, pciFunctions };
}

export const importLspci: Importer = (source, warnings) => {
  const entries: { address: string; heading: string; details: string; line: number }[] = [];
  for (const { text, line } of linesOf(source)) {
    const [, domain = '0000', place, heading] = HEADING.exec(text) ?? [];
    if (heading) entries.push({ address: `${domain}:${place}`.toLowerCase(), heading, details: '', line });
    else if (entries.length > 0) entries.at(-1)!.details += `${text}\n`;
  }
  if (entries.length === 0) return undefined;
  if (entries.every(({ details }) => !details.trim()) || /<access denied>/i.test(source.text))
    warnings.add(source.name, 'it may lack NUMA nodes and SR-IOV; run `lspci -Dnnvv` as root');
  const parents = new Map(
    entries.flatMap(({ address, details }) =>
      virtualFunctionsOf(address, details).map((vf) => [vf, address]),
    ),
  );
  const pciFunctions = entries.map(({ address, heading, details, line }) => {
    const [, vendor_id, product_id] = IDS.exec(heading.toLowerCase()) ?? [];
    if (!product_id)
      throw badFile(source, line, 'the device has no vendor and product ids; run `lspci -Dnnvv`');
    const node = /NUMA node:? (\d{1,9})/i.exec(details)?.[1];
    // A virtual function has no memory registers of its own, which lspci marks.
    const isVirtual =
      parents.has(address) || /Virtual Function|Memory at .*\[virtual\]/i.test(`${heading}\n${details}`);
    return compact({
      address,
      vendor_id,
      product_id,
      device_type: /\(SR-IOV\)/i.test(details) ? 'type-PF' : isVirtual ? 'type-VF' : 'type-PCI',
      numa_node: node === undefined ? undefined : Number(node),
      parent: parents.get(address),
    });
  });
  return { format: 'lspci', pciFunctions };
};

/** With -vv, a physical function says how far from it its virtual ones start, and how far apart they are. */
function virtualFunctionsOf(address: string, details: string): string[] {
  const match = /Number of VFs: (\d{1,4})\b.*\s*VF offset: (\d+), stride: (\d+)/i.exec(details);
  const [count = 0, offset = 0, stride = 0] = match?.slice(1).map(Number) ?? [];
  const [domain, bus, slot, func] = address.split(/[:.]/).map((digits) => parseInt(digits, 16));
  return upTo(count).map((at) => {
    const id = ((bus! << 8) | (slot! << 3) | func!) + offset + at * stride;
    return formatAddress([domain!, id >> 8, (id >> 3) & 0x1f, id & 7]);
  });
}
