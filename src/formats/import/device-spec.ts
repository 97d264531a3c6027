// nova.conf's `[pci] device_spec`, which chooses the PCI functions that guests may have, and tags them.
import { Type } from '@sinclair/typebox';
import { unlessEmpty } from '../../fleet/host-form.js';
import { quote } from '../../model/errors.js';
import type { Device } from '../../model/host.js';
import { optional, Strict } from '../../model/primitives.js';
import { compact, compareText } from '../../model/values.js';
import { checked } from '../ini-values.js';
import type { Ini, Setting } from '../ini.js';
import { objectsOf } from '../pci-aliases.js';
import type { PciFunction } from './hardware.js';
import { groupBy } from './values.js';
import type { Warn } from './warnings.js';

const Text = Type.String();
const Entry = Type.Object(
  optional({
    vendor_id: Text,
    product_id: Text,
    devname: Text,
    address: Type.Union([Text, Strict(optional({ domain: Text, bus: Text, slot: Text, function: Text }))]),
  }),
);

export interface DeviceSpec {
  /** The line of the file, for messages. */
  line: number;
  /** For the vendor and the product. */
  ids: RegExp[];
  /** For the domain, bus, slot and function. */
  address: RegExp[];
  /** It names one function, and so the virtual functions of that too. */
  isSingle: boolean;
  devname?: string;
  tags?: Record<string, string>;
}

export function readDeviceSpecs(ini: Ini, setting: Setting): DeviceSpec[] {
  const hex = (text = '') => {
    const digits = /^(?:\*?|(?:0x)?([\da-f]{1,8}))$/i.exec(text.trim());
    if (!digits) throw ini.fault(setting, `${quote(text)} is neither a hexadecimal number nor *`);
    return digits[1] === undefined ? /^/ : new RegExp(`^0*${parseInt(digits[1], 16).toString(16)}$`);
  };
  const pattern = (text = '') => {
    try {
      return new RegExp(`^(?:${text})`);
    } catch {
      throw ini.fault(setting, `${quote(text)} is not a regular expression`);
    }
  };
  return objectsOf(ini, setting).map((object) => {
    const { vendor_id, product_id, devname, address = '', ...rest } = checked(ini, setting, Entry, object);
    if (devname && address) throw ini.fault(setting, 'give an address or a devname, not both');
    const parts =
      typeof address === 'string'
        ? globParts(address)
        : [address.domain, address.bus, address.slot, address.function];
    if (parts.length > 4) throw ini.fault(setting, 'write an address as 0000:3b:00.0, with * for any part');
    return {
      line: setting.line,
      ids: [vendor_id, product_id].map(hex),
      address: parts.map(typeof address === 'string' ? hex : pattern),
      isSingle: parts.every((part) => /^[\da-f]+$/i.test(part ?? '')),
      devname,
      tags: unlessEmpty(Object.fromEntries(Object.entries(rest).map(([key, value]) => [key, String(value)]))),
    };
  });
}

/** What an address leaves out, from the left or after the point, matches anything. */
function globParts(address: string): string[] {
  const [place, ...func] = address.split('.');
  const parts = place!.split(':');
  return [...['', ''].slice(parts.length - 1), ...parts, func.join('.')];
}

/** The functions that an entry matches. As in Nova, the first such entry gives the tags. */
export function devicesOf(found: PciFunction[], specs: DeviceSpec[], warn: Warn): Device[] {
  if (found.length === 0 || specs.length === 0) {
    if (specs.length > 0) warn("nova.conf's device_spec needs the machine's devices; add `lspci -Dnnvv`");
    if (found.length > 0) warn('no nova.conf has a [pci] device_spec, so no device is offered to guests');
    return [];
  }
  const functions = Array.from(groupBy(found, ({ address }) => address).values(), (same) => join(same, warn));
  const matches = (spec: DeviceSpec, { address, parent, vendor_id, product_id }: PciFunction) => {
    const isNamed = (some: string) =>
      spec.devname
        ? functions.some((each) => each.address === some && each.interface === spec.devname)
        : some.split(/[:.]/).every((part, at) => spec.address[at]!.test(part));
    const takesParent = parent !== undefined && (spec.isSingle || spec.devname !== undefined);
    return (
      [vendor_id, product_id].every((id, at) => id !== undefined && spec.ids[at]!.test(id)) &&
      (isNamed(address) || (takesParent && isNamed(parent)))
    );
  };
  for (const spec of specs.filter((spec) => !functions.some((each) => matches(spec, each)))) {
    const advice = spec.devname
      ? `; only \`virsh nodedev-dumpxml\` of its net device names an interface`
      : '';
    warn(`the device_spec on line ${spec.line} of nova.conf matches no device${advice}`);
  }
  const hasOrphans = functions.some(({ device_type, parent }) => device_type === 'type-VF' && !parent);
  if (hasOrphans && specs.some(({ isSingle }) => isSingle))
    warn('no file says whose its virtual functions are, so device_spec may miss them; add `lspci -Dnnvv`');
  return functions
    .sort((a, b) => compareText(a.address, b.address))
    .flatMap((each) => {
      const spec = specs.find((spec) => matches(spec, each));
      const { parent, interface: name, ...device } = each;
      return spec ? [compact({ ...device, tags: spec.tags })] : [];
    });
}

/** One function from all that is said of it. */
function join(same: PciFunction[], warn: Warn): PciFunction {
  for (const field of ['vendor_id', 'product_id', 'device_type', 'numa_node'] as const) {
    if (new Set(same.flatMap((each) => each[field] ?? [])).size > 1)
      warn(`the files differ on the ${field} of device ${same[0]!.address}; the last counts`);
  }
  return same.reduce((earlier, later) => ({ ...earlier, ...compact(later) }));
}
