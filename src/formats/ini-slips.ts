// Mistakes that oslo.config passes over in silence.
import { distance } from 'fastest-levenshtein';
import { nearest } from '../model/suggest.js';
import { showPlace, type Place, type Setting } from './ini.js';

/** The place to recommend for each option's name. */
type Homes = ReadonlyMap<string, Place>;

const TYPO_DISTANCE = 2;

/** For a setting that is not read: the option that it misspells, or puts in the wrong section. */
export function misspellings({ name }: Setting, homes: Homes): string[] {
  const closest = nearest(name, homes.keys())!;
  const typo = distance(name.toLowerCase().replaceAll('-', '_'), closest);
  // Short names such as "alias" are a slip away from too many others.
  const isMeant = typo <= Math.min(TYPO_DISTANCE, closest.length / 6);
  return isMeant ? [`is ignored; did you mean ${showPlace(homes.get(closest)!)}?`] : [];
}

/** The options below a setting that an indent has made a part of it. */
export function swallowed({ raw }: Setting, homes: Homes): string[] {
  return Array.from(raw.matchAll(/\n(\w+)\s*[=:]/g), ([, name]) => name!)
    .filter((name) => homes.has(name))
    .map((name) => `takes the indented ${name} below it as part of its own value`);
}
