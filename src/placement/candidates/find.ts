// Candidates are dealt in rounds: each tree's first, best tree first, then each one's second, and so on. So `limit`
// bounds the search, and no host's permutations crowd out another host.
//
// The fleet may change at any pause. A candidate is only ever advice, which its claim checks again.
import type { OpWork } from '../../scheduler/work.js';
import type { Books } from '../books/books.js';
import type { ResourceProvider } from '../books/resource-provider.js';
import type { Tree } from '../books/tree.js';
import { CLASSES, TRAITS } from '../books/vocabulary.js';
import { namesIn } from '../query.js';
import { CandidateList } from './answer.js';
import type { CandidateRequest } from './request.js';
import { rankedRoots } from './roots.js';
import { poolsOf, TreeSearch } from './tree-search.js';

const STEPS_PER_LOOK_AT_CLOCK = 2000;
/** Fitting groups to providers is NP-hard. A tree that takes this many steps for its next candidate has no more. */
const MOST_STEPS_PER_CANDIDATE = 100_000;
/** What trees take beyond their first look at the clock is added up. At this sum, the answer is what has been found. */
const MOST_UNUSUAL_STEPS = 20_000_000;
/** At this many characters, too. */
const LONGEST_ANSWER = 2 ** 26;
const TREES_PER_LOOK_AT_CLOCK = 128;
const NONE = '';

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

  let pauses = 0;

  /** Takes a tree's next candidate, and gives its JSON. It is `NONE` if there is no more, and undefined if it gave up. */
  function* take(each: TreeSearch, except?: string): OpWork<string | undefined> {
    const { search } = each;
    const mostSteps = search.steps + MOST_STEPS_PER_CANDIDATE;
    while (search.steps < mostSteps && wantsMore()) {
      const outcome = search.next(search.steps + STEPS_PER_LOOK_AT_CLOCK);
      if (outcome === 'exhausted') return NONE;
      if (outcome === 'paused') unusualSteps += STEPS_PER_LOOK_AT_CLOCK;
      const json = outcome === 'found' && each.isUsable && list.add(each, except);
      if (json) return json;
      if (!books.mustPause) continue;
      pauses++;
      yield* books.pause();
    }
    return undefined;
  }

  // Most answers are full after one round, so a tree gets a search of its own only in the second.
  let round: { members: readonly ResourceProvider[]; first: string; each?: TreeSearch }[] = [];
  const nextRoot = yield* rankedRoots(books, request);
  // Which tree `in_tree` means depends on other trees, and before 1.29 a summary is not of a whole tree.
  const mayRemember = request.version >= 29 && groups.every(({ inTree }) => inTree === undefined);
  const standsAlone = ({ members }: Tree) =>
    mayRemember && !members[0]!.listing.isSharing && poolsOf(books, members).length === 0;

  /** Takes a few trees' remembered candidates. It stops at a tree that must be searched, and gives it. */
  function takeRemembered(): Tree | 'more' | 'done' {
    for (let taken = 0; taken < TREES_PER_LOOK_AT_CLOCK; taken++) {
      const listed = wantsMore() && nextRoot();
      if (!listed) return 'done';
      const root = books.directory.latest(listed);
      if (root === undefined) continue;
      const tree = books.directory.currentTree(root);
      const first = standsAlone(tree) ? tree.recall(request.key) : undefined;
      if (first === undefined) return tree;
      if (first === NONE) continue;
      list.addKnown(first, tree);
      if (tree.members.length > 1) round.push({ members: tree.members, first });
    }
    return 'more';
  }

  const spare = new TreeSearch(books, request);
  for (let tree = takeRemembered(); tree !== 'done'; tree = takeRemembered()) {
    if (tree !== 'more') {
      const pausesBefore = pauses;
      spare.start(tree.members);
      const first = yield* take(spare);
      if (first !== undefined && pauses === pausesBefore && standsAlone(tree))
        tree.remember(request.key, first);
      if (first && spare.search.hasChoices) round.push({ members: tree.members, first });
    }
    if (books.mustPause) yield* books.pause();
  }
  while (round.length > 0) {
    const last = round;
    round = [];
    for (const entry of last) {
      if (!wantsMore()) break;
      if (books.mustPause) yield* books.pause();
      if (!entry.each) (entry.each = new TreeSearch(books, request)).start(entry.members);
      if (yield* take(entry.each, entry.first)) round.push(entry);
    }
  }
  return list.body();
}
