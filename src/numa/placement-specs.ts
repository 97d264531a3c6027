// The `resources:CLASS` and `trait:NAME` keys, with which a flavor or image speaks to Placement.
import { invalid, quote } from '../model/errors.js';
import { SYMBOL } from '../model/primitives.js';
import { contradiction, Setting, type Settings } from './settings.js';

// A suffix names a group that one provider must serve. A host is one provider, so groups simply add up.
const KEY = /^(resources|trait)[\w-]{0,64}:(.*)$/s;
const IS_SYMBOL = new RegExp(SYMBOL);

export const HYPERTHREADING = 'HW_CPU_HYPERTHREADING';
export const SOCKET_AFFINITY = 'COMPUTE_SOCKET_PCI_NUMA_AFFINITY';

export interface PlacementSpecs {
  readonly amounts: ReadonlyMap<string, { readonly amount: number; readonly setting: Setting }>;
  /** Each setting's text is `required` or `forbidden`. */
  readonly traits: ReadonlyMap<string, Setting>;
}

export function readPlacementSpecs({ specs, properties }: Settings): PlacementSpecs {
  const amounts = new Map<string, { amount: number; setting: Setting }>();
  const traits = new Map<string, Setting>();
  const sources = [['flavor.extra_specs', specs] as const, ['image.properties', properties] as const];
  for (const [source, values] of sources) {
    for (const [key, text] of Object.entries(values)) {
      const [, kind, name = ''] = KEY.exec(key) ?? [];
      if (kind === undefined || (kind === 'resources' && values === properties)) continue;
      const setting = new Setting(key, text, `${source}.${key}`);
      if (!IS_SYMBOL.test(name)) {
        throw invalid(setting.path, `${quote(name)} must be capital letters, digits and underscores`);
      }
      if (kind === 'resources') {
        amounts.set(name, { amount: (amounts.get(name)?.amount ?? 0) + setting.wholeNumber(0), setting });
        continue;
      }
      setting.oneOf(values === specs ? ['required', 'forbidden'] : ['required']);
      const earlier = traits.get(name);
      if (earlier && earlier.text !== text) throw contradiction(setting, earlier);
      traits.set(name, setting);
    }
  }
  return { amounts, traits };
}
