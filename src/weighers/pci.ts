import { freeDeviceCount } from '../fleet/host-state.js';
import type { ColumnWeigher } from './weigher.js';

const MOST_COUNTED = 99;

/** Prefers the host with the fewest free devices, which leaves the others for guests that need them. */
export const pci: ColumnWeigher = {
  name: 'PCIWeigher',
  of: 'host',
  reads: 'usage',
  multiplier: 'pci_weight_multiplier',
  scale: 'range',
  compile: (hosts) => (row) => MOST_COUNTED + 1 - Math.min(freeDeviceCount(hosts, row), MOST_COUNTED),
};
