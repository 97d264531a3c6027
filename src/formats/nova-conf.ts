import { compact } from '../model/values.js';
import { checked, readValue, readWeights } from './ini-values.js';
import { placeOf, showPlace, type Ini } from './ini.js';
import { readCostFunctions } from './least-cost.js';
import { checkSettings, type Warn } from './nova-warnings.js';
import { OPTION_NAMES, Options, placesOf, type OptionName } from './options.js';
import { readPciAliases } from './pci-aliases.js';
import { located } from './source.js';

/** The scheduling options of a nova.conf of any age, with those of `over` laid over them. */
export function readNovaOptions(ini: Ini, over: Options): { options: Options; warnings: string[] } {
  const notes: { at: number; message: string }[] = [];
  const warn: Warn = (setting, problem) => {
    const message = located(setting.source, setting.line, `${showPlace(placeOf(setting))} ${problem}`);
    notes.push({ at: ini.settings.indexOf(setting), message });
  };
  const read: Options = compact(
    Object.fromEntries(OPTION_NAMES.map((name) => [name, readOption(ini, name, warn)])),
  );
  const options = { ...read, ...over, pci_aliases: [...read.pci_aliases!, ...(over.pci_aliases ?? [])] };
  checkSettings(ini, options, warn);
  return { options, warnings: notes.sort((a, b) => a.at - b.at).map(({ message }) => message) };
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
