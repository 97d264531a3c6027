import { PROJECT } from '../../fleet/claims/claim-record.js';
import { invalid } from '../../model/errors.js';
import { IS_SYMBOL } from '../../model/primitives.js';
import { own } from '../../model/values.js';
import { sumOf, type Amounts } from '../../model/provider.js';
import type { OpWork } from '../../scheduler/work.js';
import type { Books } from '../books/books.js';
import { heldBy, NOBODY, typeOf, UNKNOWN_TYPE, userOf } from '../books/consumers.js';
import { Query } from '../query.js';
import type { Answer, Call, Endpoint } from './endpoint.js';
import { providerOf, withGeneration } from './one-provider.js';

const FILTERS = { project_id: 9, user_id: 9, consumer_type: 38 };
const ALL_TYPES = 'all';

export const USAGE_ENDPOINTS: Endpoint[] = [
  { route: 'GET /resource_providers/*/usages', handle: ofProvider },
  { route: 'GET /usages', since: 9, isOfProject: true, handle: ofProject },
];

function ofProvider(books: Books, call: Call): Answer {
  const provider = providerOf(books, call);
  const usages = Object.fromEntries(provider.listing.classes.map((name) => [name, provider.used(name)]));
  return withGeneration(books, provider, { usages });
}

function* ofProject(books: Books, { query: text, version }: Call): OpWork<Answer> {
  const query = new Query(text, version, (key) => own(FILTERS, key));
  const [project, user, type] = Object.keys(FILTERS).map((key) => query.last(key));
  if (project === undefined) throw invalid('', 'the query needs a project_id');
  for (const key of query.keys)
    if (!/^.{1,255}$/su.test(query.last(key)!)) throw invalid('', `${key} must have 1 to 255 characters`);
  if (type !== undefined && type !== ALL_TYPES && type !== UNKNOWN_TYPE && !IS_SYMBOL.test(type))
    throw invalid('', 'consumer_type must be all, unknown, or capital letters, digits and underscores');

  const { claims } = books.state.ledger;
  const { records } = claims;
  const byType = new Map<string, Amounts>();
  yield* books.eachClaim((slot) => {
    if ((records.texts.texts[records.word(slot, PROJECT)] ?? NOBODY) !== project) return;
    const claim = claims.claimAt(slot);
    const key = version < 38 || type === ALL_TYPES ? ALL_TYPES : typeOf(claim);
    if ((user ?? userOf(claim)) !== userOf(claim) || (type ?? key) !== key) return;
    const count: Amounts = version < 38 ? {} : { consumer_count: 1 };
    byType.set(key, sumOf([byType.get(key) ?? {}, count, ...Object.values(heldBy(claim))]));
  });
  return { body: { usages: version < 38 ? (byType.get(ALL_TYPES) ?? {}) : Object.fromEntries(byType) } };
}
