// The `resources:CLASS` and `trait:NAME` keys, with which a flavor or image speaks to Placement.
import { invalid, quote } from '../model/errors.js';
import { IS_SYMBOL } from '../model/primitives.js';
import type { Amounts } from '../model/provider.js';
import { contradiction, Setting, type Settings } from './settings.js';

// A suffix names a group that one provider must serve.
const KEY = /^(resources|trait)([\w-]{0,64}):(.*)$/s;

export const HYPERTHREADING = 'HW_CPU_HYPERTHREADING';
export const SOCKET_AFFINITY = 'COMPUTE_SOCKET_PCI_NUMA_AFFINITY';

/** Each setting's text is `required` or `forbidden`. */
type TraitSettings = ReadonlyMap<string, Setting>;

export interface PlacementSpecs {
  /** The sums over all groups. */
  readonly amounts: ReadonlyMap<string, { readonly amount: number; readonly setting: Setting }>;
  /** Of the unsuffixed group. */
  readonly traits: TraitSettings;
  /** The others, by suffix. */
  readonly groups: ReadonlyMap<string, { readonly resources: Amounts; readonly traits: TraitSettings }>;
}

export function readPlacementSpecs({ specs, properties }: Settings): PlacementSpecs {
  const amounts = new Map<string, { amount: number; setting: Setting }>();
  const newGroup = () => ({ resources: {} as Record<string, number>, traits: new Map<string, Setting>() });
  const unsuffixed = newGroup();
  const groups = new Map<string, typeof unsuffixed>();
  const sources = [['flavor.extra_specs', specs] as const, ['image.properties', properties] as const];
  for (const [source, values] of sources) {
    for (const [key, text] of Object.entries(values)) {
      const [, kind, suffix = '', name = ''] = KEY.exec(key) ?? [];
      if (kind === undefined || (kind === 'resources' && values === properties)) continue;
      const setting = new Setting(key, text, `${source}.${key}`);
      if (!IS_SYMBOL.test(name)) {
        throw invalid(setting.path, `${quote(name)} must be capital letters, digits and underscores`);
      }
      const groupOfKey = () =>
        suffix === '' || values === properties
          ? unsuffixed
          : (groups.get(suffix) ?? groups.set(suffix, newGroup()).get(suffix)!);
      if (kind === 'resources') {
        const amount = setting.wholeNumber(0);
        amounts.set(name, { amount: (amounts.get(name)?.amount ?? 0) + amount, setting });
        if (amount > 0) groupOfKey().resources[name] = amount;
        continue;
      }
      setting.oneOf(values === specs ? ['required', 'forbidden'] : ['required']);
      const { traits } = groupOfKey();
      const earlier = traits.get(name);
      if (earlier && earlier.text !== text) throw contradiction(setting, earlier);
      traits.set(name, setting);
    }
  }
  return { amounts, traits: unsuffixed.traits, groups };
}
