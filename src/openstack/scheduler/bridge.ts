// billet's end of billet_nova, the Python package that runs inside Nova's scheduler. docs/reference/nova.md has the
// design. What is counted here lives in memory, as the other counters do.
import { BilletError } from '../../model/errors.js';
import { FALLBACK_REASONS, VERDICTS, type NovaIncident, type NovaStatus } from '../../model/nova.js';
import { compact } from '../../model/values.js';
import { validator } from '../../model/validate.js';
import type { Books } from './books.js';
import { describe, takeLoads } from './hosts.js';
import { Description, Report, Select } from './messages.js';
import { isOfRequest, Scheduling } from './scheduling.js';
import { select } from './select.js';
import { compare } from './shadow.js';

const INCIDENTS_KEPT = 50;
const LONGEST_WHY = 1000;
const MOST_WAITING = 200;

const validSelect = validator(Select);
const validReport = validator(Report);
const validDescription = validator(Description);
const zeros = <K extends string>(keys: readonly K[]) =>
  Object.fromEntries(keys.map((key) => [key, 0])) as Record<K, number>;

export class NovaBridge {
  readonly status: NovaStatus = {
    decisions: 0,
    fallbacks: zeros(FALLBACK_REASONS),
    comparisons: zeros(VERDICTS),
    recent: [],
  };
  /** Comparisons run one after another, so that each sees the guests of those before it. */
  #lastComparison: Promise<unknown> = Promise.resolve();
  #waiting = 0;

  select(books: Books, body: unknown): Promise<object> {
    return select(books, validSelect(body));
  }

  hosts(books: Books, body: unknown): Promise<object> {
    return describe(books, validDescription(body));
  }

  /** Nothing is counted unless it succeeds, since the sender then tells of its fallbacks again. */
  async report(books: Books, body: unknown): Promise<object> {
    const report = validReport(body);
    const { mode, instances, placed, fallback, earlier_fallbacks } = report;
    const { status } = this;
    if (mode === 'shadow') await this.#inTurn(() => this.#compare(books, report));
    else await settle(books, report);

    status.mode = mode;
    for (const reason of FALLBACK_REASONS) status.fallbacks[reason] += earlier_fallbacks?.[reason] ?? 0;
    if (fallback) {
      const { reason: kind, why } = fallback;
      status.fallbacks[kind]++;
      if (kind !== 'no_valid_host')
        this.#note(report, { kind, instance: instances[0]!, nova: placed[0]?.node, why });
    } else if (mode === 'decide' && placed.length > 0) {
      status.decisions++;
    }
    return {};
  }

  async #compare(books: Books, report: Report): Promise<void> {
    await takeLoads(books, report);
    for (const comparison of await compare(books, report)) {
      this.status.comparisons[comparison.kind]++;
      if (comparison.kind !== 'agreed') this.#note(report, comparison);
    }
  }

  #inTurn(work: () => Promise<void>): Promise<void> {
    if (this.#waiting >= MOST_WAITING)
      throw new BilletError({
        code: 'overloaded',
        reason: 'queue_full',
        message: 'too many comparisons are waiting',
      });
    this.#waiting++;
    const done = this.#lastComparison.then(work).finally(() => this.#waiting--);
    this.#lastComparison = done.catch(() => {});
    return done;
  }

  #note({ spec }: Report, incident: Omit<NovaIncident, 'at'>): void {
    const why = incident.why.slice(0, LONGEST_WHY).toWellFormed();
    this.status.recent.unshift(compact({ at: Date.now(), flavor: spec.flavor.name, ...incident, why }));
    this.status.recent.splice(INCIDENTS_KEPT);
  }
}

/** Brings the holds into line with what Nova did, which may have been to take an alternate or to decide alone. */
async function settle(books: Books, report: Report): Promise<void> {
  const scheduling = await Scheduling.open(books, report);
  const elsewhere = scheduling.elsewhere(report.placed);
  if (report.placed.length === 0) await scheduling.abandon();
  try {
    if (elsewhere.length > 0) await scheduling.follow(elsewhere);
  } catch (error) {
    // A guest that cannot be recorded, say on a host that billet lacks, is the mirror's to bring or to report.
    if (!isOfRequest(error)) throw error;
    await scheduling.abandon();
  }
  await takeLoads(books, report);
}
