// How many more hosts of one model a demand needs. Each guess adds that many, and places the whole demand as `schedule`
// would, with its kinds evenly mixed. Guesses double until more hosts stop helping, and are then halved.
import { tooLarge } from '../model/errors.js';
import type { Host } from '../model/host.js';
import type { Purchase, PurchaseRequest } from '../model/plans.js';
import { compact } from '../model/values.js';
import type { Provider } from '../model/provider.js';
import { Claim, type ObjectRecord } from '../model/records.js';
import { resolveConstraints } from '../scheduler/compile/constraints.js';
import { refusal } from '../scheduler/diagnosis/refusal.js';
import type { Scheduler } from '../scheduler/scheduler.js';
import type { Deadline } from './deadline.js';
import { failureDomains, strandedBy } from './survive.js';
import { chooseBest } from './trial.js';

/** The host to buy, in its normal form, the providers below it, and the aggregates that each would join. */
export interface Model {
  readonly host: Host;
  readonly providers: readonly Provider[];
  readonly aggregates: readonly string[];
}

interface Guess extends Pick<Purchase, 'hosts' | 'unplaced' | 'at_risk' | 'runs_out'> {
  /** What more hosts might lower: unplaced guests first, and then stranded ones. */
  readonly shortfall: readonly [number, number];
}

const MOST_HOSTS = 16_384;
const DEFAULT_PER_DOMAIN = 20;

export function purchase(
  scheduler: Scheduler,
  args: PurchaseRequest,
  model: Model,
  deadline: Deadline,
  mostHosts = MOST_HOSTS,
): Purchase {
  let guesses = 0;
  /** `spare` more hosts are added once the demand has been placed. */
  const guess = (hosts: number, { mostStranded = Infinity, spare = 0 } = {}): Guess => {
    const begun = scheduler.transaction.begin();
    addHosts(scheduler, args, model, 0, hosts);
    const { unplaced, runs_out } = placeDemand(scheduler, args, deadline);
    if (spare > 0) addHosts(scheduler, args, model, hosts, spare);
    const { at_risk, stranded } = tryFailures(scheduler, args, mostStranded, deadline);
    scheduler.transaction.rollBack(begun);
    deadline.progress(1 - 0.88 ** ++guesses);
    return { hosts, unplaced, at_risk, runs_out, shortfall: [unplaced.reduce((a, b) => a + b, 0), stranded] };
  };
  const isBetter = ({ shortfall: a }: Guess, { shortfall: b }: Guess) => (a[0] - b[0] || a[1] - b[1]) < 0;

  const present = guess(0);
  let [low, best] = [0, present];
  // A rack's worth may be needed twice over before anything is gained.
  const perDomain = ['host', undefined].includes(args.survive) ? 1 : (args.per_domain ?? DEFAULT_PER_DOMAIN);
  const patience = Math.min(mostHosts, 4 * perDomain);
  // A demand that is spread fills new hosts first, so it may take many before one has room for a large guest.
  let probed: { of: Guess; helps: boolean } | undefined;
  const spareHostsHelp = () => {
    if (probed?.of !== best)
      probed = {
        of: best,
        helps: best.shortfall[1] > 0 && isBetter(guess(best.hosts, { spare: patience }), best),
      };
    return probed.helps;
  };
  for (let hosts = 1; best.shortfall.some(Boolean) && hosts <= mostHosts && !deadline.wasLate; hosts *= 2) {
    if (hosts > Math.max(patience, 4 * best.hosts) && !spareHostsHelp()) break;
    const next = guess(hosts);
    if (!deadline.wasLate && isBetter(next, best)) [low, best] = [Math.floor(hosts / 2), next];
  }
  while (best.hosts - low > 1 && !deadline.wasLate) {
    const next = guess(Math.floor((low + best.hosts) / 2), { mostStranded: best.shortfall[1] });
    if (deadline.wasLate) break;
    if (isBetter(best, next)) low = next.hosts;
    else best = next;
  }
  const { hosts, unplaced, at_risk, shortfall } = best;
  if (hosts === mostHosts && shortfall.some(Boolean) && !deadline.wasLate)
    throw tooLarge('demand', `it needs more than ${mostHosts} hosts of this model; ask about a part of it`);
  return compact({
    hosts,
    runs_out: present.runs_out,
    unplaced,
    at_risk,
    timed_out: deadline.wasLate || undefined,
  });
}

