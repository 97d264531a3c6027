import { Type, type TProperties, type TSchema } from '@sinclair/typebox';
import { invalid, notFound } from '../../model/errors.js';
import { LIMITS } from '../../model/limits.js';
import { Name, PositiveAmount, Strict, SYMBOL } from '../../model/primitives.js';
import type { Amounts } from '../../model/provider.js';
import type { OpWork } from '../../scheduler/work.js';
import { allocate, distinct, type ConsumerWrite } from '../books/allocate.js';
import type { Books } from '../books/books.js';
import {
  consumerId,
  eachConsumerOf,
  generationOf,
  holdingsOf,
  projectOf,
  typeOf,
  userOf,
} from '../books/consumers.js';
import { inventoriesOf, updateProvider } from '../books/provider-edits.js';
import { findCandidates } from '../candidates/find.js';
import { readCandidateRequest } from '../candidates/request.js';
import { uuidIn } from '../query.js';
import { UUID_PATTERN } from '../uuid.js';
import { bodyReader, Generation, Uuid } from './bodies.js';
import type { Answer, Call, Endpoint } from './endpoint.js';
import { Entries } from './entries.js';
import { checkGeneration, providerOf } from './one-provider.js';
import { AllInventories, inventoriesToStore } from './inventories.js';

type From = (first: number, fields: TProperties) => TProperties;
type Writes = Record<string, ConsumerWrite>;
type ListedWrite = Omit<ConsumerWrite, 'allocations'> & {
  allocations: { resource_provider: { uuid: string }; resources: Amounts }[];
};

/** Other calls wait while a request is written, so its size is bounded. */
const MOST_PROVIDERS = 1000;

const mapOf = (pattern: string, value: TSchema, minProperties: number, maxProperties: number) =>
  Type.Record(Type.String({ pattern }), value, { additionalProperties: false, minProperties, maxProperties });

const resources = mapOf(SYMBOL, PositiveAmount, 1, LIMITS.resource_classes);
const owner = { project_id: Name, user_id: Name };
const listed = Type.Array(Strict({ resource_provider: Strict({ uuid: Uuid }), resources }), {
  minItems: 1,
  maxItems: MOST_PROVIDERS,
});

/** A caller may send back what it was given: a provider's generation, and a candidate's mappings. Both are ignored. */
const writeOf = (from: From, fewest: number) =>
  Strict({
    allocations: mapOf(
      UUID_PATTERN,
      Strict({ resources, generation: Type.Optional(Generation) }),
      fewest,
      MOST_PROVIDERS,
    ),
    ...owner,
    ...from(28, { consumer_generation: Type.Union([Generation, Type.Null()]) }),
    ...from(34, {
      mappings: Type.Optional(mapOf('^.*$', Type.Array(Uuid, { minItems: 1 }), 1, MOST_PROVIDERS)),
    }),
    ...from(38, { consumer_type: Type.String({ pattern: SYMBOL }) }),
  });
const writesOf = (from: From, fewest: number) =>
  mapOf(UUID_PATTERN, writeOf(from, 0), fewest, LIMITS.instances_per_request);

const readListed = bodyReader<ListedWrite>((from) => Strict({ allocations: listed, ...from(8, owner) }));
const readOne = bodyReader<ConsumerWrite>((from, version) => writeOf(from, version < 28 ? 1 : 0));
const readMany = bodyReader<Writes>((from) => writesOf(from, 1));
const readReshape = bodyReader<{ inventories: Record<string, AllInventories>; allocations: Writes }>((from) =>
  Strict({
    inventories: mapOf(UUID_PATTERN, AllInventories, 1, MOST_PROVIDERS),
    allocations: writesOf(from, 0),
  }),
);

