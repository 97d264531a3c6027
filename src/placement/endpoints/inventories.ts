import { Type } from '@sinclair/typebox';
import { conflict, invalid, notFound, quote } from '../../model/errors.js';
import { Inventory } from '../../model/host.js';
import { MapOf, optional, Strict, SYMBOL } from '../../model/primitives.js';
import { own } from '../../model/values.js';
import { MAX_INT } from '../../model/provider.js';
import type { OpWork } from '../../scheduler/work.js';
import type { Books } from '../books/books.js';
import { checkUnused, inventoriesOf, updateProvider, type Inventories } from '../books/provider-edits.js';
import type { ResourceProvider } from '../books/resource-provider.js';
import { CLASSES } from '../books/vocabulary.js';
import { bodyReader, Generation } from './bodies.js';
import type { Answer, Call, Endpoint } from './endpoint.js';
import { checkGeneration, providerOf, Replacing, withGeneration, type Replacement } from './one-provider.js';

const atLeast = (minimum: number) => Type.Integer({ minimum, maximum: MAX_INT });

const FIELDS = {
  total: atLeast(1),
  ...optional({
    reserved: atLeast(0),
    min_unit: atLeast(1),
    max_unit: atLeast(1),
    step_size: atLeast(1),
    allocation_ratio: Inventory.properties.allocation_ratio,
    resource_provider_generation: Generation,
  }),
};

export const AllInventories = Replacing({ inventories: MapOf(Strict(FIELDS), SYMBOL) });
export type AllInventories = Replacement & { inventories: Inventories };

const readAll = bodyReader<AllInventories>(() => AllInventories);
const readOne = bodyReader<Inventory & Replacement>(() => Replacing(FIELDS));
const readNew = bodyReader<Inventory & { resource_class: string }>(() =>
  Strict({ ...FIELDS, resource_class: Type.String({ pattern: SYMBOL }) }),
);

const PATH = '/resource_providers/*/inventories';

export const INVENTORY_ENDPOINTS: Endpoint[] = [
  { route: `GET ${PATH}`, handle: (books, call) => showAll(books, providerOf(books, call)) },
  { route: `POST ${PATH}`, handle: add },
  { route: `PUT ${PATH}`, handle: replaceAll },
  { route: `DELETE ${PATH}`, since: 5, isNewMethod: true, handle: removeAll },
  { route: `GET ${PATH}/*`, handle: (books, call) => showOne(books, providerOf(books, call), call.path[1]!) },
  { route: `PUT ${PATH}/*`, handle: replaceOne },
  { route: `DELETE ${PATH}/*`, handle: removeOne },
];

/** Checks them, and states Placement's defaults where billet's differ. */
export function inventoriesToStore(books: Books, given: Inventories, { version }: Call): Inventories {
  CLASSES.check(books, Object.keys(given));
  const stored = Object.entries(given).map(([name, inventory]) => {
    const { total, reserved = 0, min_unit, max_unit = MAX_INT, step_size, allocation_ratio = 1 } = inventory;
    if (reserved > total)
      throw invalid('', `${reserved} ${name} is reserved, but the total is only ${total}`);
    if (version < 26 && (total - reserved) * allocation_ratio < 1)
      throw invalid('', `an inventory that leaves no ${name} to give needs microversion 1.26`);
    return [name, { total, reserved, min_unit, max_unit, step_size, allocation_ratio }] as const;
  });
  return Object.fromEntries(stored);
}

/** A host's ratio may come from the policy or an aggregate. */
function viewOf(
  { state }: Books,
  { listing: { row } }: ResourceProvider,
  name: string,
  inventory: Inventory,
): object {
  const { total, reserved = 0, min_unit = 1, max_unit = total, step_size = 1 } = inventory;
  const ratio =
    row === undefined ? inventory.allocation_ratio : state.hosts.table.columnsOf(name)!.ratio[row];
  return { total, reserved, min_unit, max_unit, step_size, allocation_ratio: ratio ?? 1 };
}

function showAll(books: Books, provider: ResourceProvider): Answer {
  const views = Object.entries(inventoriesOf(books, provider)).map(
    ([name, inventory]) => [name, viewOf(books, provider, name, inventory)] as const,
  );
  return {
    ...withGeneration(books, provider, { inventories: Object.fromEntries(views) }),
    isDated: views.length > 0,
  };
}

function showOne(books: Books, provider: ResourceProvider, name: string): Answer {
  const inventory = own(inventoriesOf(books, provider), name);
  if (inventory === undefined) throw notFound('', 'inventory of', name);
  return withGeneration(books, provider, viewOf(books, provider, name, inventory));
}

function* putOne(
  books: Books,
  provider: ResourceProvider,
  name: string,
  given: Inventory,
  call: Call,
): OpWork<Answer> {
  const inventory = {
    ...inventoriesOf(books, provider),
    ...inventoriesToStore(books, { [name]: given }, call),
  };
  return showOne(books, yield* updateProvider(books, provider, { inventory }, 1), name);
}

function* add(books: Books, call: Call): OpWork<Answer> {
  const provider = providerOf(books, call);
  const { resource_class: name, ...given } = readNew(call);
  inventoriesToStore(books, { [name]: given }, call);
  if (provider.listing.classes.includes(name))
    throw conflict('concurrent_update', `the provider ${provider.uuid} already has an inventory of ${name}`);
  const location = `/resource_providers/${provider.uuid}/inventories/${name}`;
  return { ...(yield* putOne(books, provider, name, given, call)), status: 201, location };
}

function* replaceOne(books: Books, call: Call): OpWork<Answer> {
  const provider = providerOf(books, call);
  const body = readOne(call);
  checkGeneration(books, provider, body);
  const name = CLASSES.find(books, call.path[1]!);
  if (!provider.listing.classes.includes(name))
    throw invalid('', `the provider ${provider.uuid} has no inventory of ${quote(name)} to change`);
  return yield* putOne(books, provider, name, body, call);
}

function* replaceAll(books: Books, call: Call): OpWork<Answer> {
  const provider = providerOf(books, call);
  const body = readAll(call);
  checkGeneration(books, provider, body);
  const inventory = inventoriesToStore(books, body.inventories, call);
  return showAll(books, yield* updateProvider(books, provider, { inventory }, 1));
}

function* removeOne(books: Books, call: Call): OpWork<Answer> {
  const provider = providerOf(books, call);
  const name = call.path[1]!;
  if (!provider.listing.classes.includes(name)) throw notFound('', 'inventory of', name);
  checkUnused(provider, [name], 'concurrent_update');
  const others = Object.entries(inventoriesOf(books, provider)).filter(([each]) => each !== name);
  yield* updateProvider(books, provider, { inventory: Object.fromEntries(others) }, 1);
  return {};
}

function* removeAll(books: Books, call: Call): OpWork<Answer> {
  yield* updateProvider(books, providerOf(books, call), { inventory: {} }, 1);
  return {};
}
