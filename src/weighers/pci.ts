import { usageWeigher } from './weigher.js';

/** The value of a host with no free device. Each takes one off, down to 1. */
const NONE_FREE = 100;

/** Prefers the host with the fewest free devices, which leaves the others for guests that need them. */
export const pci = usageWeigher(
  { name: 'PCIWeigher', multiplier: 'pci_weight_multiplier', scale: 'range' },
  ({ facts, usage }) => ({
    start: (row) => NONE_FREE - facts.deviceCount[row]!,
    sign: 1,
    used: usage.devicesTaken,
    least: 1,
  }),
);
