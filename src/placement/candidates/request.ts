// The query of GET /allocation_candidates.
import { invalid, quote } from '../../model/errors.js';
import { own } from '../../model/values.js';
import type { ProviderRequest, RequestGroup } from '../../providers/search.js';
import { Query, type Conditions } from '../query.js';

export const DEFAULT_LIMIT = 10_000;
export const HIGHEST_LIMIT = 100_000;
/** The search pauses only between its steps, and the first costs the square of this. */
const MOST_GROUPS = 128;

export interface Group extends RequestGroup {
  readonly aggregates: Conditions;
  readonly inTree: string | undefined;
}

export interface CandidateRequest extends ProviderRequest {
  /** The same for requests that are the same. */
  readonly key: string;
  readonly version: number;
  readonly groups: readonly Group[];
  readonly rootTraits: Conditions;
  readonly limit: number;
}

const OF_REQUEST = { limit: 16, group_policy: 25, root_required: 35, same_subtree: 36 };
const OF_GROUP = { resources: 10, required: 17, member_of: 21, in_tree: 31 };
const GROUP_KEY = /^(resources|required|member_of|in_tree)([\w-]{0,64})$/;

function since(key: string): number | undefined {
  const [, name, suffix] = GROUP_KEY.exec(key) ?? [];
  if (name === undefined) return own(OF_REQUEST, key);
  return Math.max(own(OF_GROUP, name)!, suffix === '' ? 0 : /^[1-9]\d*$/.test(suffix!) ? 25 : 33);
}

export function readCandidateRequest(text: string, version: number): CandidateRequest {
  const query = new Query(text, version, since);
  const [limit] = query.all('limit');
  if (!query.all('limit').every((each) => /^[1-9]\d*$/.test(each)))
    throw invalid('', 'limit must be a whole number from 1 up');
  const [policy] = query.all('group_policy');
  if (!query.all('group_policy').every((each) => each === 'none' || each === 'isolate'))
    throw invalid('', 'group_policy must be none or isolate');
  if (query.all('root_required').length > 1)
    throw invalid('', 'root_required may be given only once', 'query.duplicate_key');
  const rootTraits = query.traits('root_required', false);
  checkConsistent('root_required', rootTraits, 'query.bad_value');

  const suffixes = new Set(query.keys.flatMap((key) => GROUP_KEY.exec(key)?.[2] ?? []));
  if (suffixes.size > MOST_GROUPS)
    throw invalid('', `a query may have at most ${MOST_GROUPS} request groups`);
  const groups = [...suffixes].map((suffix) => ({
    suffix,
    resources: query.amounts(`resources${suffix}`),
    ...query.traits(`required${suffix}`),
    aggregates: query.aggregates(`member_of${suffix}`),
    inTree: query.uuid(`in_tree${suffix}`),
  }));
  const sameSubtree = query.all('same_subtree').map((list) => list.split(',').map((suffix) => suffix.trim()));
  checkGroups(groups, sameSubtree.flat(), version);
  if (policy === undefined && groups.filter(({ suffix }) => suffix !== '').length > 1)
    throw invalid('', 'a query with several suffixed groups needs a group_policy');
  const most = limit === undefined ? DEFAULT_LIMIT : Math.min(Number(limit), HIGHEST_LIMIT);
  return {
    key: `${version}?${text}`,
    version,
    groups,
    sameSubtree,
    isolates: policy === 'isolate',
    rootTraits,
    limit: most,
  };
}

function checkGroups(groups: readonly Group[], inSubtrees: readonly string[], version: number): void {
  const fault = (message: string, reason: string) => invalid('', message, version >= 36 ? reason : undefined);
  const bare = groups.filter(({ resources }) => Object.keys(resources).length === 0);
  if (inSubtrees.includes(''))
    throw fault('same_subtree cannot name the unsuffixed group', 'query.bad_value');
  if (bare.length === groups.length) throw fault('the query asks for no resources', 'query.missing_value');
  for (const { suffix } of bare) {
    if (inSubtrees.includes(suffix)) continue;
    const otherwise = suffix !== '' && version >= 36 ? ', or a place in a same_subtree' : '';
    throw fault(`the group ${quote(suffix)} needs resources${suffix}${otherwise}`, 'query.bad_value');
  }
  const unknown = inSubtrees.find((name) => !groups.some(({ suffix }) => suffix === name));
  if (unknown)
    throw fault(`same_subtree names ${quote(unknown)}, which is no group's suffix`, 'query.bad_value');
  for (const group of groups) checkConsistent(`required${group.suffix}`, group);
}

function checkConsistent(key: string, { required, forbidden }: Conditions, reason?: string): void {
  const both = required.find((anyOf) => anyOf.every((trait) => forbidden.includes(trait)));
  if (both) throw invalid('', `${key} both asks for and forbids ${quote(both.join(', '))}`, reason);
}
