// One object in full.
import type { Kind } from '../../model/fleet.js';
import type { Listed } from '../../model/results.js';
import { describeHost } from './host.js';
import { describeList } from './lists.js';
import { facts, paragraphs } from './table.js';
import { describeUse } from './use.js';
import { describePairs, figure, memory } from './words.js';

export function describeObject(kind: Kind, item: Listed): string[] {
  if (kind === 'hosts') return describeHost(item as Listed<'hosts'>);
  if (kind === 'aggregates') return describeAggregate(item as Listed<'aggregates'>);
  if (kind === 'flavors') return describeFlavor(item as Listed<'flavors'>);
  return describeList(kind, [item as Listed<typeof kind>]);
}

function describeAggregate({
  name,
  availability_zone,
  hosts,
  metadata,
  use,
}: Listed<'aggregates'>): string[] {
  return paragraphs(
    facts({
      Aggregate: name,
      Zone: availability_zone,
      Hosts: hosts?.join(', ') || 'none',
      Metadata: describePairs(metadata),
    }),
    describeUse(use.resources),
  );
}

function describeFlavor({
  name,
  vcpus,
  ram,
  disk,
  ephemeral,
  swap,
  extra_specs,
}: Listed<'flavors'>): string[] {
  const gib = (size = 0) => (size > 0 ? `${figure(size)} GiB` : '');
  return facts({
    Flavor: name,
    vCPUs: figure(vcpus),
    Memory: memory(ram),
    Disk: gib(disk),
    Ephemeral: gib(ephemeral),
    Swap: swap ? memory(swap) : '',
    'Extra specs': describePairs(extra_specs),
  });
}
