// Decides which host each file is of, since lscpu, Placement and libvirt do not say.
import { basename } from 'node:path';
import { invalid, quote } from '../../model/errors.js';
import type { Listing, Reading } from './findings.js';
import { hostFinder, shortName } from './host-names.js';
import { NODEDEV } from './pci.js';
import { groupBy } from './values.js';
import type { Warnings } from './warnings.js';

/** The readings, with an owner for each that describes one host. A nova.conf with none is of every host. */
export function withOwners(
  readings: Reading[],
  listed: Listing[],
  name: string | undefined,
  warnings: Warnings,
) {
  const find = hostFinder(listed);
  const stemOf = ({ file }: Reading) => shortName(basename(file)) || basename(file);
  const needsOwner = ({ machine, provider, memberOf, pciFunctions }: Reading) =>
    Boolean(machine ?? provider ?? memberOf ?? pciFunctions);
  const loose = readings.filter((reading) => needsOwner(reading) && reading.owner === undefined);
  const unmatched = loose.filter((reading) => !find(stemOf(reading)));
  // One host has only one file of a format, but a document for each of its devices.
  const formats = unmatched.map(({ format }) => format).filter((format) => format !== NODEDEV);
  const areSeveral = new Set(formats).size < formats.length;

  const guessOwner = (reading: Reading): string => {
    const isOfOnlyHost = listed.length === 1 && !areSeveral;
    const owner = isOfOnlyHost ? listed[0]!.name : stemOf(areSeveral ? reading : unmatched[0]!);
    const isOwnName = !isOfOnlyHost && owner === stemOf(reading);
    const choice = isOwnName ? 'the host is named after the file' : `it is taken to be of ${quote(owner)}`;
    warnings.add(reading.file, `no host is named, so ${choice}; give --name, or a folder for each host`);
    return owner;
  };
  const owned = readings.map((reading): Reading => {
    const { conf, domain } = reading;
    const stated = reading.owner ?? (conf ? undefined : name);
    if (stated !== undefined) return { ...reading, owner: find(stated) ?? stated };
    return domain || !needsOwner(reading)
      ? reading
      : { ...reading, owner: find(stemOf(reading)) ?? guessOwner(reading) };
  });
  const providers = owned.filter(({ provider }) => provider);
  for (const [first, second] of groupBy(providers, ({ owner, format }) => `${format}/${owner}`).values()) {
    if (second)
      throw invalid(second.file, `${first!.file} has the ${second.format} of ${quote(second.owner!)} too`);
  }
  const described = new Set(owned.filter(needsOwner).map(({ owner }) => owner));
  return owned.map((reading) => {
    const stem = stemOf(reading);
    if (!reading.conf || reading.owner !== undefined || stem === 'nova') return reading;
    return { ...reading, owner: find(stem) ?? (described.has(stem) ? stem : undefined) };
  });
}
