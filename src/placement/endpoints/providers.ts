import { randomUUID } from 'node:crypto';
import { Type } from '@sinclair/typebox';
import { conflict, invalid, quote } from '../../model/errors.js';
import { MAP_KEY, optional, Strict } from '../../model/primitives.js';
import { own } from '../../model/values.js';
import type { OpWork } from '../../scheduler/work.js';
import type { Books } from '../books/books.js';
import { createProvider, deleteProvider, updateProvider } from '../books/provider-edits.js';
import type { ResourceProvider } from '../books/resource-provider.js';
import { CLASSES, TRAITS } from '../books/vocabulary.js';
import { meets, namesIn, Query } from '../query.js';
import { normalId } from '../uuid.js';
import { bodyReader, Uuid } from './bodies.js';
import { PREFIX, type Answer, type Call, type Endpoint } from './endpoint.js';
import { Entries } from './entries.js';
import { checkGeneration, providerOf, Replacing, type Replacement } from './one-provider.js';

const FILTERS = { name: 0, uuid: 0, member_of: 3, resources: 4, in_tree: 14, required: 18 };
const LINKS = Object.entries({
  self: 0,
  inventories: 0,
  usages: 0,
  aggregates: 1,
  traits: 6,
  allocations: 11,
});

interface ProviderBody {
  name: string;
  uuid?: string;
  parent_provider_uuid?: string | null;
}

const name = Type.String({
  pattern: MAP_KEY,
  maxLength: 200,
  title: 'text of 1 to 200 characters, other than __proto__',
});
const parent = optional({ parent_provider_uuid: Type.Union([Uuid, Type.Null()]) });
const readNew = bodyReader<ProviderBody>((from) =>
  Strict({ name, uuid: Type.Optional(Uuid), ...from(14, parent) }),
);
const readUpdate = bodyReader<ProviderBody>((from) => Strict({ name, ...from(14, parent) }));

const aggregates = Type.Array(Uuid, { uniqueItems: true, maxItems: 1000 });
const readAggregates = bodyReader<string[] | (Replacement & { aggregates: string[] })>((_, version) =>
  version < 19 ? aggregates : Replacing({ aggregates }),
);

export const PROVIDER_ENDPOINTS: Endpoint[] = [
  { route: 'GET /resource_providers', handle: list },
  { route: 'POST /resource_providers', handle: create },
  {
    route: 'GET /resource_providers/*',
    handle: (books, call) => ({ body: viewOf(books, providerOf(books, call), call) }),
  },
  { route: 'PUT /resource_providers/*', handle: update },
  { route: 'DELETE /resource_providers/*', handle: remove },
  {
    route: 'GET /resource_providers/*/aggregates',
    since: 1,
    handle: (books, call) => aggregatesOf(books, providerOf(books, call), call),
  },
  { route: 'PUT /resource_providers/*/aggregates', since: 1, handle: setAggregates },
];

function viewOf(books: Books, provider: ResourceProvider, { version }: Call): object {
  const { uuid, name } = provider;
  const links = LINKS.filter(([, since]) => version >= since).map(([rel]) => ({
    rel,
    href: `${PREFIX}/resource_providers/${uuid}${rel === 'self' ? '' : `/${rel}`}`,
  }));
  const view = { uuid, name, generation: books.generationOf(provider), links };
  if (version < 14) return view;
  const parent_provider_uuid = books.directory.parentOf(provider)?.uuid ?? null;
  return { ...view, parent_provider_uuid, root_provider_uuid: books.directory.rootOf(provider).uuid };
}

