import { Type } from '@sinclair/typebox';
import { quote } from '../model/errors.js';
import { PciAlias } from '../model/policy.js';
import { optional, Strict } from '../model/primitives.js';
import { checked } from './ini-values.js';
import type { Ini, Setting } from './ini.js';
import type { Warn } from './nova-warnings.js';
import { placesOf } from './options.js';

const NovaAlias = Strict({
  ...PciAlias.properties,
  ...optional({
    capability_type: Type.Literal('pci'),
    resource_class: Type.String(),
    traits: Type.String(),
    live_migratable: Type.Union([Type.String(), Type.Boolean()]),
  }),
});
const UNMATCHED = ['resource_class', 'traits', 'live_migratable'] as const;

/** `[pci] alias` may be repeated, and each value is JSON. */
export function readPciAliases(ini: Ini, warn: Warn): PciAlias[] {
  return ini.all(...placesOf('pci_aliases')).flatMap((setting) =>
    objectsOf(ini, setting).flatMap((object) => {
      const given = checked(ini, setting, NovaAlias, object);
      const { capability_type, resource_class, traits, live_migratable, ...alias } = given;
      const unmatched = UNMATCHED.filter((field) => field in given).join(' or ');
      // Without its class or traits, an alias that names no product would match every device.
      const isUsable = alias.product_id !== undefined || (resource_class ?? traits) === undefined;
      if (unmatched) {
        const outcome = isUsable ? 'goes by its other fields' : 'is left out until it has a product_id';
        warn(setting, `cannot match devices by ${unmatched}, so ${quote(alias.name)} ${outcome}`);
      }
      return isUsable ? [{ ...alias, name: alias.name.trim() }] : [];
    }),
  );
}

export function objectsOf(ini: Ini, setting: Setting): unknown[] {
  const text = ini.text(setting);
  try {
    return text === '' ? [] : [JSON.parse(text)].flat();
  } catch (error) {
    throw ini.fault(setting, `not valid JSON: ${(error as SyntaxError).message}`);
  }
}
