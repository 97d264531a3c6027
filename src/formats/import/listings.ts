// Joins the lists of hosts: OpenStack's `list` and `show`, and CSV files, may each have a part of one host.
import { isDeepStrictEqual } from 'node:util';
import { joinPath, quote } from '../../model/errors.js';
import { own } from '../../model/values.js';
import type { ListedHost, Listing } from './findings.js';
import { shortName } from './host-names.js';
import { groupBy, isObject } from './values.js';
import type { Warn, Warnings } from './warnings.js';

export function joinListings(listings: ListedHost[], warnings: Warnings): Listing[] {
  const keys = new Set(listings.flatMap(({ host }) => Object.keys(host.labels ?? {})));
  for (const [first, second] of groupBy(keys, (key) => key.toLowerCase()).values()) {
    if (second)
      warnings.add(`label ${first}`, `it differs from ${quote(second)} only by case; was one meant?`);
  }
  const byName = groupBy(listings, ({ host }) => host.name);
  const spellings = groupBy(byName.keys(), (name) => name.toLowerCase());
  return Array.from(byName, ([name, same]) => {
    const warn = (message: string) => warnings.add(`host ${name}`, message);
    const folded = name.toLowerCase();
    const [twin = name] = spellings.get(shortName(folded)) ?? spellings.get(folded)!;
    if (twin !== name) warn(`${quote(twin)} is listed too, and counts as another host; was one meant?`);
    const whole = same
      .map(({ host }) => host)
      .reduce((earlier, later) => joined(earlier, later, '', warn) as Listing);
    if (whole.enabled === undefined && same.some(({ namedAs }) => namedAs === 'node')) {
      warn('no file says which hosts are disabled, so it is enabled; add `compute service list`');
    }
    return whole;
  });
}

function joined(earlier: unknown, later: unknown, path: string, warn: Warn): unknown {
  if (isObject(earlier) && isObject(later)) {
    const fields = Object.entries(later).map(([key, value]) => [
      key,
      joined(own(earlier, key), value, joinPath(path, key), warn),
    ]);
    return { ...earlier, ...Object.fromEntries(fields) };
  }
  if (earlier !== undefined && !isDeepStrictEqual(earlier, later)) {
    warn(`the files differ on its ${path}, and the last one counts`);
  }
  return later;
}
