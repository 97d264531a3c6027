// PCI devices: what a flavor asks for by alias, and which of a host's free ones it gets.
import { isDeviceTaken } from '../fleet/charge.js';
import type { HostTable } from '../fleet/host-table.js';
import type { HostNode } from '../fleet/topology.js';
import { quote } from '../model/errors.js';
import type { Device } from '../model/host.js';
import { LIMITS } from '../model/limits.js';
import type { DevicePolicy, PciAlias } from '../model/policy.js';
import { own } from '../model/values.js';
import { didYouMean } from '../model/suggest.js';
import { firstMatching } from './matching.js';
import type { Settings } from './settings.js';

export interface DeviceNeed {
  readonly alias: string;
  readonly count: number;
  readonly policy: DevicePolicy;
  /** A device must be of one of these kinds. */
  readonly kinds: readonly PciAlias[];
}

export function readDeviceNeeds(settings: Settings, aliases: readonly PciAlias[]): DeviceNeed[] {
  const policy = settings
    .agreed('hw:pci_numa_affinity_policy')
    ?.oneOf(['required', 'socket', 'legacy', 'preferred']);
  const setting = settings.ofFlavor('pci_passthrough:alias');
  if (!setting) return [];
  let total = 0;
  return setting.text.split(',').map((part) => {
    const [, alias = '', digits] = /^(.+):\s*(\d+)$/s.exec(part.trim()) ?? [];
    const count = Number(digits);
    if (!(count > 0)) throw setting.invalid('must be aliases with counts, as in gpu:1,nic:2');
    if ((total += count) > LIMITS.devices_per_host)
      throw setting.invalid('asks for more devices than a host can have');
    const kinds = aliases.filter(({ name }) => name === alias.trim());
    return { alias: alias.trim(), count, policy: policy ?? kinds[0]?.numa_policy ?? 'legacy', kinds };
  });
}

/** A guest that names an unknown alias can be adopted, but not placed. */
export function checkAliases(
  needs: readonly DeviceNeed[],
  settings: Settings,
  aliases: readonly PciAlias[],
): void {
  const alias = needs.find(({ kinds }) => kinds.length === 0)?.alias;
  if (alias === undefined) return;
  const hint = didYouMean(
    alias,
    aliases.map(({ name }) => name),
  );
  throw settings.ofFlavor('pci_passthrough:alias')!.invalid(`names the unknown alias ${quote(alias)}${hint}`);
}

export function devicesNeeded(needs: readonly DeviceNeed[] = []): number {
  return needs.reduce((sum, { count }) => sum + count, 0);
}

export function freeDevices(hosts: HostTable, row: number): Device[] {
  const all = hosts.document('devices', row) ?? [];
  const free: Device[] = [];
  // `filter` is several times slower on a frozen list.
  for (let index = 0; index < all.length; index++)
    if (!isDeviceTaken(hosts, row, index)) free.push(all[index]!);
  return free;
}

const hexId = (id: string | undefined) => id?.toLowerCase().replace(/^0x/, '');

export function serves(device: Device, { kinds }: DeviceNeed): boolean {
  const sameId = (wanted?: string, id?: string) =>
    wanted === undefined || wanted === '*' || hexId(wanted) === hexId(id);
  return kinds.some(
    ({ vendor_id, product_id, device_type, tags = {} }) =>
      sameId(vendor_id, device.vendor_id) &&
      sameId(product_id, device.product_id) &&
      // As in Nova, a physical function goes only to a guest that asks for one.
      (device_type === undefined
        ? device.device_type !== 'type-PF'
        : device_type === (device.device_type ?? 'type-PCI')) &&
      Object.entries(tags).every(([key, value]) => own(device.tags, key) === String(value)),
  );
}

/** The host nodes that a guest's cells are on. */
export interface Vicinity {
  readonly chosen: readonly HostNode[];
  readonly all: readonly HostNode[];
}

export function isNear({ numa_node: id }: Device, policy: DevicePolicy, { chosen, all }: Vicinity): boolean {
  if (policy === 'preferred') return true;
  if (id === undefined) return policy === 'legacy';
  const socket = policy === 'socket' ? all.find((node) => node.id === id)?.socket : undefined;
  return chosen.some((node) => node.id === id || (socket !== undefined && node.socket === socket));
}

/** A different device for everything asked for, or undefined. Without a vicinity, any device will do. */
export function chooseDevices(
  free: readonly Device[],
  needs: readonly DeviceNeed[],
  vicinity?: Vicinity,
): string[] | undefined {
  if (devicesNeeded(needs) > free.length) return undefined;
  const distance = (device: Device) => (!vicinity || isNear(device, 'required', vicinity) ? 0 : 1);
  const devices = vicinity ? free.toSorted((a, b) => distance(a) - distance(b)) : free;
  const askers: { need: DeviceNeed; verdicts: (boolean | undefined)[] }[] = [];
  for (const need of needs) {
    const asker = { need, verdicts: new Array<boolean | undefined>(devices.length) };
    for (let count = 0; count < need.count; count++) askers.push(asker);
  }
  // The first devices usually do, so each is looked at only when it is reached.
  const chosen = firstMatching(askers.length, devices.length, (asker, at) => {
    const { need, verdicts } = askers[asker]!;
    const device = devices[at]!;
    return (verdicts[at] ??= serves(device, need) && (!vicinity || isNear(device, need.policy, vicinity)));
  });
  return chosen?.map((index) => devices[index]!.address);
}
