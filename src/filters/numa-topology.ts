import { fitsOn, whyNoFit, type Hardware } from '../numa/fit.js';
import type { GuestFilter } from './filter.js';

export const numaTopology: GuestFilter<Hardware> = {
  name: 'NUMATopologyFilter',
  of: 'guest',
  costly: true,
  preFilter: ({ hardware }) => hardware?.topology && hardware,
  compile: (hardware, hosts) => ({
    passes: (row) => fitsOn(hosts, row, hardware),
    explain: (row) => whyNoFit(hosts, row, hardware.topology!, hardware.devices.length > 0),
  }),
};