function* list(books: Books, call: Call): OpWork<Answer> {
  const { directory } = books;
  const query = new Query(call.query, call.version, (key) => own(FILTERS, key));
  const [name, uuid, inTree] = [query.last('name'), query.uuid('uuid'), query.uuid('in_tree')];
  const [amounts, traits, memberOf] = [
    query.amounts('resources'),
    query.traits('required'),
    query.aggregates('member_of'),
  ];
  CLASSES.check(books, Object.keys(amounts));
  TRAITS.check(books, namesIn(traits));

  const treeOf = (member: ResourceProvider | undefined) =>
    member ? directory.treeOf(directory.rootOf(member)) : [];
  let scope: (ResourceProvider | undefined)[];
  if (inTree) scope = treeOf(directory.withUuid(inTree));
  else if (uuid) scope = [directory.withUuid(uuid)];
  else scope = name ? [directory.named(name)] : directory.all();

  const views = new Entries();
  for (const listed of scope) {
    if (books.mustPause) yield* books.pause();
    // It may have been edited during a pause, and its generation must go with the rest.
    const each = listed && directory.named(listed.name);
    if (!each || (name && each.name !== name) || (uuid && each.uuid !== uuid) || !each.hasRoomFor(amounts))
      continue;
    if (!meets(traits, (names) => names.some((trait) => each.hasTrait(trait)))) continue;
    if (meets(memberOf, (uuids) => each.isInAny(uuids))) views.add(JSON.stringify(viewOf(books, each, call)));
  }
  return { body: `{"resource_providers":[${views.join()}]}` };
}

function* create(books: Books, call: Call): OpWork<Answer> {
  const body = readNew(call);
  const uuid = normalId(body.uuid ?? randomUUID());
  const parent = parentIn(books, body);
  if (books.directory.withUuid(uuid))
    throw conflict('duplicate_name', `there is already a provider with the UUID ${uuid}`);
  // Nova looks for these four words, to tell a taken name from a provider that it has made before.
  if (books.directory.named(body.name))
    throw conflict('duplicate_name', `Conflicting resource provider name: ${quote(body.name)} is taken`);
  const provider = yield* createProvider(books, body.name, uuid, parent?.name);
  const location = `/resource_providers/${uuid}`;
  return call.version < 20 ? { status: 201, location } : { body: viewOf(books, provider, call), location };
}

function* update(books: Books, call: Call): OpWork<Answer> {
  const { directory } = books;
  const provider = providerOf(books, call);
  const body = readUpdate(call);
  const parent =
    body.parent_provider_uuid === undefined ? directory.parentOf(provider) : parentIn(books, body);
  if (provider.parent !== undefined && parent?.name !== provider.parent && call.version < 37)
    throw invalid('', 'to give a provider another parent, or none, needs microversion 1.37');
  if (parent && directory.treeOf(provider).includes(parent))
    throw invalid('', `${provider.uuid} would be below itself`);
  if ((directory.named(body.name) ?? provider) !== provider)
    throw conflict('duplicate_name', `another provider is called ${quote(body.name)}`);
  return {
    body: viewOf(
      books,
      yield* updateProvider(books, provider, { name: body.name, parent: parent?.name }, 0),
      call,
    ),
  };
}

function parentIn(
  { directory }: Books,
  { parent_provider_uuid: uuid }: ProviderBody,
): ResourceProvider | undefined {
  const parent = uuid ? directory.withUuid(normalId(uuid)) : undefined;
  if (uuid && !parent) throw invalid('', `there is no resource provider ${uuid} to be the parent`);
  return parent;
}

function* remove(books: Books, call: Call): OpWork<Answer> {
  const provider = providerOf(books, call);
  const { name, uuid, listing } = provider;
  if (books.state.providers.children.get(name).length > 0)
    throw conflict('resource_provider.cannot_delete_parent', `the provider ${uuid} still has children`);
  if (listing.classes.some((resource) => provider.used(resource) > 0))
    throw conflict('resource_provider.inuse', `the provider ${uuid} still has consumers`);
  yield* deleteProvider(books, provider);
  return {};
}

function aggregatesOf(books: Books, provider: ResourceProvider, { version }: Call): Answer {
  const resource_provider_generation = version < 19 ? undefined : books.generationOf(provider);
  return { body: { aggregates: provider.listing.aggregateUuids, resource_provider_generation } };
}

function* setAggregates(books: Books, call: Call): OpWork<Answer> {
  const provider = providerOf(books, call);
  const body = readAggregates(call);
  const isPlain = Array.isArray(body);
  if (!isPlain) checkGeneration(books, provider, body);
  const known = [...books.state.catalog.aggregates.keys(), ...provider.listing.aggregates];
  const names = new Map(known.map((each) => [books.directory.uuidOfAggregate(each), each]));
  const wanted = (isPlain ? body : body.aggregates).map(normalId).map((uuid) => names.get(uuid) ?? uuid);
  return aggregatesOf(
    books,
    yield* updateProvider(books, provider, { aggregates: wanted }, isPlain ? 0 : 1),
    call,
  );
}
