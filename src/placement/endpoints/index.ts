import { ALLOCATION_ENDPOINTS } from './allocations.js';
import type { Endpoint } from './endpoint.js';
import { INVENTORY_ENDPOINTS } from './inventories.js';
import { NAME_ENDPOINTS } from './names.js';
import { PROVIDER_ENDPOINTS } from './providers.js';
import { USAGE_ENDPOINTS } from './usages.js';

export const ENDPOINTS: readonly Endpoint[] = [
  ...ALLOCATION_ENDPOINTS,
  ...PROVIDER_ENDPOINTS,
  ...INVENTORY_ENDPOINTS,
  ...NAME_ENDPOINTS,
  ...USAGE_ENDPOINTS,
];