function addHosts(
  scheduler: Scheduler,
  args: PurchaseRequest,
  model: Model,
  first: number,
  count: number,
): void {
  const { hosts, state, transaction } = scheduler;
  const { survive = 'host', per_domain = DEFAULT_PER_DOMAIN } = args;
  const generation = transaction.nextRevision;
  const added = Array.from({ length: count }, (_, at): ObjectRecord<'hosts'> => {
    let name = `new-${first + at + 1}`;
    while (hosts.named(name).length > 0 || state.providers.get(name)) name += "'";
    const domain = ['host', 'zone'].includes(survive)
      ? {}
      : { [survive]: `new-${Math.floor((first + at) / per_domain) + 1}` };
    const value = { ...model.host, name, labels: { ...model.host.labels, ...domain } };
    return { kind: 'hosts', key: name, generation, value, rank: hosts.nextRank + at };
  });
  const below = added.flatMap(({ key: host }) => {
    const copyOf = (name: string) => (name === model.host.name ? host : `${host}/${name}`);
    return model.providers.map((provider): ObjectRecord<'providers'> => {
      const value = { ...provider, name: copyOf(provider.name), parent: copyOf(provider.parent!) };
      return { kind: 'providers', key: value.name, generation, value };
    });
  });
  transaction.putObjects([...added, ...below].map((record) => ({ record, previous: undefined })));
  transaction.putObjects(
    model.aggregates.map((name) => {
      const previous = state.record('aggregates', name)!;
      const members = [...(previous.value!.hosts ?? []), ...added.map(({ key }) => key)];
      return { record: { ...previous, generation, value: { ...previous.value!, hosts: members } }, previous };
    }),
  );
}

/** It stops once more than `mostStranded` guests have been. */
function tryFailures(scheduler: Scheduler, args: PurchaseRequest, mostStranded: number, deadline: Deadline) {
  const at_risk: string[] = [];
  let stranded = 0;
  const domains =
    args.survive === undefined ? [] : failureDomains(scheduler, args.survive, scheduler.hosts.inOrder());
  for (const [name, rows] of domains) {
    const { length } = strandedBy(scheduler, rows, deadline);
    if (deadline.wasLate) break;
    if (length > 0) at_risk.push(name);
    if ((stranded += length) > mostStranded) break;
  }
  return { at_risk, stranded };
}

function placeDemand(scheduler: Scheduler, { demand }: PurchaseRequest, deadline: Deadline) {
  const { policy, state, transaction } = scheduler;
  const placed = demand.map(() => 0);
  const open = new Set(demand.keys());
  const shareOf = (at: number) => (placed[at]! + 0.5) / demand[at]!.count;
  let runs_out: Purchase['runs_out'];
  for (let total = 0; open.size > 0 && !deadline.isLate();) {
    const at = [...open].reduce((least, each) => (shareOf(each) < shareOf(least) ? each : least));
    const { request, count } = demand[at]!;
    const where = resolveConstraints(request, policy);
    const candidates = scheduler.candidates(request, where);
    const choice = chooseBest(scheduler, candidates);
    if (choice === undefined) {
      const error = refusal(scheduler, candidates, 1, 0);
      runs_out ??= {
        name: error.filters!.find(({ end }) => end === 0)!.name,
        demand: at,
        after: total,
        error,
      };
      open.delete(at);
      continue;
    }
    const { project, zone, group, constraints } = where;
    let id = `new-${++total}`;
    while (state.ledger.claims.has(id)) id += "'";
    const { spec } = candidates.compiled.guest;
    const details = constraints && { constraints };
    const { host, weight, seat } = choice;
    transaction.put(
      new Claim(id, host, transaction.nextRevision, weight, spec, project, zone, group, seat, details),
    );
    if (++placed[at]! === count) open.delete(at);
  }
  return { unplaced: demand.map(({ count }, at) => count - placed[at]!), runs_out };
}
