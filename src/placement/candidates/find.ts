// Candidates are dealt in rounds: each tree's first, best tree first, then each one's second, and so on. So `limit`
// bounds the search, and no host's permutations crowd out another host.
//
// The fleet may change at any pause. A candidate is only ever advice, which its claim checks again.
import type { OpWork } from '../../scheduler/work.js';
import type { Books } from '../books/books.js';
import { CLASSES, TRAITS } from '../books/vocabulary.js';
import { namesIn } from '../query.js';
import { CandidateList } from './answer.js';
import type { CandidateRequest } from './request.js';
import { rankedRoots } from './roots.js';
import { TreeSearch } from './tree-search.js';

const STEPS_PER_LOOK_AT_CLOCK = 2000;
/** Fitting groups to providers is NP-hard. A tree that takes this many steps for its next candidate has no more. */
const MOST_STEPS_PER_CANDIDATE = 100_000;
/** What trees take beyond their first look at the clock is added up. At this sum, the answer is what has been found. */
const MOST_UNUSUAL_STEPS = 20_000_000;
/** At this many characters, too. */
const LONGEST_ANSWER = 2 ** 26;

/** The body of the answer. */
export function* findCandidates(books: Books, request: CandidateRequest): OpWork<string> {
  const { groups, rootTraits, limit } = request;
  CLASSES.check(
    books,
    groups.flatMap(({ resources }) => Object.keys(resources)),
  );
  TRAITS.check(books, [rootTraits, ...groups].flatMap(namesIn));
  const list = new CandidateList(books, request);
  let unusualSteps = 0;
  const wantsMore = () =>
    list.count < limit && list.length < LONGEST_ANSWER && unusualSteps < MOST_UNUSUAL_STEPS;

  /** Takes a tree's next candidate, and says whether it had one. */
  function* take(each: TreeSearch): OpWork<boolean> {
    const { search } = each;
    const mostSteps = search.steps + MOST_STEPS_PER_CANDIDATE;
    while (search.steps < mostSteps && wantsMore()) {
      if (books.mustPause) yield* books.pause();
      const outcome = search.next(search.steps + STEPS_PER_LOOK_AT_CLOCK);
      if (outcome === 'exhausted') break;
      if (outcome === 'paused') unusualSteps += STEPS_PER_LOOK_AT_CLOCK;
      else if (each.isUsable && list.add(each)) return true;
    }
    return false;
  }

  let round: TreeSearch[] = [];
  let spare: TreeSearch | undefined;
  for (const root of yield* rankedRoots(books, request)) {
    if (!wantsMore()) break;
    if (books.mustPause) yield* books.pause();
    if (books.directory.named(root.name)?.uuid !== root.uuid) continue;
    const each: TreeSearch = spare ?? new TreeSearch(books, request);
    each.start(root);
    spare = (yield* take(each)) && each.search.hasChoices ? undefined : each;
    if (spare === undefined) round.push(each);
  }
  while (round.length > 0) {
    const last = round;
    round = [];
    for (const each of last) if (wantsMore() && (yield* take(each))) round.push(each);
  }
  return list.body();
}
