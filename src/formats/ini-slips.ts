// Mistakes that oslo.config passes over in silence.
import { slipFor } from '../model/suggest.js';
import { showPlace, type Place, type Setting } from './ini.js';

/** The place to recommend for each option's name. */
type Homes = ReadonlyMap<string, Place>;

/** For a setting that is not read: the option that it misspells, or puts in the wrong section. */
export function misspellings({ name }: Setting, homes: Homes): string[] {
  const meant = slipFor(name.replaceAll('-', '_'), homes.keys());
  return meant ? [`is ignored; did you mean ${showPlace(homes.get(meant)!)}?`] : [];
}

/** The options below a setting that an indent has made a part of it. */
export function swallowed({ raw }: Setting, homes: Homes): string[] {
  return Array.from(raw.matchAll(/\n(\w+)\s*[=:]/g), ([, name]) => name!)
    .filter((name) => homes.has(name))
    .map((name) => `takes the indented ${name} below it as part of its own value`);
}
