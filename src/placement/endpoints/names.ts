// Resource classes and traits, and a provider's traits.
import { conflict, invalid, quote } from '../../model/errors.js';
import { Name, Names, Strict } from '../../model/primitives.js';
import { own } from '../../model/values.js';
import type { OpWork } from '../../scheduler/work.js';
import type { Books } from '../books/books.js';
import { updateProvider } from '../books/provider-edits.js';
import type { ResourceProvider } from '../books/resource-provider.js';
import { CLASSES, TRAITS, type Vocabulary } from '../books/vocabulary.js';
import { Query } from '../query.js';
import { bodyReader } from './bodies.js';
import { PREFIX, type Answer, type Call, type Endpoint } from './endpoint.js';
import { checkGeneration, providerOf, Replacing, withGeneration, type Replacement } from './one-provider.js';

const readName = bodyReader<{ name: string }>(() => Strict({ name: Name }));
const readTraits = bodyReader<Replacement & { traits: string[] }>(() => Replacing({ traits: Names }));

const classOf = (name: string) => ({
  name,
  links: [{ rel: 'self', href: `${PREFIX}/resource_classes/${name}` }],
});

const register = (vocabulary: Vocabulary, books: Books, folder: string, name: string): Answer => ({
  status: vocabulary.register(books, name) ? 201 : 204,
  location: `/${folder}/${name}`,
});

const unregister =
  (vocabulary: Vocabulary): Endpoint['handle'] =>
  (books, { path }) => {
    vocabulary.unregister(books, path[0]!);
    return {};
  };

export const NAME_ENDPOINTS: Endpoint[] = [
  {
    route: 'GET /resource_classes',
    since: 2,
    handle: (books) => ({ body: { resource_classes: CLASSES.all(books).map(classOf) } }),
  },
  {
    route: 'POST /resource_classes',
    since: 2,
    handle: (books, call) => createClass(books, readName(call).name),
  },
  {
    route: 'GET /resource_classes/*',
    since: 2,
    handle: (books, { path }) => ({ body: classOf(CLASSES.find(books, path[0]!)) }),
  },
  { route: 'PUT /resource_classes/*', since: 2, until: 6, handle: renameClass },
  {
    route: 'PUT /resource_classes/*',
    since: 7,
    isBare: true,
    handle: (books, { path }) => register(CLASSES, books, 'resource_classes', path[0]!),
  },
  { route: 'DELETE /resource_classes/*', since: 2, handle: unregister(CLASSES) },

  { route: 'GET /traits', since: 6, handle: listTraits },
  { route: 'GET /traits/*', since: 6, handle: findTrait },
  {
    route: 'PUT /traits/*',
    since: 6,
    isBare: true,
    handle: (books, { path }) => ({ ...register(TRAITS, books, 'traits', path[0]!), isDated: true }),
  },
  { route: 'DELETE /traits/*', since: 6, handle: unregister(TRAITS) },

  {
    route: 'GET /resource_providers/*/traits',
    since: 6,
    handle: (books, call) => traitsOf(books, providerOf(books, call)),
  },
  { route: 'PUT /resource_providers/*/traits', since: 6, handle: replaceTraits },
  { route: 'DELETE /resource_providers/*/traits', since: 6, handle: removeTraits },
];

function createClass(books: Books, name: string): Answer {
  const answer = register(CLASSES, books, 'resource_classes', name);
  if (answer.status === 204) throw conflict('name_taken', `there is already a resource class ${name}`);
  return answer;
}

function renameClass(books: Books, call: Call): Answer {
  const { name } = readName(call);
  if (!name.startsWith('CUSTOM_')) throw invalid('', `${quote(name)} does not begin with CUSTOM_`);
  CLASSES.unregister(books, call.path[0]!);
  createClass(books, name);
  return { body: classOf(name) };
}

function findTrait(books: Books, { path }: Call): Answer {
  TRAITS.find(books, path[0]!);
  return { isDated: true };
}

function listTraits(books: Books, call: Call): Answer {
  const query = new Query(call.query, call.version, (key) => own({ name: 6, associated: 6 }, key));
  const [pattern, associated] = [query.last('name'), query.last('associated')?.toLowerCase()];
  const [, operator, operand] = /^([^:]*):(.*)$/s.exec(pattern ?? ':') ?? [];
  if (operand === undefined) throw invalid('', 'name takes in:A,B or startswith:PREFIX');
  if (associated !== undefined && associated !== 'true' && associated !== 'false')
    throw invalid('', 'associated must be true or false');
  const listed = new Set(operand.split(','));
  const traits = TRAITS.all(books).filter(
    (name) =>
      (operator !== 'in' || listed.has(name)) &&
      (operator !== 'startswith' || name.startsWith(operand)) &&
      (associated === undefined || String(TRAITS.inUse(books).has(name)) === associated),
  );
  return { body: { traits } };
}

function traitsOf(books: Books, provider: ResourceProvider): Answer {
  return withGeneration(books, provider, { traits: [...provider.listing.traits.names] });
}

function* replaceTraits(books: Books, call: Call): OpWork<Answer> {
  const body = readTraits(call);
  const provider = providerOf(books, call);
  checkGeneration(books, provider, body);
  TRAITS.check(books, body.traits);
  return traitsOf(books, yield* setTraits(books, provider, body.traits));
}

function* removeTraits(books: Books, call: Call): OpWork<Answer> {
  yield* setTraits(books, providerOf(books, call), []);
  return {};
}

function* setTraits(books: Books, provider: ResourceProvider, traits: string[]): OpWork<ResourceProvider> {
  const isSame =
    new Set(traits).size === provider.listing.traits.names.size &&
    traits.every((each) => provider.hasTrait(each));
  return isSame ? provider : yield* updateProvider(books, provider, { traits }, 1);
}