export const ALLOCATION_ENDPOINTS: Endpoint[] = [
  { route: 'GET /allocation_candidates', since: 10, handle: candidates },
  { route: 'POST /allocations', since: 13, handle: (books, call) => write(books, readMany(call)) },
  { route: 'GET /allocations/*', handle: show },
  { route: 'PUT /allocations/*', handle: replace },
  { route: 'DELETE /allocations/*', handle: release },
  { route: 'GET /resource_providers/*/allocations', handle: ofProvider },
  { route: 'POST /reshaper', since: 30, handle: reshape },
];

function* candidates(books: Books, { query, version }: Call): OpWork<Answer> {
  return { body: yield* findCandidates(books, readCandidateRequest(query, version)) };
}

function* write(books: Books, writes: Writes): OpWork<Answer> {
  const placed = yield* allocate(books, writes);
  books.core.stats.placed += placed;
  return {};
}

function* replace(books: Books, call: Call): OpWork<Answer> {
  const id = call.path[0]!;
  uuidIn('a consumer', id);
  if (call.version >= 12) return yield* write(books, { [id]: readOne(call) });
  const body = readListed(call);
  const allocations = Object.fromEntries(body.allocations.map((each) => [each.resource_provider.uuid, each]));
  return yield* write(books, { [id]: { ...body, allocations } });
}

function claimIn(books: Books, { path: [id] }: Call) {
  return books.state.ledger.get(consumerId(books, id!));
}

function show(books: Books, call: Call): Answer {
  const claim = claimIn(books, call);
  if (claim === undefined) return { body: { allocations: {} } };
  const held = [...holdingsOf(books, claim)].map(
    ([provider, amounts]) =>
      [provider.uuid, { resources: amounts, generation: books.generationOf(provider) }] as const,
  );
  const body = {
    allocations: Object.fromEntries(held),
    ...(call.version >= 12 && { project_id: projectOf(claim), user_id: userOf(claim) }),
    ...(call.version >= 28 && { consumer_generation: generationOf(claim) }),
    ...(call.version >= 38 && { consumer_type: typeOf(claim) }),
  };
  return { body };
}

function release(books: Books, call: Call): Answer {
  const claim = claimIn(books, call);
  if (claim === undefined) throw notFound('', 'consumer', call.path[0]!);
  books.core.transaction.remove(books.state.ledger.claims.slotOf(claim.instance), 'released');
  return {};
}

function* ofProvider(books: Books, call: Call): OpWork<Answer> {
  const provider = providerOf(books, call);
  const generation = books.generationOf(provider);
  const entries = new Entries();
  yield* eachConsumerOf(books, provider, (claim, amounts) => {
    const held = {
      resources: amounts,
      consumer_generation: call.version < 28 ? undefined : generationOf(claim),
    };
    entries.add(`${JSON.stringify(claim.instance)}:${JSON.stringify(held)}`);
  });
  return { body: `{"allocations":{${entries.join()}},"resource_provider_generation":${generation}}` };
}

/** The new inventories are added to the old, the consumers move, and only then do the old ones go. */
function* reshape(books: Books, call: Call): OpWork<Answer> {
  const { directory } = books;
  const body = readReshape(call);
  const shapes = [...distinct(body.inventories, 'provider')].map(([uuid, given]) => {
    const provider = directory.withUuid(uuid);
    if (!provider)
      throw invalid('', `there is no resource provider ${uuid} to reshape`, 'resource_provider.not_found');
    checkGeneration(books, provider, given);
    return { provider, inventory: inventoriesToStore(books, given.inventories, call) };
  });
  for (const { provider, inventory } of shapes) {
    if (Object.keys(inventory).length === 0) continue;
    yield* updateProvider(
      books,
      provider,
      { inventory: { ...inventoriesOf(books, provider), ...inventory } },
      1,
    );
  }
  const placed = yield* allocate(books, body.allocations);
  for (const { provider, inventory } of shapes)
    yield* updateProvider(books, directory.named(provider.name)!, { inventory }, 1);
  books.core.stats.placed += placed;
  return {};
}
