import { freeDeviceCount } from '../fleet/host-state.js';
import { quote } from '../model/errors.js';
import { chooseDevices, devicesNeeded, freeDevices, serves, type DeviceNeed } from '../numa/devices.js';
import type { GuestFilter } from './filter.js';

/** Whether the devices are also near the guest's nodes is NUMATopologyFilter's question. */
export const pciPassthrough: GuestFilter<readonly DeviceNeed[]> = {
  name: 'PciPassthroughFilter',
  of: 'guest',
  costly: true,
  preFilter: ({ parsed: { devices } }) => (devices.length > 0 ? devices : undefined),
  compile(needs, hosts) {
    const total = devicesNeeded(needs);
    return {
      passes: (row) =>
        freeDeviceCount(hosts, row) >= total && chooseDevices(freeDevices(hosts, row), needs) !== undefined,
      explain(row) {
        const free = freeDevices(hosts, row);
        const counts = needs.map((need) => {
          const matching = free.filter((device) => serves(device, need)).length;
          return `${matching} for ${quote(need.alias)} (needs ${need.count})`;
        });
        return `has too few free devices: ${counts.join(', ')}`;
      },
    };
  },
};
