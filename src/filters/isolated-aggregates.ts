import { checkFrom, type ClassFilter } from './filter.js';

const TRAIT_KEY = 'trait:';

/** An aggregate with `trait:X=required` takes only guests that require X. */
export const isolatedAggregates: ClassFilter<readonly string[]> = {
  name: 'isolated_aggregates',
  of: 'class',
  reads: 'description',
  onRebuild: true,
  preFilter: ({ parsed }) => parsed.admittingTraits,
  compile: (required, hosts) =>
    checkFrom(
      hosts.oncePerMembership(({ metadata }) => {
        const missing = Object.keys(metadata)
          .filter((key) => key.startsWith(TRAIT_KEY) && metadata[key]!.includes('required'))
          .map((key) => key.slice(TRAIT_KEY.length))
          .find((trait) => !required.includes(trait));
        return missing === undefined ? '' : `is kept for guests that require ${missing}`;
      }),
    ),
};
