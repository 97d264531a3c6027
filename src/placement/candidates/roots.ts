// The order in which trees are searched.
import TinyQueue from 'tinyqueue';
import { sumOf } from '../../model/provider.js';
import { normalised } from '../../scheduler/ranking/ranking.js';
import type { OpWork } from '../../scheduler/work.js';
import type { Books } from '../books/books.js';
import type { ResourceProvider } from '../books/resource-provider.js';
import { meets } from '../query.js';
import type { CandidateRequest } from './request.js';

const HOSTS_PER_LOOK_AT_CLOCK = 128;

/**
 * The roots that may serve a request: hosts, best first by the policy's weighers, and then sharing providers. Weighers
 * are normalised over the hosts that pass the quick tests here, so that no tree need be searched before its turn.
 */
export function* rankedRoots(books: Books, request: CandidateRequest): OpWork<Iterable<ResourceProvider>> {
  const { directory, state, core } = books;
  const { groups, rootTraits } = request;
  const asked = Object.entries(sumOf(groups.map(({ resources }) => resources)));
  const ofHost = Object.fromEntries(asked.filter(([resource]) => !state.providers.classes.has(resource)));
  const mayServe = (root: ResourceProvider) =>
    root.hasRoomFor(ofHost) && meets(rootTraits, (traits) => traits.some((trait) => root.hasTrait(trait)));
  const pools = [...directory.sharing].filter(mayServe);

  const inTree = groups.flatMap(({ inTree }) => (inTree && directory.withUuid(inTree)) || []);
  const only = inTree.map((each) => directory.rootOf(each).listing.row).find((row) => row !== undefined);
  // The same weighers serve throughout. If the fleet outgrows their table meanwhile, they read the old one.
  const { active } = core.compiler.ranker;
  const terms = active.ofHosts.map((term) => ({
    ...term,
    raws: [] as number[],
    low: Infinity,
    high: -Infinity,
  }));
  const hosts: { root: ResourceProvider; weight: number; place: number }[] = [];
  const rows = only === undefined ? state.hosts.inOrder().slice() : [only];
  for (let at = 0; at < rows.length; at++) {
    if (at % HOSTS_PER_LOOK_AT_CLOCK === 0 && books.mustPause) yield* books.pause();
    const root = directory.atRow(rows[at]!);
    if (root === undefined || !mayServe(root)) continue;
    hosts.push({ root, weight: 0, place: hosts.length });
    for (const term of terms) {
      const raw = term.raw(rows[at]!);
      term.raws.push(raw);
      term.low = Math.min(term.low, raw);
      term.high = Math.max(term.high, raw);
    }
  }
  for (const { weigher, raws, low: lowest, high } of terms) {
    const low = weigher.scale === 'range' ? lowest : 0;
    const range = weigher.scale === 'raw' ? 1 : high - low;
    if (range === 0) continue;
    if (books.mustPause) yield* books.pause();
    for (const host of hosts)
      host.weight +=
        active.multiplierOn(host.root.listing.row!, weigher) * normalised(raws[host.place]!, low, range);
  }
  const queue = new TinyQueue(hosts, (a, b) => b.weight - a.weight || a.place - b.place);
  return (function* () {
    while (queue.length > 0) yield queue.pop()!.root;
    yield* pools;
  })();
}
