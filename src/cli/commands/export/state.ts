// A daemon's whole state at one revision. Its pages are of different revisions, so the changes made meanwhile are
// played over them.
import { isDeepStrictEqual } from 'node:util';
import type { Client } from '../../../client/index.js';
import {
  keyOfObject,
  KIND_DESCRIPTORS,
  KINDS,
  type Flavor,
  type Image,
  type Kind,
} from '../../../model/fleet.js';
import type { Allocation } from '../../../model/placement.js';
import { compact, compareText, pick } from '../../../model/values.js';
import { guestStateOf, SYNCED, type FleetFile, type Site, type Synced } from '../../../model/sync.js';
import { allAllocations, listAll } from '../../support/caller.js';

type Fields = Record<string, unknown>;

export async function readState(client: Client): Promise<FleetFile> {
  const { revision: began } = await client.exchange('hello');
  const state = new Map<Synced, Map<string, object>>();
  for (const kind of KINDS) {
    const items = await listAll(client, kind);
    state.set(kind, new Map(items.map((item) => [keyOfObject(kind, item), item])));
  }
  const pages = await allAllocations(client, {});
  state.set('allocations', new Map(pages.map((allocation) => [allocation.instance, allocation])));

  const ended = client.revision;
  if (ended > began) {
    for await (const { revision, events } of client.watch({ after: began })) {
      for (const { kind, name, object } of events) {
        if (object) state.get(kind)!.set(name, object);
        else state.get(kind)!.delete(name);
      }
      if (revision >= ended) break;
    }
  }

  const fieldsOf = (kind: Kind) => Object.keys(KIND_DESCRIPTORS[kind].schema.properties);
  const objectsOf = (kind: Kind) =>
    Array.from(state.get(kind)!.values(), (each) => pick(each as Fields, fieldsOf(kind)));
  const fleet = Object.fromEntries(KINDS.map((kind) => [kind, objectsOf(kind)])) as FleetFile;
  const byName = namer(fleet);
  const allocations = Array.from(state.get('allocations')!.values(), (allocation) => {
    const guest = byName(guestStateOf(allocation as Allocation));
    return guest.move ? { ...guest, move: byName(guest.move) } : guest;
  });
  const whole = { ...fleet, allocations: allocations.sort((a, b) => compareText(a.instance, b.instance)) };
  return pick(
    whole,
    SYNCED.filter((kind) => whole[kind]!.length > 0),
  );
}

/** Gives a guest's flavor and image by name where the fleet has the very same, which keeps the document small. */
function namer({ flavors = [], images = [] }: FleetFile) {
  const nameOf = (objects: (Flavor | Image)[]) => {
    const named = new Map(objects.map((object) => [object.name, object]));
    return <T extends Site['flavor' | 'image']>(own: T) =>
      typeof own === 'object' && isDeepStrictEqual(own, named.get(own.name!)) ? own.name! : own;
  };
  const [flavorName, imageName] = [nameOf(flavors), nameOf(images)];
  return <S extends Site>(site: S): S =>
    compact({ ...site, flavor: flavorName(site.flavor), image: imageName(site.image) });
}
