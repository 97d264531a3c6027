// A flavor's request groups, and how much of them the host's own columns can settle.
import type { Providers } from '../fleet/providers.js';
import { quote } from '../model/errors.js';
import { IS_SYMBOL } from '../model/primitives.js';
import { remainder, type Amounts } from '../model/provider.js';
import type { PlacementSpecs } from '../numa/placement-specs.js';
import type { Settings } from '../numa/settings.js';
import type { ProviderRequest, RequestGroup } from './search.js';

// Nova's flavors cannot say these two, which only its ports and Placement's other clients ask for.
const ANY_TRAIT = /^billet:any_trait([\w-]{0,64})$/;
const SAME_SUBTREE = 'billet:same_subtree';

/** `A,B;C,D` is two lists. */
const listsIn = (text: string) => text.split(';').map((list) => list.split(',').map((word) => word.trim()));

export interface Traits {
  readonly required: readonly string[];
  readonly forbidden: readonly string[];
}

/** The unsuffixed group comes first. It has no resources yet, since those depend on the guest's size. */
export function readGroups(settings: Settings, placement: PlacementSpecs, traits: Traits): ProviderRequest {
  const anyOf = new Map<string, string[][]>();
  for (const key in settings.specs) {
    const [suffix, setting] = [ANY_TRAIT.exec(key)?.[1], settings.ofFlavor(key)];
    if (suffix === undefined || !setting) continue;
    const lists = listsIn(setting.text);
    if (!lists.flat().every((trait) => IS_SYMBOL.test(trait)))
      throw setting.invalid('must be lists of traits, as in A,B;C,D');
    anyOf.set(suffix, lists);
  }
  const suffixes = [...new Set(['', ...placement.groups.keys(), ...anyOf.keys()])].sort();
  const groups = suffixes.map((suffix): RequestGroup => {
    const { resources = {}, traits: stated = [] } = placement.groups.get(suffix) ?? {};
    const those = (word: string) =>
      [...stated].flatMap(([trait, { text }]) => (text === word ? [trait] : []));
    const { required, forbidden } =
      suffix === '' ? traits : { required: those('required'), forbidden: those('forbidden') };
    const lists = [...required.map((trait) => [trait]), ...(anyOf.get(suffix) ?? [])];
    return { suffix, resources, required: lists, forbidden };
  });

  const subtrees = settings.ofFlavor(SAME_SUBTREE);
  const sameSubtree = subtrees ? listsIn(subtrees.text) : [];
  const unknown = sameSubtree.flat().find((suffix) => suffix === '' || !suffixes.includes(suffix));
  if (unknown !== undefined)
    throw subtrees!.invalid(`names ${quote(unknown)}, which is the suffix of no group`);
  return { groups, isolates: settings.specs.group_policy === 'isolate', sameSubtree };
}

/** The traits that the host itself must have and lack, whatever else the guest draws on. */
export function traitsOfHost({ groups }: ProviderRequest, { amounts }: PlacementSpecs, providers: Providers) {
  const required = new Set<string>();
  const forbidden = new Set<string>();
  for (const group of groups) {
    const isSuffixed = group.suffix !== '';
    // Every flavor has memory, and it is in the unsuffixed group unless a `resources` key says otherwise.
    const classes = isSuffixed ? Object.keys(group.resources) : amounts.has('MEMORY_MB') ? [] : ['MEMORY_MB'];
    const takesHost = providers.areNone && !isSuffixed;
    const isOnHost = takesHost || classes.some((resource) => !providers.classes.has(resource));
    for (const [trait, other] of group.required)
      if (other === undefined && (!providers.traits.has(trait!) || (isOnHost && isSuffixed)))
        required.add(trait!);
    if (isOnHost) for (const trait of group.forbidden) forbidden.add(trait);
  }
  return { required: [...required].sort(), forbidden: [...forbidden].sort() };
}

/** Undefined if only the host can serve a guest of these `resources`, and `ofHost` says all about its traits. */
export function requestBeyondHost(
  request: ProviderRequest,
  resources: Amounts,
  ofHost: Traits,
  providers: Providers,
): ProviderRequest | undefined {
  const { groups } = request;
  const { required, forbidden } = groups[0]!;
  const isHostEnough =
    groups.length === 1 &&
    required.length === ofHost.required.length &&
    forbidden.length === ofHost.forbidden.length &&
    (providers.size === 0 || !Object.keys(resources).some((resource) => providers.classes.has(resource)));
  if (isHostEnough) return undefined;
  const suffixed = groups.slice(1);
  const rest = remainder(
    resources,
    suffixed.map((group) => group.resources),
  );
  return { ...request, groups: [{ ...groups[0]!, resources: rest }, ...suffixed] };
}
