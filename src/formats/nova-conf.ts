import { compact } from '../model/primitives.js';
import { checked, readValue, readWeights } from './ini-values.js';
import { placeOf, showPlace, type Ini } from './ini.js';
import { readCostFunctions } from './least-cost.js';
import { checkSettings, type Warn } from './nova-warnings.js';
import { OPTION_NAMES, Options, placesOf, type OptionName } from './options.js';
import { readPciAliases } from './pci-aliases.js';
import { located } from './source.js';

/** The scheduling options of a nova.conf of any age. */
export function readNovaOptions(ini: Ini): { options: Options; warnings: string[] } {
  const notes: { line: number; message: string }[] = [];
  const warn: Warn = (setting, problem) =>
    notes.push({ line: setting.line, message: `${showPlace(placeOf(setting))} ${problem}` });
  const options: Options = compact(
    Object.fromEntries(OPTION_NAMES.map((name) => [name, readOption(ini, name, warn)])),
  );
  checkSettings(ini, options, warn);
  notes.sort((a, b) => a.line - b.line);
  return { options, warnings: notes.map(({ line, message }) => located(ini.source, line, message)) };
}

function readOption(ini: Ini, name: OptionName, warn: Warn): unknown {
  if (name === 'least_cost_functions') return readCostFunctions(ini);
  if (name === 'pci_aliases') return readPciAliases(ini, warn);
  const setting = ini.last(...placesOf(name));
  if (!setting) return undefined;
  if (name !== 'locality_tiers') return readValue(ini, setting, Options.properties[name]);
  const tiers = Array.from(readWeights(ini, setting), ([key, weight]) => ({ key, weight }));
  return checked(ini, setting, Options.properties[name], tiers);
}
