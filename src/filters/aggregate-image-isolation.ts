import { listedValues } from '../fleet/metadata.js';
import { quote } from '../model/errors.js';
import { checkFrom, type ClassFilter } from './filter.js';

export const aggregateImageIsolation: ClassFilter<[key: string, value: string][]> = {
  name: 'AggregateImagePropertiesIsolation',
  of: 'class',
  reads: 'description',
  onRebuild: true,
  preFilter({ parsed }, policy) {
    const namespace = policy.aggregate_image_properties_isolation_namespace;
    const prefix = namespace ? namespace + policy.aggregate_image_properties_isolation_separator : '';
    const properties = Object.entries(parsed.settings.properties).filter(
      ([key, value]) => value !== '' && key.startsWith(prefix),
    );
    return properties.length > 0 ? properties : undefined;
  },
  compile: (properties, hosts) =>
    checkFrom(
      hosts.oncePerMembership((membership) => {
        for (const [key, value] of properties) {
          const allowed = listedValues(membership, key);
          if (allowed.length > 0 && !allowed.includes(value)) {
            return `is kept for images whose ${key} is ${allowed.map(quote).join(' or ')}`;
          }
        }
        return '';
      }),
    ),
};
