import { quote } from '../model/errors.js';
import { checkFrom, type ClassFilter } from './filter.js';

export const availabilityZone: ClassFilter<{ wanted: string; fallback: string }> = {
  name: 'AvailabilityZoneFilter',
  of: 'class',
  reads: 'description',
  preFilter: ({ zone }, policy) =>
    zone === undefined ? undefined : { wanted: zone, fallback: policy.default_availability_zone },
  compile: ({ wanted, fallback }, hosts) =>
    checkFrom(
      hosts.oncePerMembership(({ zone = fallback }) =>
        zone === wanted ? '' : `is in zone ${quote(zone)}, not ${quote(wanted)}`,
      ),
    ),
};
